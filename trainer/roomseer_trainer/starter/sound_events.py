"""The starter's events that are heard: each is as sensitive as real ordinary sound allows.

Their examples cannot say where a threshold belongs. The sound model has been trained on them, and most alarms
and rings are generated, so they score nearly 1 where a real one in a real room may score 0.6.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import signal

from roomseer_edge.bundle.networks import YAMNET
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Sound
from roomseer_edge.core.readings import TICKS_PER_S
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.tasks.events.cues import BRIDGED_GAP_S, Cue, CueReader
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.events import assemble
from roomseer_trainer.compose.clips import Clip, draw_clips
from roomseer_trainer.compose.rooms import Rng
from roomseer_trainer.compose.soundtrack import as_recorded, compose_soundtrack
from roomseer_trainer.progress import with_progress
from roomseer_trainer.spans import Span
from roomseer_trainer.starter.sound_library import SoundLibrary
from roomseer_trainer.starter.sound_sets import RING_TONE
from roomseer_trainer.tasks.events.cues import Candidate
from roomseer_trainer.tasks.events.fusion import fit_event
from roomseer_trainer.tasks.scenes import Scene, perceive

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """How an event is to be heard."""

    ticks: int
    """Over which its cue is averaged."""
    false_per_hour: float
    """In the calibration clips. They are kitchens with no pause between bangs: a room will give far fewer."""


PLANS = {
    "alarm": Plan(10, 6),
    "applause": Plan(10, 6),
    "door_slam": Plan(4, 12),
    "glass_break": Plan(7, 4),
    "knock": Plan(4, 8),
    "phone_ring": Plan(10, 9),
}
PLANS_WITHOUT_YAMNET = PLANS | {
    "alarm": Plan(18, 4),
    "glass_break": Plan(5, 40),
    "knock": Plan(4, 14),
    "phone_ring": Plan(10, 12),
}
"""The book's features need longer to tell an alarm from a tune, and more false events to find the true."""
MIN_THRESHOLD, MAX_THRESHOLD = 0.5, 0.99
"""Its class must be the likeliest. Above the upper limit, scores no longer tell true from false."""
PLAYS = 120
"""Of each event."""
CALIBRATION_ROUNDS = 3
"""Each time, the windows fall on the clips differently."""
CLIPS_PER_SCENE = 10


def fit(bundle: Bundle, library: SoundLibrary, rng: Rng) -> FittedTask:
    examples = [clip for label in PLANS for clip in draw_clips(library.fitting, label, PLAYS, rng)]
    tones = [clip for clip in library.fitting if clip.kind == RING_TONE]
    played = _heard(bundle, examples, partial(compose_soundtrack, rooms=library.rooms, rng=rng), rng)
    ordinary, tunes = (
        _heard(bundle, clips * CALIBRATION_ROUNDS, partial(as_recorded, rng=rng), rng)
        for clips in (library.calibration, tones)
    )
    events, scenes = {}, [*ordinary, *played]
    for label, plan in (PLANS if bundle.has_graph(YAMNET) else PLANS_WITHOUT_YAMNET).items():
        cue = Cue(task="sounds", kind="score", label=label, ticks=plan.ticks)
        threshold = lowest_threshold(cue, ordinary, plan.false_per_hour)
        if label == "alarm":  # a phone's tune must never be one
            threshold = max(threshold, lowest_threshold(cue, tunes, false_per_hour=0))
        logger.info("%s starts at a score of %.3f.", label, threshold)
        # The threshold has dealt with false alarms, so the DDIOMM may not trade any event for fewer.
        values = [scene.read(CueReader(cue)) for scene in scenes]
        candidate = Candidate(cue, values, separation=1.0, threshold=threshold)
        events[label] = fit_event(label, scenes, [candidate], "ddiomm", false_alarm_cost=0.0)
    return assemble(events, sound_embedding=None, card="")


def lowest_threshold(cue: Cue, scenes: Sequence[Scene], false_per_hour: float) -> float:
    """That the cue passes no more often than this, for each hour of the scenes' other sounds."""
    peaks, hours = [MIN_THRESHOLD], 0.0
    for scene in scenes:
        elsewhere = np.nan_to_num(scene.read(CueReader(cue))) * scene.ticks_without(cue.label)
        ticks, _ = signal.find_peaks(elsewhere, MIN_THRESHOLD, distance=BRIDGED_GAP_S * TICKS_PER_S)
        peaks += list(elsewhere[ticks])
        hours += sum(span.end_s - span.start_s for span in scene.spans if span.label != cue.label) / 3600
    highest_kept_out = sorted(peaks, reverse=True)[: int(false_per_hour * hours) + 1][-1]
    return min(float(highest_kept_out) + 1e-4, MAX_THRESHOLD)


def _heard(
    bundle: Bundle, clips: Sequence[Clip], lay_out: Callable[[list[Clip]], tuple[Array, list[Span]]], rng: Rng
) -> list[Scene]:
    """The clips in random order, some to a scene."""
    scenes, batches = [], np.array_split(rng.permutation(len(clips)), len(clips) // CLIPS_PER_SCENE)
    for batch in with_progress(batches, "Listening"):
        samples, spans = lay_out([clips[index] for index in batch])
        senses = Senses(bundle, ["sounds"], has_video=False, has_sound=True)
        scenes.append(Scene(perceive(senses, [Sound(0.0, samples)]), spans))
    return scenes
