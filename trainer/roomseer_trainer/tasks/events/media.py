"""An event's own media HMMs: one for the event, and one for the rest of its recordings."""

from collections.abc import Sequence

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.readings import TICKS_PER_S
from roomseer_edge.tasks.events.cues import Cue, CueReader
from roomseer_export.fitted import Tables, nest
from roomseer_export.tasks.events import own_bank_graph
from roomseer_trainer.learn.hmm import HMM, fit_gaussian_hmm
from roomseer_trainer.tasks.scenes import Scene

STATES = 3
MIN_VARIANCE = {"sounds": 0.4, "presence": 0.02}
MAX_RUN_TICKS = 4 * TICKS_PER_S
HALF_BLOCK_TICKS = 10 * TICKS_PER_S


def cross_fit_media_hmms(
    cue: Cue, scenes: Sequence[Scene], seed: int
) -> tuple[Tables, list[Array], bool] | None:
    """The HMMs of all the scenes, each scene's cue by HMMs that never saw that part of it, and `converged`.

    None if a half of the scenes holds too little of the event, or of anything else.
    """
    features, is_event, is_rest = _ticks(cue, scenes)
    if not (is_event.any() and is_rest.any()):
        return None
    is_event &= _stands_out(features, is_event, is_rest)
    second_half = _second_half(cue.label, scenes)
    values = np.full(len(features), np.nan)

    def fit(usable: Array) -> tuple[Tables, bool]:
        event, rest = (_fit_hmm(features, usable & mask, cue.task, seed) for mask in (is_event, is_rest))
        return nest("event", event.tables()) | nest("rest", rest.tables()), event.converged and rest.converged

    for half in (second_half, ~second_half):
        if min((is_event & half).sum(), (is_rest & half).sum()) < STATES:
            return None
        bank = own_bank_graph(fit(half)[0]).loaded()
        np.copyto(values, np.concatenate([scene.read(CueReader(cue, bank)) for scene in scenes]), where=~half)
    scene_ends = np.cumsum([len(scene.moments) for scene in scenes])
    tables, converged = fit(np.ones_like(is_event))
    return tables, np.split(values, scene_ends[:-1]), converged


def _ticks(cue: Cue, scenes: Sequence[Scene]) -> tuple[Array, Array, Array]:
    """Over all scenes end to end: the features, the ticks of the event, and those well clear of it."""
    readings = (moment.reading(cue.task) for scene in scenes for moment in scene.moments)
    known = {tick: cue.features(reading) for tick, reading in enumerate(readings) if reading}
    present = np.isin(np.arange(sum(len(scene.moments) for scene in scenes)), list(known))
    features = np.zeros((len(present), len(next(iter(known.values())))))
    features[present] = list(known.values())
    during = np.concatenate([scene.ticks_with(cue.label, early_s=-0.1, late_s=0.3) for scene in scenes])
    clear = np.concatenate([scene.ticks_without(cue.label) for scene in scenes])
    return features, during & present, clear & present


def _stands_out(features: Array, is_event: Array, is_rest: Array) -> Array:
    """Labels are loose. An event's HMM that learned the idle room inside them would respond to it."""
    distances = np.linalg.norm(features - np.median(features[is_rest], axis=0), axis=1)
    return np.asarray(distances >= min(2 * np.median(distances[is_rest]), np.median(distances[is_event])))


def _second_half(label: str, scenes: Sequence[Scene]) -> Array:
    """A mask that alternates from example to example, and in long blocks between them."""
    masks, examples = [], 0
    for index, scene in enumerate(scenes):
        mask = (index + np.arange(len(scene.moments)) // HALF_BLOCK_TICKS) % 2 == 1
        for span in scene.spans_of(label):
            mask[span.reach] = examples % 2
            examples += 1
        masks.append(mask)
    return np.concatenate(masks)


def _fit_hmm(features: Array, mask: Array, task: str, seed: int) -> HMM:
    ticks = np.flatnonzero(mask)
    breaks = np.flatnonzero((np.diff(ticks) > 1) | (np.arange(1, len(ticks)) % MAX_RUN_TICKS == 0)) + 1
    mixture_size = int(np.clip(len(ticks) // 100, 1, 8))
    runs = np.split(features[ticks], breaks)
    return fit_gaussian_hmm(runs, STATES, mixture_size, MIN_VARIANCE[task], seed)
