"""Features of 32 ms frames of sound."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ

FRAME_SAMPLES = 512
HOP_SAMPLES = 320
MEL_BANDS = 32
LPC_ORDER = 8
PITCH_RANGE_HZ = (70, 800)
_STABILITY_HOPS = 2
LEAD_SAMPLES = FRAME_SAMPLES + (_STABILITY_HOPS - 1) * HOP_SAMPLES
"""The samples that `frame_features` needs before the first hop."""

_FFT_SIZE = 2 * FRAME_SAMPLES  # padded, so that the autocorrelation does not wrap round
_BIN_HZ = np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE_HZ)
_TAPER = np.hanning(FRAME_SAMPLES + 2)[1:-1].astype(np.float32)
_TAPER_CORRELATION = np.correlate(_TAPER, _TAPER, "full")[FRAME_SAMPLES - 1 :] / (_TAPER @ _TAPER)
_HIGH_PASS = (_BIN_HZ**4 / (_BIN_HZ**4 + 70.0**4)).astype(np.float32)  # drops offsets and rumble
_TONE_EDGES = np.searchsorted(_BIN_HZ, [100, 600, 1500, 3500, 7000])
_EPSILON = np.float32(1e-15)


@dataclass(frozen=True)
class FrameFeatures:
    """The spectrum and the timbre of consecutive frames of sound."""

    mel_power: Array
    """(frames, MEL_BANDS); a row sums to about the frame's mean square."""
    timbre: Array
    """(frames, n): pitch, voicing, then peak frequency, zero crossings, tonality and LPC. Free of gain."""

    def followed_by(self, later: "FrameFeatures") -> "FrameFeatures":
        return FrameFeatures(
            np.vstack([self.mel_power, later.mel_power]), np.vstack([self.timbre, later.timbre])
        )

    def last(self, count: int) -> "FrameFeatures":
        return FrameFeatures(self.mel_power[-count:], self.timbre[-count:])


def _mel_filters() -> Array:
    low_mel, high_mel = 2595 * np.log10(1 + np.array([40, 7400]) / 700)
    edges_hz = 700 * (10 ** (np.linspace(low_mel, high_mel, MEL_BANDS + 2) / 2595) - 1)
    triangles = [np.interp(_BIN_HZ, edges_hz[band : band + 3], [0, 1, 0]) for band in range(MEL_BANDS)]
    return np.asarray(np.transpose(triangles) / (FRAME_SAMPLES * (_TAPER @ _TAPER)), np.float32)


_MEL_FILTERS = _mel_filters()


def frame_features(samples: Array) -> FrameFeatures:
    """One row for each whole hop after the first `LEAD_SAMPLES`."""
    frames = sliding_window_view(samples, FRAME_SAMPLES)[::HOP_SAMPLES]
    frames = frames - frames.mean(axis=1, keepdims=True)
    spectra = np.abs(np.fft.rfft(frames * _TAPER, _FFT_SIZE)).astype(np.float32) ** 2 * _HIGH_PASS + _EPSILON
    tonality = _tonality(spectra)
    frames, spectra = frames[_STABILITY_HOPS:], spectra[_STABILITY_HOPS:]
    correlation = np.fft.irfft(spectra)[:, : FRAME_SAMPLES // 2]
    correlation = correlation / correlation[:, :1]
    peak_octaves = np.log2(1 + _BIN_HZ[spectra.argmax(axis=1)] / 100)
    zero_crossings = np.diff(frames > 0, axis=1).mean(axis=1)
    timbre = [*_pitch(correlation), peak_octaves, zero_crossings, tonality, _reflections(correlation)]
    return FrameFeatures(spectra @ _MEL_FILTERS, np.column_stack(timbre).astype(np.float32))


def _pitch(correlation: Array) -> tuple[Array, Array]:
    """The pitch in octaves above the lowest, and how periodic the frame is at that pitch."""
    lags = np.arange(SAMPLE_RATE_HZ // PITCH_RANGE_HZ[1], SAMPLE_RATE_HZ // PITCH_RANGE_HZ[0])
    # The root only half undoes the taper, which breaks ties between a period and its multiples.
    periodicity = correlation[:, lags] / np.sqrt(_TAPER_CORRELATION[lags])
    return np.log2(lags[-1] / lags[periodicity.argmax(axis=1)]), periodicity.max(axis=1)


def _tonality(spectra: Array) -> Array:
    """In four bands: how far spectral lines stand out, and how well they match those of an earlier frame."""
    log_spectra = np.log(spectra + 1e-6 * spectra.max(axis=1, keepdims=True))
    lines = np.maximum(log_spectra - cv2.blur(log_spectra, (25, 1)), 0)
    now, before = lines[_STABILITY_HOPS:], lines[:-_STABILITY_HOPS]
    products = np.add.reduceat(np.stack([now * now, now * before]), _TONE_EDGES, axis=2)[..., :-1]
    return np.hstack([*np.log(0.1 + products / np.diff(_TONE_EDGES))])


def _reflections(correlation: Array) -> Array:
    """Linear prediction by Levinson's recursion, as reflection coefficients, which average well."""
    predictor = np.zeros((len(correlation), LPC_ORDER))
    reflections = np.zeros_like(predictor)
    error = np.full(len(correlation), 1.001)  # a trace of white noise keeps pure tones stable
    for order in range(LPC_ORDER):
        known = predictor[:, :order]
        reflection = (correlation[:, order + 1] - (known * correlation[:, order:0:-1]).sum(axis=1)) / error
        predictor[:, :order] = known - reflection[:, None] * known[:, ::-1]
        predictor[:, order] = reflections[:, order] = reflection
        error *= 1 - reflection**2
    return reflections
