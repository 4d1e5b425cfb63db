"""The status of the camera and of the microphone."""

from collections.abc import Collection

import numpy as np

from roomseer_edge.core.chunks import Chunk, Frame, Outage, Sensor, Sound, Source
from roomseer_edge.core.messages import SensorStatus
from roomseer_edge.core.readings import Seen

_VIEW_PROBLEMS: dict[SensorStatus, str] = {
    "covered": "The camera sees no detail. Uncover and clean its lens.",
    "frozen": "The camera repeats one picture. Check its cable, or restart it.",
    "moved": "The camera has been moved. Put it back, or check its masks in `roomseer preview` and restart.",
}
_UNSTEADY = (
    "The picture's brightness changes too wildly to see people. Check the lights and the camera's exposure."
)
_SCREEN = (
    "A screen shows people, who can be counted until the device has learned it, and after each restart. "
    "Unless somebody sits wholly in front of it, add `screen_{:.0f}_{:.0f} = {}` under [ignore_masks]."
)
"""The name comes from the place, so that it differs from those of the masks already adopted."""


class SensorStatuses:
    """How the camera and the microphone are doing, by what they give and by what the pictures show."""

    def __init__(self, source: Source) -> None:
        self._fitted: dict[Sensor, bool] = {"camera": source.has_video, "microphone": source.has_sound}
        self.absent: Collection[Sensor] = ()
        """Those that the source looks for, and has never found."""
        self.is_muted = False
        self.seen = Seen(0.0)
        """The latest."""
        self.restart(is_paused=False)

    def restart(self, is_paused: bool) -> None:
        self._flow: dict[Sensor, SensorStatus] = dict.fromkeys(
            self._fitted, "paused" if is_paused else "opening"
        )
        self._causes: dict[str, str] = {}

    def note(self, chunk: Chunk) -> None:
        if isinstance(chunk, Outage):
            self._flow[chunk.sensor], self._causes[chunk.sensor] = "failed", chunk.cause
        elif isinstance(chunk, Frame | Sound):
            self._flow["camera" if isinstance(chunk, Frame) else "microphone"] = "ok"

    @property
    def statuses(self) -> dict[str, SensorStatus]:
        return {sensor: self._status(sensor) for sensor in self._fitted}

    @property
    def problems(self) -> list[str]:
        """What somebody should mend, which a dark room or a shut noise gate is not."""
        faults = [
            _VIEW_PROBLEMS.get(status)
            or f"The {sensor} has failed: {self._causes[sensor] or 'it gives nothing'}."
            for sensor, status in self.statuses.items()
            if status == "failed" or status in _VIEW_PROBLEMS
        ]
        screens = [_SCREEN.format(100 * region[0], 100 * region[1], region) for region in self.screens]
        return [*faults, *[_UNSTEADY] * self.seen.is_unsteady, *screens]

    @property
    def screens(self) -> list[list[float]]:
        """As the settings write a region, rounded outwards."""
        corners = (
            np.array([box_xywh[:2], box_xywh[:2] + box_xywh[2:]]) * 100 for box_xywh in self.seen.screens_xywh
        )
        return [(np.clip([*np.floor(start), *np.ceil(end)], 0, 100) / 100).tolist() for start, end in corners]

    def _status(self, sensor: Sensor) -> SensorStatus:
        if not self._fitted[sensor] or sensor in self.absent:
            return "absent"
        if self._flow[sensor] != "ok":
            return self._flow[sensor]
        return self.seen.camera if sensor == "camera" else "muted" if self.is_muted else "ok"
