"""The book's descriptors of a stream of sound, followed by those of the borrowed network YAMNet."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from roomseer_edge.audio import descriptors
from roomseer_edge.audio.descriptors import TICK_SAMPLES, Descriptors, DescriptorStream
from roomseer_edge.bundle.graph import Graph
from roomseer_edge.bundle.networks import YAMNET_SHA256
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ

FEATURES = f"{descriptors.FEATURES}+yamnet-1-{YAMNET_SHA256[:16]}"
WINDOW_SAMPLES = 15_600
HOP_TICKS = 5
REST_HOPS = 10
LOUDEST_FRAME = 25.0
"""The norm of its magnitudes, as at about -20 dBFS. Each window is scaled to it, so gain does not matter."""
MIN_CHANGE_DB = 4.0
"""Steady noise varies by less, in every part of its `_outline`."""

# The spectrogram is the one that the network was trained on.
_FRAME_SAMPLES, _HOP_SAMPLES, _FFT_SIZE, _BANDS = 400, 160, 512, 64
_RANGE_HZ = (125, 7500)
_LOG_OFFSET = np.float32(0.001)
_TAPER = np.hanning(_FRAME_SAMPLES + 1)[:-1].astype(np.float32)


def _mel_filters() -> Array:
    bins = np.log1p(np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE_HZ) / 700)
    low, high = np.log1p(np.divide(_RANGE_HZ, 700))
    edges = np.linspace(low, high, _BANDS + 2)
    triangles = [np.interp(bins, edges[band : band + 3], [0, 1, 0]) for band in range(_BANDS)]
    return np.asarray(np.transpose(triangles), np.float32)


_MEL_FILTERS = _mel_filters()


class YamnetStream(DescriptorStream):
    """Adds what YAMNet makes of the latest second to each tick's descriptors.

    The network runs every `HOP_TICKS` until the sound has stopped changing, and then only after `REST_HOPS`.
    In between, its last answer stands.
    """

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self._graph = graph
        self._ticks = self._rest_hops = 0
        self._from_next_window: Array = np.empty(0, np.float32)
        self._outline_db: Array | float = np.inf
        self._answer: Array = np.empty(0, np.float32)

    def push(self, samples: Array) -> Iterator[Descriptors]:
        self._from_next_window = np.concatenate([self._from_next_window, samples])
        for batch in super().push(samples):
            answers = [self._next_answer() for _ in batch.vectors]
            yield replace(batch, vectors=np.hstack([batch.vectors, answers]))

    def _next_answer(self) -> Array:
        if self._ticks % HOP_TICKS == 0:
            self._listen(self._from_next_window[: descriptors.WINDOW_SAMPLES][-WINDOW_SAMPLES:])
        self._ticks += 1
        self._from_next_window = self._from_next_window[TICK_SAMPLES:]
        return self._answer

    def _listen(self, window: Array) -> None:
        magnitudes = mel_magnitudes(window - window.mean())
        outline_db = _outline(magnitudes)
        has_changed = np.abs(outline_db - self._outline_db).max() >= MIN_CHANGE_DB
        if self._rest_hops and not has_changed:
            self._rest_hops -= 1
            return
        gain = LOUDEST_FRAME / (np.linalg.norm(magnitudes, axis=1).max() + 1e-9)
        self._answer = _pooled(self._graph(features=network_input(np.float32(gain) * magnitudes)))
        self._outline_db, self._rest_hops = outline_db, 0 if has_changed else REST_HOPS


def mel_magnitudes(window: Array) -> Array:
    """(WINDOW_SAMPLES,) -> (96 frames, 64 bands)"""
    frames = sliding_window_view(window, _FRAME_SAMPLES)[::_HOP_SAMPLES]
    return np.asarray(np.abs(np.fft.rfft(frames * _TAPER, _FFT_SIZE)), np.float32) @ _MEL_FILTERS


def network_input(magnitudes: Array) -> Array:
    return np.asarray(np.log(magnitudes + _LOG_OFFSET))[None, ..., None]


def _outline(magnitudes: Array) -> Array:
    """The level in decibels of eight bands, in each quarter of the window."""
    power = np.square(magnitudes).reshape(4, -1, 8, _BANDS // 8).mean(axis=(1, 3))
    return np.asarray(10 * np.log10(power + 1e-12))


def _pooled(outputs: list[Array]) -> Array:
    """The embedding, and the mean and the peak of each inner channel: those still tell glass from cutlery.

    The root keeps a few strong channels from outweighing the rest.
    """
    *inner, embedding = (output.reshape(-1, output.shape[-1]) for output in outputs)
    pools = [pool(layer, axis=0) for layer in inner for pool in (np.mean, np.max)]
    return np.asarray(np.sqrt(np.concatenate([*pools, embedding[0]])))
