"""Generated alarms, played as sound: the one test that is the same even for bundles that hear differently."""

from functools import cache, lru_cache

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Sound
from roomseer_edge.core.readings import Heard
from roomseer_edge.samples.sample import SOUNDS
from roomseer_edge.tasks.sounds.listener import Listener
from roomseer_trainer.comparison.part import CACHED_RESULTS, Part
from roomseer_trainer.starter import generated_sounds

ALARM_SIGNALS = (
    *[generated_sounds.three_pulses] * 10,
    *[generated_sounds.four_pulses, generated_sounds.beeper] * 3,
    *[generated_sounds.slow_whoop, generated_sounds.sounder] * 2,
)


def heard_alarms(bundle: Bundle) -> list[list[Heard]]:
    """The bundle's readings of each of the `ALARM_SIGNALS`."""
    return _heard_alarms(Part.of(bundle, SOUNDS))


@lru_cache(CACHED_RESULTS)
def _heard_alarms(part: Part) -> list[list[Heard]]:
    return [_listened(part.bundle, _played(index)) for index in range(len(ALARM_SIGNALS))]


def _listened(bundle: Bundle, sound: Sound) -> list[Heard]:
    listener = Listener(bundle)
    return listener.push(sound) + listener.finish()


@cache
def _played(index: int) -> Sound:
    rng = np.random.default_rng(index)
    samples = np.pad(ALARM_SIGNALS[index](rng), SAMPLE_RATE_HZ // 2)
    samples = 0.2 * samples / np.abs(samples).max() + 0.002 * rng.standard_normal(len(samples))
    return Sound(0.0, samples.astype(np.float32))
