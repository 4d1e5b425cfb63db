"""What `doctor` checks. It is safe beside a running device."""

import grp
import os
import shutil
from collections.abc import Callable, Collection, Iterator
from datetime import datetime, timezone
from pathlib import Path

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import ANALYSED_FPS
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import check_writable
from roomseer_edge.core.messages import topic_prefix
from roomseer_edge.device import swap
from roomseer_edge.device.clock import Clock
from roomseer_edge.device.findings import Finding
from roomseer_edge.device.pace import measure_fps
from roomseer_edge.device.sensor_checks import SensorChecks
from roomseer_edge.mqtt.check import check_broker
from roomseer_edge.pipeline.selection import enabled_tasks

MIN_FREE_MB = 50
MIN_FPS = 3.0
_DEVICE_NODES = ("video*", "media*", "dma_heap/*", "snd/pcm*c")


class Checkup:
    """The checks of `roomseer doctor`. One failure never hides another."""

    def __init__(self, config: Config, load_bundle: Callable[[], Bundle]) -> None:
        self._config = config
        self._load_bundle = load_bundle
        self._state_dir = config.resolved_state_dir()
        self._sensors = SensorChecks(config)
        self._models: tuple[Bundle, Collection[str]] | None = None

    def findings(self) -> Iterator[Finding]:
        checks = {
            "camera": self._sensors.sensors,
            "clock": self._clock,
            "broker": self._broker,
            "permissions": self._permissions,
            "swap": self._swap,
            "bundle": self._bundle,
            "picture": self._picture,
            "frame rate": self._frame_rate,
        }
        for name, check in checks.items():
            try:
                yield from check()
            except InputError as error:
                subject, cause, remedy = error.args
                yield Finding(name, "failed", f"{subject}: {cause}", remedy)

    def _clock(self) -> Iterator[Finding]:
        clock = Clock()
        now = clock.now()
        shown = f"{self._config.local_time(now):%a %Y-%m-%d %H:%M %Z}"
        remedy = "Run `sudo timedatectl set-ntp true`, and let UDP port 123 reach a time server"
        if now < datetime.fromtimestamp(Path(__file__).stat().st_mtime - 86400, timezone.utc):
            yield Finding("clock", "failed", f"{shown} is before this software was installed", remedy)
        elif clock.is_synced is False:
            yield Finding("clock", "warning", f"{shown}, not synchronised", remedy)
        else:
            yield Finding("clock", "ok", shown)

    def _broker(self) -> Iterator[Finding]:
        address, health = self._config.broker_address(), self._sensors.health
        if address is None:
            yield Finding("broker", "warning", "none is set, so nobody gets an alert", "Set `broker`")
        elif health and self._config.certificate_file:  # a login under its certificate may displace it
            faults = [
                Finding.of_problem("broker", "failed", text)
                for text in health["problems"]
                if text.startswith("Broker ")
            ]
            yield from faults or [Finding("broker", "ok", f"the running device is connected to {address}")]
        elif fault := check_broker(address, topic_prefix(self._config.site, self._config.device)):
            yield Finding("broker", "failed", f"{address}: {fault.cause}", fault.remedy)
        else:
            yield Finding("broker", "ok", f"{address} takes this device's messages")

    def _permissions(self) -> Iterator[Finding]:
        nodes = [node for pattern in _DEVICE_NODES for node in Path("/dev").glob(pattern)]
        if closed := [node for node in nodes if not os.access(node, os.R_OK | os.W_OK)]:
            groups = ",".join(sorted({grp.getgrgid(node.stat().st_gid).gr_name for node in closed}))
            remedy = f"Run `sudo usermod -aG {groups} $USER`, and log in again"
            yield Finding("permissions", "failed", f"this user cannot open {closed[0]}", remedy)
        for secret in filter(None, (self._config.key_file, self._config.password_file)):
            if secret.exists() and secret.stat().st_mode & 0o004:
                yield Finding("permissions", "warning", f"anybody can read {secret}", "Run `chmod o-r` on it")
        free_mb = shutil.disk_usage(check_writable(self._state_dir)).free // 10**6
        if free_mb < MIN_FREE_MB:
            yield Finding(
                "permissions", "failed", f"{self._state_dir} has {free_mb} MB free", "Free some space"
            )
        elif not closed:
            yield Finding("permissions", "ok", f"{self._state_dir} can be written, and has {free_mb} MB free")

    def _swap(self) -> Iterator[Finding]:
        if areas := ", ".join(swap.swap_within_reach()):
            yield Finding("swap", "warning", f"pictures and sound can be written to {areas}", swap.REMEDY)
        else:
            yield Finding("swap", "ok", "pictures and sound stay in memory")

    def _bundle(self) -> Iterator[Finding]:
        bundle = self._load_bundle()
        bundle.self_test()
        tasks = enabled_tasks(self._config, bundle)
        self._models = bundle, tasks
        detail = f"{bundle.version} passes its self-tests on {bundle.provider}: {', '.join(sorted(tasks))}"
        yield Finding("bundle", "ok", detail)

    def _picture(self) -> Iterator[Finding]:
        if self._models:
            yield from self._sensors.orientation(self._models[0])

    def _frame_rate(self) -> Iterator[Finding]:
        if self._models is None:
            yield Finding("frame rate", "warning", "not measured", "Mend the bundle first")
            return
        width, height = self._sensors.size_wh[:: -1 if self._config.rotation % 180 else 1]
        fps = measure_fps(*self._models, self._config, (width, height))
        detail = f"{fps:.1f} frames a second at {width}x{height}, one drawn person; it needs {ANALYSED_FPS:g}"
        if fps >= ANALYSED_FPS:
            yield Finding("frame rate", "ok", detail)
        else:
            remedy = "Check the cooling and the power supply, or leave `speaker` and `faces` out of `tasks`"
            yield Finding("frame rate", "warning" if fps >= MIN_FPS else "failed", detail, remedy)
