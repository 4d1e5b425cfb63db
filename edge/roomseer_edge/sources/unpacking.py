"""Turns a capture process's raw pictures and samples into frames and sound on the stream's clock."""

import av
import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame, Sound
from roomseer_edge.sources.channels import Downmix, Resampler
from roomseer_edge.sources.wire import Picture, Samples

MAX_SKEW_S = 0.03
"""A sound card's clock is not the system's. Beyond this, one sample a block is repeated or left out."""
MAX_DRIFT_S = 0.3
"""Beyond this there was a gap, and counting starts again from the clock."""


class Unpacker:
    """Converts the reports of one capture process to chunks.

    `origin_s` is the monotonic time at which the stream began.
    """

    def __init__(self, origin_s: float) -> None:
        self._origin_s = origin_s
        self._overview: Array | None = None
        self._resampler = Resampler()
        self._downmix = Downmix()
        self._sound_end_s = -float("inf")

    def unpack(self, report: Picture | Samples) -> Frame | Sound | None:
        time_s = max(report.time_s - self._origin_s, 0.0)
        if isinstance(report, Samples):
            return self._sound(time_s, report)
        if report.is_overview:
            self._overview = _bgr(report)
            return None
        return Frame(time_s, _bgr(report), self._overview)

    def _sound(self, by_clock_s: float, samples: Samples) -> Sound | None:
        interleaved = np.nan_to_num(np.frombuffer(samples.data, np.float32))
        layout = "mono" if samples.channels == 1 else "stereo"
        block = av.AudioFrame.from_ndarray(interleaved[None], format="flt", layout=layout)
        block.sample_rate = samples.rate_hz
        if not (parts := [part.to_ndarray() for part in self._resampler.push(block)]):
            return None
        channels = np.hstack(parts)
        behind_s = by_clock_s - self._sound_end_s
        if abs(behind_s) > MAX_DRIFT_S:
            self._sound_end_s = by_clock_s
        elif behind_s > MAX_SKEW_S:
            channels = np.hstack([channels, channels[:, -1:]])
        elif behind_s < -MAX_SKEW_S:
            channels = channels[:, :-1]
        sound = self._downmix.sound(self._sound_end_s, channels)
        self._sound_end_s = sound.end_s
        return sound


def _bgr(picture: Picture) -> Array:
    rows = np.frombuffer(picture.data, np.uint8).reshape(-1, picture.stride_bytes)
    if picture.layout == "i420":  # the colour planes are padded too, so convert first and crop after
        return np.ascontiguousarray(cv2.cvtColor(rows, cv2.COLOR_YUV2BGR_I420)[:, : picture.width])
    unpadded = rows[: picture.height, : 3 * picture.width]
    return np.ascontiguousarray(unpadded).reshape(picture.height, picture.width, 3)
