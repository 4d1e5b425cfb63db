"""Score a bundle on pictures and videos, through the reader that a device runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from roomseer_edge.arrays import Array
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.errors import InputError
from roomseer_edge.expressions.reader import ExpressionReader
from roomseer_edge.sources.chunks import ANALYSED_FPS
from roomseer_trainer.examples import Example
from roomseer_trainer.tasks.expressions.sightings import FaceFinder, count_frames, report_unread
from roomseer_trainer.tasks.expressions.training import labelled_examples


class _Track(NamedTuple):
    id: int
    box_xywh: Array
    seen: bool = True


def evaluate(bundle: Bundle, data: Path) -> dict[str, Any]:
    """Each picture and each frame is a sample. `accuracy` and `recall` count the readable faces only."""
    finder, reader = FaceFinder(bundle), ExpressionReader(bundle)
    examples = labelled_examples(data)
    for example in examples:
        count_frames(example, ANALYSED_FPS)

    confusion: dict[str, Counter[str]] = {}
    read, unread_count = set(), 0
    for example, answer in _answers(finder, reader, examples):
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
    finder: FaceFinder, reader: ExpressionReader, examples: Sequence[Example]
) -> Iterator[tuple[Example, str | None]]:
    """Each video is one track, so the filter and the running neutral carry over between its spans."""
    track_ids = {example.path: number for number, example in enumerate(examples)}
    for sighting in finder.sightings(examples, ANALYSED_FPS):
        example, frame, face = sighting.example, sighting.frame, sighting.face
        if face is None:
            yield example, None
        elif example.is_picture:
            yield example, reader.read(frame.image, face.box_xywh)
        else:
            track = _Track(track_ids[example.path], face.box_xywh)
            yield example, reader.update(frame, [track])[track.id]
