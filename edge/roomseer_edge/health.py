"""The `health` payload: how the device itself is doing."""

import resource
import sys
import time
from collections.abc import Collection
from pathlib import Path

from roomseer_edge import __version__
from roomseer_edge.messages import Payload
from roomseer_edge.mqtt.outbox import Outbox
from roomseer_edge.sources.chunks import Chunk, Frame, Sensor, Source

INTERVAL_S = 60.0
_THERMOMETER = Path("/sys/class/thermal/thermal_zone0/temp")
_TIMESYNCD = Path("/run/systemd/timesync")


class Health:
    """Rates are per second of the stream, so a replayed file shows what it would cost live."""

    def __init__(self, source: Source, bundle_version: str) -> None:
        self._fitted: dict[Sensor, bool] = {"camera": source.has_video, "microphone": source.has_sound}
        self._bundle_version = bundle_version
        self._frames = 0
        self._since_s = 0.0
        self._since_cpu_s = time.process_time()
        self.time_s = 0.0

    @property
    def is_due(self) -> bool:
        return self.time_s - self._since_s >= INTERVAL_S

    def count(self, chunk: Chunk) -> None:
        self._frames += isinstance(chunk, Frame)
        self.time_s = max(self.time_s, chunk.time_s)

    def report(self, failed_sensors: Collection[Sensor], outbox: Outbox | None) -> Payload:
        """Covers the time since the last report."""
        elapsed_s, cpu_s = self.time_s - self._since_s, time.process_time() - self._since_cpu_s
        payload = {
            "sensors": {
                sensor: "failed" if sensor in failed_sensors else "ok" if fitted else "absent"
                for sensor, fitted in self._fitted.items()
            },
            "fps": round(self._frames / elapsed_s, 1) if elapsed_s else None,
            "cpu_percent": round(100 * cpu_s / elapsed_s, 1) if elapsed_s else None,
            "memory_mb": _peak_memory_mb(),
            "temperature_c": _temperature_c(),
            "outbox_depth": 0 if outbox is None else len(outbox),
            "outbox_dropped": 0 if outbox is None else outbox.dropped,
            "clock_synced": (_TIMESYNCD / "synchronized").exists() if _TIMESYNCD.is_dir() else None,
            "bundle": self._bundle_version,
            "software": __version__,
        }
        self._frames, self._since_s, self._since_cpu_s = 0, self.time_s, time.process_time()
        return payload


def _peak_memory_mb() -> int:
    unit_bytes = 1 if sys.platform == "darwin" else 1024
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit_bytes / 1e6)


def _temperature_c() -> float | None:
    try:
        return round(int(_THERMOMETER.read_text()) / 1000, 1)
    except (OSError, ValueError):
        return None
