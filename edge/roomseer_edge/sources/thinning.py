"""Of a video's frames, only the first in each interval is used. Some of the rest need no decoding."""

import math
from collections import deque
from typing import Any

_REORDERED_PACKETS = 16
"""H.264 and H.265 keep no more frames back than this."""


def interval_of(time_s: float, fps: float) -> int:
    return math.floor(time_s * fps + 0.01)


class Thinner:
    """Lets the decoder skip a frame that would not be used, unless other frames are predicted from it."""

    def __init__(self, fps: float, start_s: float) -> None:
        self._fps, self._start_s = fps, start_s
        self._recent_s: deque[float] = deque(maxlen=_REORDERED_PACKETS)
        self._has_restarted = False
        """As the clock of joined recordings does. The reader's intervals then lie elsewhere than these."""

    def prepare(self, packet: Any) -> None:
        """Call it before each packet is decoded."""
        if decoder := packet.stream.codec_context:
            decoder.skip_frame = "NONREF" if packet.pts is not None and self._is_spare(packet) else "DEFAULT"

    def _is_spare(self, packet: Any) -> bool:
        time_s = packet.pts * float(packet.time_base) - self._start_s
        earlier_s = max((each for each in self._recent_s if each < time_s), default=None)
        self._has_restarted |= earlier_s is None and len(self._recent_s) == _REORDERED_PACKETS
        self._recent_s.append(time_s)
        if earlier_s is None or self._has_restarted:
            return False
        return interval_of(earlier_s, self._fps) == interval_of(time_s, self._fps)
