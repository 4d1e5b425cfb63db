"""Score a bundle on pictures and videos, through the reader that a device runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import ANALYSED_FPS
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.expressions.reader import ExpressionReader
from roomseer_trainer.examples import Example, by_file, read_examples
from roomseer_trainer.extraction import extract
from roomseer_trainer.extraction.models import NETWORKS, Models
from roomseer_trainer.tasks.expressions.sightings import FaceFinder, Footage, count_frames, report_unread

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
    models = Models.of(bundle, ["faces", "expressions", NETWORKS])
    models.shared(FaceFinder)  # refuses a bundle without the networks
    examples = [example for example in dict.fromkeys(read_examples(data)) if example.label]
    for example in examples:
        count_frames(example, ANALYSED_FPS)

    confusion: dict[str, Counter[str]] = {}
    read, unread_count = set(), 0
    for example, answer in _answers(models, examples, joined):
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
    models: Models, examples: Sequence[Example], joined: bool
) -> Iterator[tuple[Example, str | None]]:
    files = by_file(examples)
    tracks = [files] if joined else [[own] for own in files]
    calls = [([Footage.of(own) for own in track], models) for track in tracks]
    for track, answers in zip(tracks, extract(_follow, calls, "Reading faces"), strict=True):
        yield from ((track[file][span], answer) for file, span, answer in answers)


def _follow(track: Sequence[Footage], models: Models) -> list[tuple[int, int, str | None]]:
    """Each sighting's file, span and expression. The filter and the baseline carry over between spans."""
    finder, reader, answers = models.shared(FaceFinder), ExpressionReader(models.bundle), []
    for file, footage in enumerate(track):
        for sighting in finder.sightings(footage, ANALYSED_FPS):
            frame, face = sighting.frame, sighting.face
            if face is None:
                answer = None
            elif footage.is_picture:
                answer = reader.read(frame.image, face.box_xywh)
            else:
                later = replace(frame, time_s=frame.time_s + file * _VIDEO_SLOT_S)
                answer = reader.update(later, [_Track(0, face.box_xywh)])[0]
            answers.append((file, sighting.span, answer))
    return answers
