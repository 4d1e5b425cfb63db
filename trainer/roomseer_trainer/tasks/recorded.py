"""Users' labelled recordings, played through the lower tasks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.readings import Heard, Moment, Occupants, Presence, Seen, Track
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.sources.recordings import Recording
from roomseer_trainer.examples import by_file, read_examples
from roomseer_trainer.extraction import extract
from roomseer_trainer.extraction.models import NETWORKS, Models
from roomseer_trainer.spans import Span
from roomseer_trainer.tasks.scenes import Scene, perceive

_MOMENT_KINDS = (Moment, Heard, Seen, Presence, Occupants, Track)
_WORK_PER_VIDEO_S = 0.1
"""Roughly, in seconds."""


@dataclass(frozen=True)
class Labelled:
    """A recording with its timed labels."""

    recording: Recording
    spans: list[Span]
    group: str


def read_recordings(
    data: Path, needs_video: bool = False, needs_sound: bool = False, classes: Sequence[str] = ()
) -> list[Labelled]:
    """Quick, so that every fault of the labels shows before the long work. No `classes` allows any."""
    labelled = []
    for examples in by_file(read_examples(data)):
        path = examples[0].path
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
    if classes and (unknown := {span.label for each in labelled for span in each.spans} - {*classes}):
        cause = f"this task has no class {', '.join(sorted(unknown))}"
        raise InputError(data, cause, f"Use {', '.join(classes)}")
    return labelled


def play(
    bundle: Bundle, tasks: Collection[str], recordings: Sequence[Labelled], kinds: Sequence[type] = ()
) -> list[Scene]:
    """Each recording as these tasks' readers perceive it. `kinds` are any dataclasses of their own."""
    models = Models.of(bundle, {*tasks, NETWORKS})
    calls = [(labelled.recording.path.absolute(), models, sorted(tasks)) for labelled in recordings]
    video_s = sum(each.recording.duration_s or 0 for each in recordings if each.recording.has_video)
    each_s = _WORK_PER_VIDEO_S * video_s / len(recordings)
    played = extract(_perceived, calls, "Playing recordings", [*_MOMENT_KINDS, *kinds], each_s)
    return [Scene(moments, each.spans, each.group) for moments, each in zip(played, recordings, strict=True)]


def _perceived(path: Path, models: Models, tasks: Collection[str]) -> list[Moment]:
    recording = Recording(path)
    return perceive(Senses(models.bundle, tasks, recording.has_video, recording.has_sound), recording)
