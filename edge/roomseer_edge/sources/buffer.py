"""Where frames and sound wait for a reader that has fallen behind."""

import logging
import threading
from collections import deque

from roomseer_edge.core.chunks import Frame, Sound

logger = logging.getLogger(__name__)

MAX_SOUND_BLOCKS = 600
"""About a minute, which in stereo is 12 MB."""


class ChunkBuffer:
    """A buffer between the capture threads and the reader.

    It keeps the newest frame, and all sound up to a limit that only a stuck reader reaches.
    """

    def __init__(self) -> None:
        self._arrival = threading.Condition()
        self._frame: Frame | None = None
        self._sounds: deque[Sound] = deque(maxlen=MAX_SOUND_BLOCKS)
        self._has_overflowed = False

    def put(self, chunk: Frame | Sound) -> None:
        with self._arrival:
            if isinstance(chunk, Frame):
                self._frame = chunk
            else:
                self._has_overflowed |= len(self._sounds) == MAX_SOUND_BLOCKS
                self._sounds.append(chunk)
            self._arrival.notify()

    def take(self, timeout_s: float) -> list[Frame | Sound]:
        """All that waits, in time order."""
        with self._arrival:
            self._arrival.wait_for(lambda: self._frame or self._sounds, timeout_s)
            chunks: list[Frame | Sound] = [*self._sounds]
            if self._frame:
                chunks.insert(sum(sound.time_s < self._frame.time_s for sound in self._sounds), self._frame)
            has_overflowed, self._has_overflowed, self._frame = self._has_overflowed, False, None
            self._sounds.clear()
        if has_overflowed:
            logger.warning("The analysis fell more than a minute behind, and the oldest sound was lost.")
        return chunks
