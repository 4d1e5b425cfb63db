"""Pictures for `preview`: from the running device if there is one, else from the source itself."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

from roomseer_edge.config.device import Config
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame, Outage, Waiting
from roomseer_edge.core.errors import InputError
from roomseer_edge.device.clock import Clock
from roomseer_edge.device.pause import Pause, pause_remedy
from roomseer_edge.device.taps import PREVIEW_INTERVAL_S, PREVIEW_PIPE, reading
from roomseer_edge.sources.live import LiveSource
from roomseer_edge.sources.opening import open_source
from roomseer_edge.sources.replay import Replay
from roomseer_edge.sources.rotation import turned

_WITHOUT_PICTURE = {"paused", "failed", "absent"}


@dataclass(frozen=True)
class Preview:
    """One picture for `preview`, or the camera's status in place of one."""

    picture: Array | None
    camera: str = "ok"
    places_xy: Sequence[Sequence[float]] = ()
    """Where the running device counts people."""
    rotation_deg: int = 0
    """The setting under which it was taken."""

    def under(self, rotation_deg: int) -> "Preview":
        """As another setting shows it. A device runs with the settings from before an edit."""
        turn_deg, places_xy = (rotation_deg - self.rotation_deg) % 360, self.places_xy
        for _ in range(turn_deg // 90):
            places_xy = [(1 - y, x) for x, y in places_xy]
        picture = None if self.picture is None else turned(self.picture, turn_deg)
        return Preview(picture, self.camera, places_xy, rotation_deg)


def previews(config: Config, from_service: bool) -> Generator[Preview, None, None]:
    if from_service:
        has_answered = False
        with reading(config.resolved_state_dir() / PREVIEW_PIPE) as packets:
            for fields, picture in packets:
                has_answered = True
                if picture is not None or fields["camera"] in _WITHOUT_PICTURE:
                    yield Preview(picture, **fields).under(config.rotation)
        if has_answered:  # taking the camera now would keep a restarting service from it
            raise InputError("preview", "the device has stopped", "Run this again once it is back")
    yield from _from_source(config)


def _from_source(config: Config) -> Iterator[Preview]:
    source = open_source(config.source, rotation_deg=config.rotation)
    if not source.has_video:
        raise InputError("preview", "the source has no pictures", "Give a camera or a video")
    pause, clock, shown_s = Pause(config.resolved_state_dir(), config.pause_hours), Clock(), -math.inf

    def refuse_if_paused() -> None:
        if isinstance(source, LiveSource) and (reason := pause.reason(config.local_time(clock.now()))):
            raise InputError("preview", f"the device is paused {reason}", pause_remedy(reason))

    refuse_if_paused()
    chunks = (
        source.limited_to({"camera"}) if isinstance(source, LiveSource) else Replay(source, realtime=True)
    )
    for chunk in chunks:
        refuse_if_paused()
        if isinstance(chunk, Frame | Outage | Waiting) and chunk.time_s - shown_s >= PREVIEW_INTERVAL_S:
            shown_s = chunk.time_s
            if isinstance(chunk, Frame):
                yield Preview(chunk.image, rotation_deg=chunk.rotation_deg)
            else:
                yield Preview(None, f"{'failed' if isinstance(chunk, Outage) else 'opening'}: {chunk.cause}")
