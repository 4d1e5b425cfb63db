"""Play a clean clip as other rooms, microphones and codecs would, so that a model learns the sound alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import av
import numpy as np
from scipy import fft, signal

from roomseer_edge.audio.frames import HOP_SAMPLES
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ

Rng = np.random.Generator

G711_RATE_HZ = 8000


@dataclass(frozen=True)
class Rooms:
    """A simulator of room acoustics and background noise.

    It draws on the real recordings that it is given, and generates noise and reverberation as well.
    """

    tones: Sequence[Array] = ()
    responses: Sequence[Array] = ()
    bustle: Sequence[Array] = ()
    """Talk and everyday clatter, for other sounds to be heard through."""

    def one(self, rng: Rng) -> "Rooms":
        """With one recording of each sort, which makes it light enough to send to a worker."""
        return Rooms(
            *([pick(sort, rng)] if sort else [] for sort in (self.tones, self.responses, self.bustle))
        )

    def play(self, clip: Array, rng: Rng) -> Array:
        """The clip at another speed and distance, with its loudest frame at unit power."""
        if rng.random() < 0.7:
            clip = signal.resample_poly(clip, 20, int(rng.integers(17, 24)))
        if rng.random() < 0.7:
            clip = signal.fftconvolve(clip, self._response(rng))
        return at_unit_peak(equalised(clip, rng, spread_db=4))

    def background(self, length: int, rng: Rng) -> Array:
        """Steady noise of unit power."""
        if self.tones and rng.random() < 0.5:
            noise = equalised(excerpt(pick(self.tones, rng), length, rng), rng, spread_db=4)
        else:
            noise = equalised(rng.standard_normal(length), rng, spread_db=5, tilt_db=rng.uniform(-7, 0))
        # A hum, and a fan's or a coil's whine.
        for chance, range_hz in ((0.2, (50, 400)), (0.1, (400, 7000))):
            if rng.random() < chance:
                tone = np.sin(2 * np.pi * rng.uniform(*range_hz) / SAMPLE_RATE_HZ * np.arange(length))
                noise = noise + tone * noise.std() * amplitude(rng.uniform(-20, 8))
        return np.asarray(noise / (noise.std() + 1e-12), np.float32)

    def distraction(self, length: int, rng: Rng) -> Array:
        """Some of the bustle, with its loudest frame at unit power."""
        return np.resize(self.play(excerpt(pick(self.bustle, rng), length, rng), rng), length)

    def _response(self, rng: Rng) -> Array:
        if self.responses and rng.random() < 0.3:
            return pick(self.responses, rng)
        reverberation_s = rng.uniform(0.15, 0.9)
        time_s = np.arange(int(0.7 * reverberation_s * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
        noise = rng.standard_normal(len(time_s))
        low = signal.lfilter([0.25], [1, -0.75], noise)
        decay = 10 ** (-3 * time_s / reverberation_s)
        response = low * decay + (noise - low) * decay**1.5  # treble dies first
        response *= amplitude(rng.uniform(-12, 6)) / np.linalg.norm(response)
        response[0] = 1
        return np.asarray(response, np.float32)


def through_device(samples: Array, rng: Rng) -> Array:
    """The sound as a random microphone and codec would give it: perhaps clipped, filtered or compressed."""
    samples = samples / (np.abs(samples).max() + 1e-12)
    if rng.random() < 0.1:
        samples = np.clip(samples * rng.uniform(1, 4), -1, 1)
    for kind, chance, cutoff_hz in (("highpass", 0.3, (60, 250)), ("lowpass", 0.12, (3400, 7500))):
        if rng.random() < chance:
            order = 2 if kind == "highpass" else 8
            sections = signal.butter(order, rng.uniform(*cutoff_hz), kind, fs=SAMPLE_RATE_HZ, output="sos")
            samples = signal.sosfilt(sections, samples)
    samples = (samples / 2).astype(np.float32)
    codec = rng.choice(["none", "opus", "g711"], p=[0.65, 0.12, 0.23])
    if codec == "g711":
        if rng.random() < 0.5:  # cameras differ in how much they keep just below 4 kHz
            samples = signal.fftconvolve(
                samples, signal.firwin(129, rng.uniform(3400, 3950), fs=SAMPLE_RATE_HZ), "same"
            )
        return through_g711(samples * amplitude(rng.uniform(-25, 0)))
    return _through_opus(samples, int(rng.integers(16_000, 40_000))) if codec == "opus" else samples


def through_g711(samples: Array) -> Array:
    """As most network cameras send sound: at 8 kHz, in 8-bit steps that grow with the level."""
    narrow = _resampled(samples, SAMPLE_RATE_HZ, G711_RATE_HZ)
    step = 2 ** np.floor(np.log2(np.maximum(np.abs(narrow), 1 / 128))) / 16  # A-law's segments
    return np.resize(
        _resampled((np.floor(narrow / step) + 0.5) * step, G711_RATE_HZ, SAMPLE_RATE_HZ), len(samples)
    )


def equalised(samples: Array, rng: Rng, spread_db: float, tilt_db: float = 0.0) -> Array:
    """A random smooth frequency response, plus a tilt per octave."""
    size = fft.next_fast_len(len(samples), real=True)
    octaves = np.log2(np.maximum(fft.rfftfreq(size, 1 / SAMPLE_RATE_HZ), 62.5) / 62.5).astype(np.float32)
    knots = np.linspace(0, 7, 8)
    gains = np.interp(octaves, knots, amplitude(rng.normal(0, spread_db, len(knots)) + tilt_db * knots))
    spectrum = fft.rfft(samples.astype(np.float32), size) * gains.astype(np.float32)
    return np.asarray(fft.irfft(spectrum, size)[: len(samples)])


def hop_power(samples: Array) -> Array:
    return np.asarray(np.pad(samples, (0, -len(samples) % HOP_SAMPLES)).reshape(-1, HOP_SAMPLES).var(axis=1))


def at_unit_peak(samples: Array) -> Array:
    return np.asarray(samples / np.sqrt(hop_power(samples).max() + 1e-20), np.float32)


def trimmed(samples: Array, range_db: float = 50.0) -> Array:
    """Without the near silence at either end."""
    power = hop_power(samples)
    heard = np.flatnonzero(power >= power.max() * amplitude(-range_db) ** 2)
    return samples[heard[0] * HOP_SAMPLES : (heard[-1] + 1) * HOP_SAMPLES]


def excerpt(samples: Array, length: int, rng: Rng) -> Array:
    """`length` samples from a random place, looping a clip that is too short."""
    start = rng.integers(max(len(samples) - length, 1))
    return np.resize(samples[start : start + length], length)


def pick(clips: Sequence[Array], rng: Rng) -> Array:
    return clips[int(rng.integers(len(clips)))]


def amplitude(level_db: float | Array) -> Array:
    return np.asarray(10 ** (level_db / 20), np.float32)


def _as_frame(samples: Array, rate_hz: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), format="flt", layout="mono")
    frame.sample_rate = rate_hz
    return frame


def _resampled(samples: Array, from_hz: int, to_hz: int) -> Array:
    """By FFmpeg, as on a device. What its filter leaks would mislead a model that never heard that."""
    frame = _as_frame(samples, from_hz)
    resampler = av.AudioResampler("flt", "mono", to_hz)
    return np.concatenate(
        [block.to_ndarray()[0] for each in (frame, None) for block in resampler.resample(each)]
    )


def _through_opus(samples: Array, bit_rate: int) -> Array:
    encoder = av.CodecContext.create("libopus", "w")
    assert isinstance(encoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.layout, encoder.format = SAMPLE_RATE_HZ, "mono", "flt"
    encoder.bit_rate, encoder.options = bit_rate, {"compression_level": "0"}
    packets = [*encoder.encode(_as_frame(samples, SAMPLE_RATE_HZ)), *encoder.encode(None)]
    decoder = av.CodecContext.create("libopus", "r")
    assert isinstance(decoder, av.AudioCodecContext)
    decoder.layout, decoder.extradata = "mono", encoder.extradata
    resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE_HZ)
    blocks = [
        out for packet in packets for block in decoder.decode(packet) for out in resampler.resample(block)
    ]
    return np.resize(np.concatenate([block.to_ndarray()[0] for block in blocks]), len(samples))
