"""Tells how a device is doing: the broker, systemd, and `doctor` and `preview` on the board itself."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from roomseer_edge.core.messages import HEALTH, Message, Payload
from roomseer_edge.device.health import Health
from roomseer_edge.device.orientation import ORIENTATION_PIPE, OrientationTap
from roomseer_edge.device.status import Status
from roomseer_edge.device.systemd import Notifier
from roomseer_edge.device.taps import HEALTH_PIPE, PREVIEW_PIPE, PreviewTap, Tap
from roomseer_edge.pipeline.output import Observer


class Reporting:
    """Sends `health` when it is due, and serves the pipes in the state folder."""

    def __init__(
        self, state_dir: Path, notifier: Notifier, send: Callable[[Iterable[Message]], None]
    ) -> None:
        self._notifier, self._send = notifier, send
        self._preview, self._health_tap = PreviewTap(state_dir / PREVIEW_PIPE), Tap(state_dir / HEALTH_PIPE)
        self._orientation = OrientationTap(state_dir / ORIENTATION_PIPE)
        self.health = Health()
        self.observers: list[Observer] = [self.health, self._preview, self._orientation]

    @contextmanager
    def pipes_served(self) -> Iterator[None]:
        with self._preview.served(), self._health_tap.served(), self._orientation.served():
            yield

    def tend(self, status: Status) -> None:
        time_s, condition = status.pipeline.time_s, self._condition(status)
        if self.health.is_due(time_s, condition):
            self.report(status)
        self._preview.show(time_s, condition["sensors"]["camera"])
        self._orientation.tend(status.pipeline.bundle)
        if self._health_tap.is_read:
            self._health_tap.offer(self.health.latest)

    def report(self, status: Status) -> None:
        """Due or not."""
        pipeline, condition = status.pipeline, self._condition(status)
        self._send(
            [pipeline.message(HEALTH, self.health.report(pipeline.time_s, condition, status.details()))]
        )
        if condition["preview"]:
            self._preview.was_read = False
        self._notifier.status(status.line())

    def _condition(self, status: Status) -> Payload:
        return status.condition() | {"preview": self._preview.is_read or self._preview.was_read}
