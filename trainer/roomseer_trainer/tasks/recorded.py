"""Users' labelled recordings, played through the lower tasks."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.errors import InputError
from roomseer_edge.senses import Senses
from roomseer_edge.sources.recordings import Recording
from roomseer_trainer.examples import Example, read_examples
from roomseer_trainer.progress import with_progress
from roomseer_trainer.tasks.scenes import Scene, Span, perceive


@dataclass(frozen=True)
class Labelled:
    recording: Recording
    spans: list[Span]
    group: str


def read_recordings(data: Path, needs_video: bool = False, needs_sound: bool = False) -> list[Labelled]:
    """Quick, so that every fault of the labels shows before the long work."""
    by_path: dict[Path, list[Example]] = defaultdict(list)
    for example in read_examples(data):
        by_path[example.path].append(example)
    labelled = []
    for path, examples in by_path.items():
        if examples[0].is_picture:
            raise InputError(examples[0].origin, f"{path.name} is a picture", "This task needs recordings")
        recording = Recording(path)
        if needs_video and not recording.has_video:
            raise InputError(examples[0].origin, f"{path.name} is not a video", "This task learns from video")
        if needs_sound and not recording.has_sound:
            raise InputError(
                examples[0].origin, f"{path.name} has no sound", "This task needs the sound track"
            )
        duration_s = recording.duration_s or max(chunk.time_s for chunk in recording)
        spans = [Span(example.label, *example.span_s(duration_s)) for example in examples if example.label]
        labelled.append(Labelled(recording, spans, examples[0].group))
    return labelled


def play(bundle: Bundle, tasks: Collection[str], recordings: Sequence[Labelled]) -> list[Scene]:
    scenes = []
    for labelled in with_progress(recordings, "Playing recordings"):
        senses = Senses(bundle, tasks, labelled.recording.has_video, labelled.recording.has_sound)
        scenes.append(Scene(perceive(senses, labelled.recording), labelled.spans, labelled.group))
    return scenes


def check_labels(data: Path, recordings: Sequence[Labelled], known: Sequence[str]) -> None:
    if unknown := {span.label for labelled in recordings for span in labelled.spans} - set(known):
        raise InputError(
            data, f"this task has no class {', '.join(sorted(unknown))}", f"Use {', '.join(known)}"
        )
