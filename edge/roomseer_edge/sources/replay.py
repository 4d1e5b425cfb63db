"""Play a file as a camera would: at its own pace, or round and round."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from roomseer_edge.sources.chunks import ANALYSED_FPS, Chunk, Sound, Source


@dataclass(frozen=True)
class Replay:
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
                time.sleep(max(started_s + chunk.time_s - time.monotonic(), 0))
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
