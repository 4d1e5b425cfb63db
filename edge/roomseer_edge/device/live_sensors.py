"""The care of a live camera and microphone, which a file does not need."""

import logging
import math
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import write_atomically
from roomseer_edge.pipeline.alerts import Alerts
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.pipeline.rule_watch import LastingFault
from roomseer_edge.sources.live import LiveSource

logger = logging.getLogger(__name__)

REOPEN_FROZEN_S = 300.0
SAVE_EVERY_S = 300.0
"""Of a fault's duration. A crash loses no more than this."""
MIN_SAVED_S = 60.0
_FAULTS = TypeAdapter(dict[str, LastingFault])


class LiveSensors:
    """Passes on what the source knows of its sensors, and reopens a frozen camera.

    With a `state_dir`, it also keeps the record of their lasting faults.
    """

    def __init__(self, source: LiveSource, pipeline: Pipeline, state_dir: Path | None) -> None:
        self.source, self._pipeline = source, pipeline
        self._reopened_s = -math.inf
        self._faults = FaultRecord(state_dir, pipeline.alerts) if state_dir else None

    def tend(self) -> None:
        sensors, time_s = self._pipeline.sensors, self._pipeline.time_s
        sensors.absent = self.source.absent_sensors
        if sensors.seen.camera == "frozen" and time_s - self._reopened_s >= REOPEN_FROZEN_S:
            self._reopened_s = time_s
            self.source.reopen("camera", "it repeats one picture")
        if self._faults:
            self._faults.tend()

    def close(self) -> None:
        if self._faults:
            self._faults.save()


class FaultRecord:
    """A device's `faults.json`, so that a restart neither repeats an alert nor starts its wait again."""

    def __init__(self, state_dir: Path, alerts: Alerts) -> None:
        self._path, self._alerts = state_dir / "faults.json", alerts
        with suppress(OSError, ValueError):
            alerts.resume(_FAULTS.validate_json(self._path.read_bytes()))
        self._saved = alerts.lasting_faults()

    def tend(self) -> None:
        if _stages(self._alerts.lasting_faults()) != _stages(self._saved):
            self.save()

    def save(self) -> None:
        faults = {
            rule: fault
            for rule, fault in self._alerts.lasting_faults().items()
            if fault.has_alerted or fault.duration_s >= MIN_SAVED_S
        }
        if faults != self._saved:
            self._saved = faults
            try:
                write_atomically(self._path, _FAULTS.dump_json(faults))
            except InputError as error:
                logger.warning("%s", error)
                with suppress(OSError):
                    self._path.unlink()  # an old record could hold back the alert of a new fault


def _stages(faults: dict[str, LastingFault]) -> dict[str, float]:
    """They change seldom, which spares the card. A fault that has raised its alert is at its last stage."""
    stages = {
        rule: math.inf if fault.has_alerted else fault.duration_s // SAVE_EVERY_S
        for rule, fault in faults.items()
    }
    return {rule: stage for rule, stage in stages.items() if stage}
