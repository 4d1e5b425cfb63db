"""Score a bundle on pictures and videos, through the reader that a device runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from roomseer_edge.arrays import Array
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.errors import InputError
from roomseer_edge.expressions.reader import ExpressionReader
from roomseer_edge.sources.chunks import ANALYSED_FPS
from roomseer_trainer.examples import Example, read_examples
from roomseer_trainer.tasks.expressions.sightings import FaceFinder, count_frames, report_unread

_VIDEO_SLOT_S = 86_400.0
"""Joined videos start this far apart, so that none runs into the next."""


class _Track(NamedTuple):
    id: int
    box_xywh: Array
    seen: bool = True


def evaluate(bundle: Bundle, data: Path, *, joined: bool = False) -> dict[str, Any]:
    """Each picture and each frame is a sample. `accuracy` and `recall` count the readable faces only.

    With `joined`, the videos are of one person, whom a single track follows through them all.
    """
    finder, reader = FaceFinder(bundle), ExpressionReader(bundle)
    examples = [example for example in dict.fromkeys(read_examples(data)) if example.label]
    for example in examples:
        count_frames(example, ANALYSED_FPS)

    confusion: dict[str, Counter[str]] = {}
    read, unread_count = set(), 0
    for example, answer in _answers(finder, reader, examples, joined):
        if answer is None:
            unread_count += 1
        else:
            read.add(example)
            confusion.setdefault(str(example.label), Counter())[answer] += 1
    if not read:
        raise InputError(data, "holds no readable face", "Give large, frontal faces")
    report_unread([example for example in examples if example not in read], len(examples))

    read_count = sum(answers.total() for answers in confusion.values())
    return {
        "accuracy": sum(answers[label] for label, answers in confusion.items()) / read_count,
        "read": read_count,
        "unread": unread_count,
        "recall": {label: answers[label] / answers.total() for label, answers in confusion.items()},
        "confusion": {label: dict(answers) for label, answers in confusion.items()},
    }


def _answers(
    finder: FaceFinder, reader: ExpressionReader, examples: Sequence[Example], joined: bool
) -> Iterator[tuple[Example, str | None]]:
    """Each video is one track, so the filter and the baseline carry over between its spans."""
    numbers = {
        path: number for number, path in enumerate(dict.fromkeys(example.path for example in examples))
    }
    for sighting in finder.sightings(examples, ANALYSED_FPS):
        example, frame, face = sighting.example, sighting.frame, sighting.face
        if face is None:
            yield example, None
        elif example.is_picture:
            yield example, reader.read(frame.image, face.box_xywh)
        else:
            track = _Track(0 if joined else numbers[example.path], face.box_xywh)
            later = replace(frame, time_s=frame.time_s + joined * numbers[example.path] * _VIDEO_SLOT_S)
            yield example, reader.update(later, [track])[track.id]
