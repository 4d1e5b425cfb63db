"""Text to learn from: a folder of .txt files for each topic, and the prompts among them."""

import re
from dataclasses import dataclass
from pathlib import Path

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text
from roomseer_edge.tasks.topics.words import split_words
from roomseer_trainer.examples import folder_label
from roomseer_trainer.folders import entries, files_below, subfolders

PROMPTS_FILE = "prompts.txt"
MAX_TEXT_BYTES = 50 * 2**20
MAX_PROMPT_LENGTH = 300
MAX_PROMPTS = 2000
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f]")
_LAYOUT = "Give a folder that holds a folder of .txt files for each topic"


@dataclass(frozen=True)
class Text:
    """A text file's words, with its topic if it has one."""

    path: Path
    topic: str | None
    words: list[str]


def read_texts(data: Path) -> list[Text]:
    """A file without a word is passed over."""
    files = {folder: list(filter(_is_passage, files_below(folder))) for folder in _topic_folders(data)}
    if sum(path.stat().st_size for paths in files.values() for path in paths) > MAX_TEXT_BYTES:
        raise InputError(data, f"holds over {MAX_TEXT_BYTES >> 20} MB of text", "Use a part of it")
    texts = []
    for folder, paths in files.items():
        own = [
            Text(path, folder_label(folder), words)
            for path in paths
            if (words := split_words(read_text(path)))
        ]
        if not own:
            raise InputError(folder, "holds no .txt file with words in it", "Fill it or remove it")
        texts += own
    if not any(text.topic for text in texts):
        raise InputError(data, "holds no labelled text", _LAYOUT)
    return texts


def read_prompts(data: Path) -> dict[str, str | None]:
    """Each line, with the topic in whose folder it stands, if it does."""
    prompts: dict[str, str | None] = {}
    for folder in (data, *_topic_folders(data)):
        for path in entries(folder):
            if path.name.lower() == PROMPTS_FILE:
                prompts |= dict.fromkeys(_prompts_in(path), None if folder == data else folder_label(folder))
    if len(prompts) > MAX_PROMPTS:
        raise InputError(data, f"holds over {MAX_PROMPTS} prompts", "Remove some")
    return prompts


def _prompts_in(path: Path) -> list[str]:
    lines = [" ".join(_CONTROL.sub(" ", line).split()) for line in read_text(path).splitlines()]
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_PROMPT_LENGTH:
            cause = f"is over {MAX_PROMPT_LENGTH} characters long"
            raise InputError(f"{path}, line {number}", cause, "Write one short prompt on each line")
    return [line for line in lines if line]


def _topic_folders(data: Path) -> list[Path]:
    if not data.is_dir():
        raise InputError(data, "is not a folder", _LAYOUT)
    return subfolders(data)


def _is_passage(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and path.name.lower() != PROMPTS_FILE and path.is_file()
