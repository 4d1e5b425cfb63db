"""Generated alarms, rings, beeps and knocks, for classes that the open recordings barely cover."""

import numpy as np
from scipy import signal

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_trainer.compose.rooms import Rng

_TIME_S = np.arange(3 * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ


def beeper(rng: Rng) -> Array:
    """A smoke detector or a buzzer: one pitch, switched on and off."""
    period_s = 2 ** rng.uniform(-3, 0.3)
    gate = _gate(period_s, rng.uniform(0.45, 0.95))
    if period_s < 0.25:
        gate = gate * _gate(period_s * 8, 0.5 + 0.5 * rng.integers(2))
    # A piezo takes a moment to reach its pitch.
    settling = 1 - rng.choice([0, rng.uniform(0, 0.15)]) * np.exp(-(_TIME_S % period_s) / 0.015)
    return np.asarray(_tone(_alarm_pitch_hz(rng) * settling, rng) * gate)


def three_pulses(rng: Rng) -> Array:
    """The evacuation signal of ISO 8201: half a second on and half a second off, three times."""
    return np.asarray(_alarm_voice(rng) * _gate(1, rng.uniform(0.45, 0.58)))


def four_pulses(rng: Rng) -> Array:
    """The carbon monoxide signal: a tenth of a second on and off, four times, and then five seconds' rest."""
    period_s = rng.uniform(0.18, 0.22)
    pulses = _tone(np.full_like(_TIME_S, _alarm_pitch_hz(rng)), rng) * _gate(
        period_s, rng.uniform(0.45, 0.55)
    )
    return np.asarray(pulses[: int(4 * period_s * SAMPLE_RATE_HZ)])


def slow_whoop(rng: Rng) -> Array:
    """The evacuation signal of NEN 2575 and AS 1670: from 500 to 1,200 Hz in up to four seconds."""
    rise = (_TIME_S / rng.uniform(2.5, 4) + rng.choice([0, rng.random()])) % 1.15
    pitch_hz = rng.choice([500 + 700 * rise, 500 * 2.4**rise])
    return np.asarray(_tone(pitch_hz, rng) * (rise < 1))


def horn(rng: Rng) -> Array:
    """A building's fire horn, which sounds without a break or in march time."""
    return np.asarray(_rasp(rng) * _gate(rng.uniform(0.4, 1), rng.choice([1, rng.uniform(0.5, 0.8)])))


def sounder(rng: Rng) -> Array:
    """A fire or intruder sounder: a sweep, a whoop or two tones."""
    phase = 2 * np.pi * _TIME_S * 2 ** rng.uniform(-1.8, 2.8)
    shapes = [signal.sawtooth(phase, width) for width in (0, 0.5, 1)] + [signal.square(phase * 0.4)]
    pitch_hz = 2 ** (rng.uniform(9.3, 11.6) + rng.uniform(0.1, 0.6) * shapes[rng.integers(len(shapes))])
    return _tone(pitch_hz, rng)


def whine(rng: Rng) -> Array:
    """Not an alarm: the one unbroken tone of a machine."""
    tone = _tone(np.full_like(_TIME_S, 2 ** rng.uniform(8, 12.8)), rng)
    return np.asarray(tone + rng.standard_normal(len(tone)) * 10 ** rng.uniform(-3, -0.5))


def bleep(rng: Rng) -> Array:
    """Not an alarm: a keypad, a card reader or an appliance, once or twice."""
    period_s = rng.uniform(0.1, 0.4)
    beeps = _tone(np.full_like(_TIME_S, rng.uniform(900, 4200)), rng) * _gate(period_s, rng.uniform(0.2, 0.6))
    return np.asarray(beeps[: int(rng.choice([1, 1, 2]) * period_s * SAMPLE_RATE_HZ)])


def chime(rng: Rng) -> Array:
    """Not an alarm: a doorbell, a lift or a spoon on a cup, whose few notes die away."""
    pitch_hz, gap_s, notes = 2 ** rng.uniform(8.8, 11.8), rng.uniform(0.3, 0.8), np.zeros_like(_TIME_S)
    for index in range(rng.integers(1, 4)):
        partials_hz = pitch_hz * 0.8**index * np.array([1, 2.76, 5.4]) * rng.uniform(0.97, 1.03, 3)
        response = _modes(
            partials_hz, rng.uniform(0.08, 0.35) / np.arange(1, 4), rng, click=rng.uniform(0, 1)
        )
        notes += _struck(np.array([int(index * gap_s * SAMPLE_RATE_HZ)]), response, rng)
    return notes


def tune(rng: Rng) -> Array:
    """A mobile phone's plain melody, in beeps or plucked notes."""
    note_s = rng.uniform(0.08, 0.25)
    scale = np.array([0, 2, 4, 5, 7, 9, 11, 12, 14, 16, 19])
    semitones = scale[np.cumsum(rng.integers(1, len(scale), 40)) % len(scale)][(_TIME_S / note_s).astype(int)]
    pluck = np.exp(-(_TIME_S % note_s) / 2 ** rng.uniform(-4.5, 1))
    melody = _tone(2 ** (rng.uniform(8.5, 10.7) + semitones / 12), rng)
    return np.asarray(melody * pluck * _gate(note_s, rng.uniform(0.7, 1.1)))


def trill(rng: Rng) -> Array:
    """A desk phone: two or three tones in quick alternation."""
    tones_hz = rng.uniform(600, 1800) * np.cumprod(rng.uniform(1.15, 1.35, rng.integers(2, 4)))
    pitch_hz = tones_hz[(_TIME_S * rng.uniform(18, 45)).astype(int) % len(tones_hz)]
    return np.asarray(_tone(pitch_hz, rng) * _ring_cadence(rng))


def bell(rng: Rng) -> Array:
    """A telephone's two gongs, which a clapper strikes in turn."""
    strikes = np.flatnonzero(np.diff((_TIME_S * rng.uniform(25, 70)).astype(int)) * _ring_cadence(rng)[1:])
    pitch_hz, ring = rng.uniform(600, 2600), np.zeros_like(_TIME_S)
    for gong in range(2):
        partials_hz = (
            pitch_hz * rng.uniform(1, 1.3) * np.array([1, 2.4, 2.7, 4.3, 5.1]) * rng.uniform(0.93, 1.07, 5)
        )
        response = _modes(partials_hz, rng.uniform(0.03, 0.7, 5), rng, click=rng.uniform(0, 5))
        ring += _struck(strikes[gong::2], response, rng)
    return ring


def knocking(rng: Rng) -> Array:
    """Knuckles on a panel, two to six times."""
    gaps_s = rng.uniform(0.13, 0.32) * rng.uniform(0.92, 1.08, rng.integers(2, 7))
    modes_hz = rng.uniform(70, 220) * 2 ** (rng.uniform(0, rng.uniform(2.5, 4.5), 24))
    decays_s = rng.uniform(0.012, 0.05) * (200 / modes_hz) ** 0.6
    response = _modes(modes_hz, decays_s, rng, click=rng.uniform(0, 1.5))
    return _struck((np.cumsum(gaps_s) * SAMPLE_RATE_HZ).astype(int), response, rng)


def _alarm_pitch_hz(rng: Rng) -> float:
    """A piezo's, any high one, or a low one, such as the 520 Hz that wakes sleepers."""
    ranges_hz = [(2700, 3600), (2700, 3600), (1800, 3900), (400, 1800), (470, 570)]
    return float(rng.uniform(*rng.choice(ranges_hz)))


def _alarm_voice(rng: Rng) -> Array:
    """A plain tone, a horn, or a sweep in each half second."""
    if rng.random() < 0.25:
        return _rasp(rng)
    sweep_octaves = rng.choice([0, 0, 0, rng.uniform(-0.5, 1.2)]) * (2 * _TIME_S % 1 - 0.5)
    return _tone(_alarm_pitch_hz(rng) * 2**sweep_octaves, rng)


def _rasp(rng: Rng) -> Array:
    """A tone that is swept so fast that it becomes a harsh comb of lines."""
    wobble = signal.sawtooth(2 * np.pi * _TIME_S * 2 ** rng.uniform(5.6, 8.3), rng.random())
    return _tone(2 ** (rng.uniform(9.8, 11.8) + rng.uniform(0.05, 0.6) * wobble), rng)


def _gate(period_s: float, duty: float) -> Array:
    return np.asarray(signal.lfilter([0.02], [1, -0.98], _TIME_S / period_s % 1 < duty))


def _ring_cadence(rng: Rng) -> Array:
    if rng.random() < 0.3:
        return np.asarray(_gate(0.6, 0.67) * _gate(3, 0.4))  # the British double ring
    return _gate(3, rng.uniform(0.3, 0.75))


def _tone(pitch_hz: Array, rng: Rng) -> Array:
    phase = 2 * np.pi * np.cumsum(pitch_hz) / SAMPLE_RATE_HZ
    rolloff, tone = rng.uniform(0.5, 4), np.zeros_like(phase)
    for harmonic in range(1, 10, rng.integers(1, 3)):
        tone += np.sin(harmonic * phase) * (harmonic * pitch_hz < SAMPLE_RATE_HZ / 2) / harmonic**rolloff
    return np.asarray(tone)


def _modes(frequencies_hz: Array, decays_s: Array, rng: Rng, click: float) -> Array:
    """What a solid does after one blow."""
    time_s = _TIME_S[:SAMPLE_RATE_HZ]
    gains = rng.uniform(0.1, 1, len(frequencies_hz)) * (frequencies_hz < SAMPLE_RATE_HZ / 2)
    ringing = gains @ (
        np.sin(2 * np.pi * np.outer(frequencies_hz, time_s)) * np.exp(-time_s / decays_s[:, None])
    )
    return np.asarray(ringing + click * rng.standard_normal(len(time_s)) * np.exp(-time_s / 0.003))


def _struck(strike_samples: Array, response: Array, rng: Rng) -> Array:
    blows = np.zeros_like(_TIME_S)
    blows[strike_samples] = rng.uniform(0.6, 1, len(strike_samples))
    return np.asarray(signal.fftconvolve(blows, response)[: len(blows)])
