"""Play a file as a camera would: at its own pace, or round and round."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from roomseer_edge.core.chunks import ANALYSED_FPS, Chunk, Frame, Sound, Source

MAX_FRAME_AGE_S = 1.0
"""A camera does not wait for a reader that has fallen behind."""


@dataclass(frozen=True)
class Replay:
    """A source that plays another in real time, in a loop, or both."""

    source: Source
    realtime: bool = False
    loop: bool = False

    @property
    def has_video(self) -> bool:
        return self.source.has_video

    @property
    def has_sound(self) -> bool:
        return self.source.has_sound

    def __iter__(self) -> Iterator[Chunk]:
        started_s = time.monotonic()
        for chunk in self._looped() if self.loop else self.source:
            if self.realtime:
                early_s = started_s + chunk.time_s - time.monotonic()
                if isinstance(chunk, Frame) and early_s < -MAX_FRAME_AGE_S:
                    continue
                time.sleep(max(early_s, 0))
            yield chunk

    def _looped(self) -> Iterator[Chunk]:
        end_s = 0.0
        while True:
            offset_s = end_s
            for original in self.source:
                chunk = replace(original, time_s=original.time_s + offset_s)
                end_s = max(
                    end_s, chunk.end_s if isinstance(chunk, Sound) else chunk.time_s + 1 / ANALYSED_FPS
                )
                yield chunk
