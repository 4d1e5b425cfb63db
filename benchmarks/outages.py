"""Does every alert that reached the outbox arrive, through kills, broker restarts and dropped connections?

python -m benchmarks.outages [--rounds N]

Each round starts `roomseer run` on a generated sound file full of alarms, spoils its way to a real Mosquitto
at random moments, and ends it with SIGKILL. A last run with a quiet file delivers what is left. An alert has
reached the outbox when `--jsonl` has printed it, which is after the commit.

A broker that is killed forgets what it has acknowledged but neither saved nor forwarded, and no sender can
help that. So the broker here has persistence and no limit on its queue, and is restarted with SIGTERM, on
which it saves. The subscriber has a persistent session.
"""

import json
import random
import subprocess
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import command_line, report
from roomseer_edge.bundle.reader import STARTER_PATH
from support.broker import Mosquitto, Proxy
from support.command import COMMAND
from support.media import mixed, room_noise, smoke_alarm, write_wav
from support.waiting import wait_until

TROUBLES = ("restart", "cut", "swallow requests", "swallow answers", "broker down")
CONFIG = """
site = "s"
device = "d"
tasks = ["sounds", "events"]

[[rules]]
name = "alarm"
event = "alarm"
cooldown_s = 0
"""


@dataclass
class Tally:
    """The messages that were queued and those that arrived, with the number of outages."""

    queued: list[dict]
    """The events and alerts that the runs printed."""
    received: list[dict]
    restarts: int
    cuts: int

    def figures(self) -> dict[str, int]:
        first_arrivals: dict[tuple, dict] = {}
        for payload in self.received:
            first_arrivals.setdefault(_key(payload), payload)
        queued = {_key(payload): payload for payload in self.queued}
        in_sent_order = [key for key in queued if key in first_arrivals]
        in_arrival_order = [key for key in first_arrivals if key in queued]
        starts, ends = ({id for id, its in first_arrivals if its == phase} for phase in ("start", "end"))
        return {
            "broker restarts": self.restarts,
            "dropped connections": self.cuts,
            "alerts that reached the outbox": sum(phase is None for _, phase in queued),
            "event messages that reached the outbox": sum(phase is not None for _, phase in queued),
            "lost": len(queued) - len(in_sent_order),
            "out of order": sum(a != b for a, b in zip(in_sent_order, in_arrival_order, strict=True)),
            "altered": sum({**first_arrivals[key], "late": False} != queued[key] for key in in_sent_order),
            "events left open": len(starts - ends),
            "events closed as interrupted": sum("interrupted" in p for p in first_arrivals.values()),
            "marked late": sum(payload["late"] for payload in first_arrivals.values()),
            "repeats": len(self.received) - len(first_arrivals),
        }


def _key(payload: dict) -> tuple:
    return payload["id"], payload.get("phase")


def _is_kept(topic: str) -> bool:
    return topic.split("/")[3] in ("events", "alerts")


class OutageRun:
    """Runs a device against a real broker, and disrupts the two and the connection between them."""

    def __init__(self, broker: Mosquitto, seed: int = 0) -> None:
        self._broker, self._folder, self._rng = broker, broker.folder, random.Random(seed)
        self._proxy = Proxy(broker.port)
        self._tally = Tally([], [], 0, 0)
        self._log = self._folder / "printed.jsonl"
        (self._folder / "device.toml").write_text(CONFIG)
        self._alarms = write_wav(self._folder / "alarms.wav", mixed(room_noise(12), (3, smoke_alarm())))
        self._quiet = write_wav(self._folder / "quiet.wav", room_noise(1))

    def run(self, rounds: list[list[str]]) -> Tally:
        """Each round is a list of troubles."""
        with closing(self._proxy):
            self._start_broker()
            received = self._broker.subscribe(options=["--disable-clean-session", "--id", "counter"])
            for troubles in rounds:
                self._round(troubles)
            assert self._start_device(self._quiet).wait() == 0
            # The broker forwards in order, so nothing is still on its way when this has come.
            self._broker.publish("roomseer/s/d/end", "end")
            wait_until(lambda: ("roomseer/s/d/end", "end") in received(), timeout_s=60)
        self._tally.received = [payload for topic, payload in received() if _is_kept(topic)]
        return self._tally

    def _round(self, troubles: list[str]) -> None:
        device = self._start_device(self._alarms, "--loop")
        try:
            for trouble in troubles:
                self._wait_for_an_alert(device)
                self._cause(trouble)
                self._wait_for_an_alert(device)
                self._tally.cuts += self._proxy.cut() if trouble.startswith("swallow") else 0
                time.sleep(self._rng.uniform(0, 1))  # in which it may or may not have reconnected
            self._wait_for_an_alert(device)
        finally:
            device.kill()
            device.wait()
        lines = [json.loads(line) for line in self._log.read_text().split("\n")[:-1]]
        self._tally.queued += [line["payload"] for line in lines if _is_kept(line["topic"])]
        if self._broker.process.poll() is not None:
            self._start_broker()

    def _cause(self, trouble: str) -> None:
        if trouble == "cut":
            self._tally.cuts += self._proxy.cut()
        elif trouble.startswith("swallow"):
            self._proxy.mute(requests=trouble.endswith("requests"), answers=True)
        else:
            self._tally.restarts += self._broker.process.poll() is None
            self._broker.process.terminate()
            self._broker.process.wait()
            if trouble == "restart":
                self._start_broker()

    def _wait_for_an_alert(self, device: subprocess.Popen) -> None:
        def count() -> int:
            assert device.poll() is None, (self._folder / "errors.txt").read_text()
            return self._log.read_text().count('/alerts"')

        before = count()
        wait_until(lambda: count() > before, timeout_s=120)
        time.sleep(self._rng.uniform(0, 0.1))

    def _start_broker(self) -> None:
        saving = ["persistence true", f"persistence_location {self._folder}/", "max_queued_messages 0"]
        self._broker.start(settings=saving)

    def _start_device(self, sound: Path, *options: str) -> subprocess.Popen:
        arguments = [
            *("run", sound, "--config", self._folder / "device.toml", "--publish", "--bundle", STARTER_PATH),
            *("--broker", self._proxy.url, "--state-dir", self._folder / "state", "--jsonl", *options),
        ]
        with self._log.open("w") as printed, (self._folder / "errors.txt").open("w") as errors:
            return subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=printed, stderr=errors)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    rng = random.Random(0)
    rounds = [rng.choices(TROUBLES, k=rng.randint(1, 2)) for _ in range(parser.parse_args().rounds)]
    with tempfile.TemporaryDirectory() as folder:
        broker = Mosquitto(Path(folder))
        try:
            figures = OutageRun(broker).run(rounds).figures()
        finally:
            broker.stop()
    for name, figure in {"kills": len(rounds), **figures}.items():
        report(name, figure)


if __name__ == "__main__":
    main()
