"""Users' labelled recordings, played through the lower tasks."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.readings import Heard, Moment, Occupants, Presence, Seen, Track
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.sources.recordings import Recording
from roomseer_trainer.examples import by_file, read_examples
from roomseer_trainer.extraction import extract
from roomseer_trainer.extraction.models import NETWORKS, Models
from roomseer_trainer.spans import Span
from roomseer_trainer.tasks.packed import PackedMoments, pack
from roomseer_trainer.tasks.scenes import Scene, stream_moments

_MOMENT_KINDS = (Moment, Heard, Seen, Presence, Occupants, Track)
_WORK_PER_VIDEO_S = 0.1
"""Roughly, in seconds."""
_SETTLING_S, _STOP_STEP_S = 10, 300


@dataclass(frozen=True)
class Labelled:
    """A recording with its timed labels."""

    recording: Recording
    spans: list[Span]
    group: str

    @property
    def stop_s(self) -> float:
        """A time safely past the last label. It is round, so that the cache outlasts most changes to them."""
        last_s = max((span.end_s for span in self.spans), default=0.0) + _SETTLING_S
        stop_s = math.ceil(last_s / _STOP_STEP_S) * _STOP_STEP_S
        return stop_s if stop_s < (self.recording.duration_s or math.inf) else math.inf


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
    bundle: Bundle,
    tasks: Collection[str],
    recordings: Sequence[Labelled],
    kinds: Sequence[type] = (),
    labelled_only: bool = False,
) -> list[Scene]:
    """Each recording as these tasks' readers perceive it. `kinds` are any dataclasses of their own.

    With `labelled_only`, a recording is left soon after its last label.
    """
    models = Models.of(bundle, {*tasks, NETWORKS})
    calls, video_s = [], 0.0
    for each in recordings:
        until_s = each.stop_s if labelled_only else math.inf
        calls.append((each.recording.path.absolute(), models, sorted(tasks), until_s))
        video_s += min(each.recording.duration_s or 0, until_s) if each.recording.has_video else 0
    each_s = _WORK_PER_VIDEO_S * video_s / len(recordings)
    played = extract(_perceived, calls, "Playing recordings", each_s=each_s)
    return [
        Scene(PackedMoments(*packed, [*_MOMENT_KINDS, *kinds]), each.spans, each.group)
        for packed, each in zip(played, recordings, strict=True)
    ]


def _perceived(path: Path, models: Models, tasks: Collection[str], until_s: float) -> tuple[list[Array], int]:
    recording = Recording(path)
    senses = Senses(models.bundle, tasks, recording.has_video, recording.has_sound)
    return pack(stream_moments(senses, takewhile(lambda chunk: chunk.time_s < until_s, recording)))
