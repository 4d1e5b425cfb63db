"""The status of the camera and of the microphone."""

from collections.abc import Collection

import numpy as np

from roomseer_edge.core.attention import SCREEN_REMARK
from roomseer_edge.core.chunks import Chunk, Frame, Outage, Sensor, Sound, Source, Waiting
from roomseer_edge.core.flatline import MUTED_S, Flatline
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
_SCREEN = SCREEN_REMARK + (
    ", who can be counted until the device has learned it, and after each restart. "
    "Unless somebody sits wholly in front of it, add `screen_{:.0f}_{:.0f} = {}` under [ignore_masks]."
)
"""The name comes from the place, so that it differs from those of the masks already adopted."""


class SensorStatuses:
    """How the camera and the microphone are doing, by what they give and by what the pictures show."""

    def __init__(self, source: Source) -> None:
        self.fitted: dict[Sensor, bool] = {"camera": source.has_video, "microphone": source.has_sound}
        self.absent: Collection[Sensor] = ()
        """Those that the source looks for, and has never found."""
        self.seen = Seen(0.0)
        """The latest."""
        self.restart(is_paused=False)

    def restart(self, is_paused: bool) -> None:
        self._flow: dict[Sensor, SensorStatus] = dict.fromkeys(
            self.fitted, "paused" if is_paused else "opening"
        )
        self._flow_problems: dict[str, str] = {}
        self._flatline = Flatline()

    def note(self, chunk: Chunk) -> None:
        if isinstance(chunk, Outage):
            self._note_flow(chunk.sensor, "failed", f"has failed: {chunk.cause or 'it gives nothing'}")
        elif isinstance(chunk, Waiting):
            self._note_flow(chunk.sensor, "opening", f"gives nothing yet: {chunk.cause}")
        elif isinstance(chunk, Frame):
            self._flow["camera"] = "ok"
        elif isinstance(chunk, Sound):
            self._flow["microphone"] = "ok"
            self._flatline.add(chunk)

    def _note_flow(self, sensor: Sensor, status: SensorStatus, problem: str) -> None:
        self._flow[sensor], self._flow_problems[sensor] = status, f"The {sensor} {problem}."

    @property
    def statuses(self) -> dict[str, SensorStatus]:
        return {sensor: self._status(sensor) for sensor in self.fitted}

    @property
    def problems(self) -> list[str]:
        """What somebody should mend, which a dark room or a shut noise gate is not."""
        faults = [
            self._flow_problems.get(sensor) if status in ("failed", "opening") else _VIEW_PROBLEMS.get(status)
            for sensor, status in self.statuses.items()
        ]
        screens = [_SCREEN.format(100 * region[0], 100 * region[1], region) for region in self.screens]
        return [*filter(None, faults), *[_UNSTEADY] * self.seen.is_unsteady, *screens]

    @property
    def screens(self) -> list[list[float]]:
        """As the settings write a region, rounded outwards."""
        corners = (
            np.array([box_xywh[:2], box_xywh[:2] + box_xywh[2:]]) * 100 for box_xywh in self.seen.screens_xywh
        )
        return [(np.clip([*np.floor(start), *np.ceil(end)], 0, 100) / 100).tolist() for start, end in corners]

    def _status(self, sensor: Sensor) -> SensorStatus:
        if not self.fitted[sensor] or sensor in self.absent:
            return "absent"
        if self._flow[sensor] != "ok":
            return self._flow[sensor]
        if sensor == "camera":
            return self.seen.camera
        return "muted" if self._flatline.duration_s > MUTED_S else "ok"
