"""Push a 5 MB bundle to simulated devices, with the real command, over TLS, on the generated broker.

python -m benchmarks.fleet [--devices N]

Each device has its own certificate, connection, outbox and state folder, and runs the real update client. It
has no sensors or models: it checks the bundle's hashes and structure, but skips the trial of its graphs.
"""

import json
import multiprocessing
import os
import tempfile
import time
from contextlib import ExitStack
from multiprocessing.synchronize import Event
from pathlib import Path
from types import SimpleNamespace

from benchmarks.common import command_line
from roomseer_deploy.site.folder import Site
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.core.messages import AVAILABILITY, HEALTH, ONLINE, REPORT, UPDATES, Message, topic_prefix
from roomseer_edge.device.provision import provisioned
from roomseer_edge.mqtt.outbox import Outbox
from roomseer_edge.mqtt.publisher import Publisher
from support.command import roomseer
from support.fleet import write_bundle
from support.sites import make_site, running_broker

BUNDLE_BYTES = 5_000_000
DEVICES_PER_PROCESS = 50


class SimulatedDevice:
    """A device with the real publisher and updater, and no sensors."""

    def __init__(self, site: Site, name: str, installed: Bundle, stack: ExitStack) -> None:
        config = site.device_config(name).overridden(state_dir=site.folder.parent / "state" / name)
        provision = stack.enter_context(provisioned(config, lambda: installed))
        self.bundle = installed
        outbox = Outbox(config.resolved_state_dir())
        self._publisher = Publisher(config.broker_address(), topic_prefix(site.name, name), outbox)
        self._updater = provision.updater(self._publisher, self)
        self._reported, self._reported_s = None, 0.0
        self._publisher.send(Message(AVAILABILITY, ONLINE))

    def start_self_test(self, path: Path) -> SimpleNamespace:
        return SimpleNamespace(has_passed=lambda: True, close=lambda: None)

    def prepare(self, bundle: Bundle) -> None:
        pass

    def switch_to(self, bundle: Bundle) -> None:
        self.bundle = Bundle(bundle.manifest, {})  # or 500 copies would fill the memory

    def tend(self) -> None:
        for command in self._publisher.poll():
            if command.name in UPDATES:
                self._updater.obey(command)
            elif command.name == REPORT:
                self._reported = None
        self._updater.advance()
        health = {"bundle": self.bundle.version, "updates": self._updater.report()}
        if health != self._reported and time.monotonic() > self._reported_s + 1:
            self._reported, self._reported_s = health, time.monotonic()
            self._publisher.send(Message(HEALTH, health))


def simulate(folder: Path, names: list[str], ready: Event, stop: Event) -> None:
    site, installed = Site.open(folder), Bundle.read(STARTER_PATH)
    with ExitStack() as stack:
        devices = [SimulatedDevice(site, name, installed, stack) for name in names]
        ready.set()
        while not stop.wait(0.1):
            for device in devices:
                device.tend()


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--devices", type=int, default=500)
    names = [f"room-{number:04}" for number in range(parser.parse_args().devices)]
    with tempfile.TemporaryDirectory() as scratch:
        site, path = make_site(Path(scratch, "site"), names), Path(scratch, "big.zip")
        padding = os.urandom(BUNDLE_BYTES - write_bundle(path, "big").stat().st_size)
        write_bundle(path, "big", {"padding": padding})
        groups = [
            names[start : start + DEVICES_PER_PROCESS] for start in range(0, len(names), DEVICES_PER_PROCESS)
        ]
        stop, readies = multiprocessing.Event(), [multiprocessing.Event() for _ in groups]
        with running_broker(site), ExitStack() as stack:
            for group, ready in zip(groups, readies, strict=True):
                process = multiprocessing.Process(target=simulate, args=(site.folder, group, ready, stop))
                process.start()
                stack.callback(process.join)
            stack.callback(stop.set)
            assert all(ready.wait(120) for ready in readies)
            started_s = time.monotonic()
            confirmed = roomseer("push", path, "--yes", "--site", site.folder).stdout.count(": done")
            pushed_s = time.monotonic()
            statuses = json.loads(roomseer("status", "--json", "--site", site.folder).stdout)
            running = sum(status["online"] and status["bundle"] == "big" for status in statuses)
            size_mb, push_s = path.stat().st_size / 1e6, pushed_s - started_s
            print(f"push of {size_mb:.1f} MB: {confirmed} confirmed in {push_s:.0f} s")
            print(f"status: {running} of {len(names)} run it, in {time.monotonic() - pushed_s:.1f} s")


if __name__ == "__main__":
    main()
