"""How well each event's cues tell it from the others, and from time without any."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from roomseer_trainer.report import HeldOut, Report
from roomseer_trainer.tasks.events.cues import BLOCK_TICKS, Candidate
from roomseer_trainer.tasks.scenes import Scene

NO_EVENT = "none"
METHOD = (
    "Each example, and each two seconds without one, goes to the event whose main cue peaks furthest over "
    "its threshold. The cues never saw what they score; their thresholds did, and durations are not used."
)


def report_on_cues(
    scenes: Sequence[Scene], candidates: Mapping[str, Sequence[Candidate]], card: str
) -> Report:
    notes = [
        f"{label}: {each.cue.name} tells it from other time with an F1 of {each.separation:.2f}."
        for label, own in candidates.items()
        for each in own
    ]
    truths, scores = [], []
    for index, scene in enumerate(scenes):
        margins = np.nan_to_num(
            [own[0].values[index] - own[0].threshold for own in candidates.values()], nan=-1
        )
        for truth, ticks in _stretches(scene, list(candidates)):
            truths.append(truth)
            scores.append([*margins[:, ticks].max(axis=1, initial=-1), 0.0])
    return Report(
        notes=[card, *notes], held_out=HeldOut([*candidates, NO_EVENT], truths, np.array(scores), METHOD)
    )


def _stretches(scene: Scene, labels: Sequence[str]) -> Iterator[tuple[str, slice]]:
    yield from ((span.label, span.reach) for span in scene.spans)
    clear = np.all([scene.ticks_without(label) for label in labels], axis=0)
    blocks = (slice(start, start + BLOCK_TICKS) for start in range(0, len(clear), BLOCK_TICKS))
    yield from ((NO_EVENT, block) for block in blocks if clear[block].all())
