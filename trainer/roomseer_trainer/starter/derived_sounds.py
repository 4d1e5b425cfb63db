"""New sounds cut from real ones, for what an office holds and the open recordings lack."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import signal

from roomseer_edge.audio.classes import OTHER
from roomseer_edge.audio.frames import HOP_SAMPLES
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_trainer.compose.clips import Clip, loud_excerpt
from roomseer_trainer.compose.rooms import Rng, amplitude, at_unit_peak, equalised, hop_power, trimmed

DERIVED = "derived"


def knocking(samples: Array, rng: Rng) -> Array:
    """One blow on a door, damped and repeated."""
    blow = _damped(_from_loudest(samples), rng.uniform(0.02, 0.06))[: SAMPLE_RATE_HZ // 3]
    blow = equalised(_faster(blow, rng.uniform(0.8, 1.5)), rng, spread_db=2, tilt_db=rng.uniform(-4, 1))
    gaps_s = rng.uniform(0.13, 0.35) * rng.uniform(0.92, 1.08, rng.integers(2, 7))
    return _repeated(blow, np.cumsum(gaps_s), rng.uniform(0.6, 1, len(gaps_s)))


def chopping(samples: Array, rng: Rng) -> Array:
    """A knife on a board: lighter and sharper than knuckles on a door, and it goes on."""
    blow = _damped(_faster(_from_loudest(samples), rng.uniform(1.3, 2.4)), rng.uniform(0.008, 0.03))
    blow = equalised(blow[: SAMPLE_RATE_HZ // 4], rng, spread_db=2, tilt_db=rng.uniform(1, 5))
    gaps_s = rng.uniform(0.16, 0.5) * rng.uniform(0.8, 1.2, 12)
    return _repeated(blow, np.cumsum(gaps_s), rng.uniform(0.3, 1, len(gaps_s)))


def small_object(samples: Array, rng: Rng) -> Array:
    """A door at two or three times the speed sounds like something small put down, which may bounce."""
    blow = _damped(_faster(_from_loudest(samples), rng.uniform(2, 3.2)), rng.uniform(0.02, 0.08))
    bounces = rng.uniform(0.4, 0.7) ** np.arange(rng.integers(1, 5))
    return _repeated(blow, np.cumsum(rng.uniform(0.05, 0.2) * bounces), bounces)


def sliding_shut(samples: Array, rng: Rng) -> Array:
    """Furniture: a rumble that ends in a bump."""
    length = int(rng.uniform(0.3, 1.0) * SAMPLE_RATE_HZ)
    roughness = np.interp(np.arange(length), np.linspace(0, length, 30), rng.uniform(0.3, 1, 30))
    rumble = equalised(rng.standard_normal(length), rng, spread_db=6, tilt_db=rng.uniform(-6, 0))
    rumble = at_unit_peak(rumble * roughness * np.linspace(rng.uniform(0, 1), 1, length))
    bump = at_unit_peak(_damped(_faster(_from_loudest(samples), rng.uniform(1, 1.6)), rng.uniform(0.04, 0.2)))
    return np.concatenate([rumble * amplitude(rng.uniform(-10, 2)), bump])


def another_door(samples: Array, rng: Rng) -> Array:
    """Heavier or lighter, and in a corridor: the open recordings have only a few doors."""
    slam = equalised(_faster(samples, rng.uniform(0.6, 1.25)), rng, spread_db=3, tilt_db=rng.uniform(-2, 2))
    time_s = np.arange(SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
    echoes = rng.standard_normal(len(time_s)) * 10 ** (-3 * time_s / rng.uniform(0.3, 1.4))
    echoes *= amplitude(rng.uniform(-12, 3)) / np.linalg.norm(echoes)
    echoes[0] = 1
    return np.asarray(signal.fftconvolve(slam, echoes))


def another_crash(samples: Array, rng: Rng) -> Array:
    """Larger or smaller pieces, of which more may follow, and which may come to rest sooner."""
    crash = _from_loudest(_faster(samples, rng.uniform(0.6, 1.2)))
    if rng.random() < 0.5:
        delay = int(rng.uniform(0.02, 0.3) * SAMPLE_RATE_HZ)
        more = np.pad(_faster(crash, rng.uniform(0.7, 1.3)), (delay, 0)) * amplitude(rng.uniform(-14, -2))
        length = max(len(crash), len(more))
        crash = np.pad(crash, (0, length - len(crash))) + np.pad(more, (0, length - len(more)))
    return _damped(crash, 2 ** rng.uniform(-2.5, 1.5))


def dropped(samples: Array, rng: Rng) -> Array:
    """A jingle or a rustle that starts at once and dies away, as when the thing lands on a desk."""
    return _damped(_from_loudest(loud_excerpt(samples, SAMPLE_RATE_HZ, rng)), rng.uniform(0.06, 0.3))


def retyped(samples: Array, rng: Rng) -> Array:
    """Another keyboard: larger or smaller keys."""
    return _faster(loud_excerpt(samples, 4 * SAMPLE_RATE_HZ, rng), rng.uniform(0.65, 1.5))


_RECIPES: list[tuple[Callable[[Array, Rng], Array], str, str, int]] = [
    # What to do, to clips of which kind, giving which class, how many times.
    (knocking, "DoorClapping", "knock", 1),
    (knocking, "door_wood_knock", "knock", 8),
    (another_door, "DoorClapping", "door_slam", 1),
    (small_object, "DoorClapping", OTHER, 2),
    (chopping, "DoorClapping", OTHER, 1),
    (chopping, "cupboard", OTHER, 3),
    (sliding_shut, "DoorClapping", OTHER, 3),
    (another_crash, "GlassBreaking", "glass_break", 2),
    (another_crash, "glass_breaking", "glass_break", 8),
    # Or else the reshaping itself would come to mean glass.
    *((another_crash, kind, OTHER, 2) for kind in ("Dishes", "cutlery", "plates")),
    (dropped, "Keys", OTHER, 6),
    (dropped, "Paper", OTHER, 2),
    (retyped, "Keyboard", "typing", 1),
    (retyped, "keyboard_typing", "typing", 6),
]


def derive(clips: Sequence[Clip], rng: Rng) -> Iterator[Clip]:
    """Each keeps its source's group, and so its side of every split."""
    for make, kind, label, copies in _RECIPES:
        for clip in [clip for clip in clips if clip.kind == kind] * copies:
            samples = make(clip.samples, rng).astype(np.float32)
            yield replace(
                clip,
                samples=samples,
                label=label,
                kind=f"{DERIVED}_{make.__name__}_{kind}",
                weight=1.5 if label == OTHER else 1,
            )


def _from_loudest(samples: Array) -> Array:
    start = max(int(hop_power(samples).argmax()) - 1, 0) * HOP_SAMPLES
    return trimmed(samples[start : start + SAMPLE_RATE_HZ], range_db=60)


def _damped(samples: Array, decay_s: float) -> Array:
    after_attack_s = np.maximum(np.arange(len(samples)) / SAMPLE_RATE_HZ - 0.03, 0)
    return np.asarray(samples * np.exp(-after_attack_s / decay_s))


def _faster(samples: Array, factor: float) -> Array:
    return np.asarray(signal.resample_poly(samples, 20, round(20 * factor)))


def _repeated(blow: Array, times_s: Array, gains: Array) -> Array:
    strikes = np.zeros(int(times_s[-1] * SAMPLE_RATE_HZ) + 1)
    strikes[(times_s * SAMPLE_RATE_HZ).astype(int)] = gains
    return np.asarray(signal.fftconvolve(strikes, blow))
