"""Where a running device gets its words: from a file or a pipe, from its own recogniser, or from both."""

import logging
from pathlib import Path

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Sound
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.parts import Feed
from roomseer_edge.tasks.topics.speech import Speech
from roomseer_edge.tasks.topics.text_stream import TextStream
from roomseer_edge.tasks.topics.whisper_files import read_settings
from roomseer_edge.tasks.topics.words import Words

logger = logging.getLogger(__name__)


class WordFeed(Feed):
    """Brings the words of `words_file` and of `speech_model`."""

    def __init__(self, bundle: Bundle, config: Config) -> None:
        text = TextStream(Path(config.words_file)) if config.words_file else None
        self._speech = (
            _speech(Path(config.speech_model), config.speech_language) if config.speech_model else None
        )
        self._sources = [source for source in (text, self._speech) if source]
        if not self._sources:
            logger.warning("The task topics is idle: it needs a config with words_file or speech_model.")

    def add_sound(self, sound: Sound) -> None:
        if self._speech:
            self._speech.add(sound)

    def poll(self, time_s: float) -> Words | None:
        words = [word for source in self._sources for word in source.read(time_s)]
        return Words(time_s, words) if words else None

    def close(self) -> None:
        for source in self._sources:
            source.close()


def _speech(folder: Path, language: str) -> Speech:
    try:
        read_settings(folder, language)
    except InputError as error:  # the room is sensed all the same, and the folder may yet be copied
        logger.warning("%s", error)
    return Speech(folder, language)
