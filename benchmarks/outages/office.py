"""A device, a broker, a dashboard and their consumers, and the troubles that befall them."""

import json
import os
import random
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.outages.tally import Outcome
from roomseer_deploy.history.database import open_history
from roomseer_deploy.site.broker_process import make_broker_save
from roomseer_deploy.site.folder import HOME_ASSISTANT
from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.mqtt.connection import Connection, Received
from support.broker import Proxy
from support.command import COMMAND
from support.dashboard import webhook_server
from support.media import mixed, room_noise, smoke_alarm, write_wav
from support.sites import SiteBroker, make_site
from support.waiting import wait_until

PARTS = ("device", "broker", "dashboard")
TROUBLES = (
    *("cut", "swallow requests", "swallow answers", "subscriber away", "broker saves", "broker restarts"),
    *(f"{part}'s disk is full" for part in PARTS),
)
"""A round is far shorter than the minute between the broker's own saves, so those are among the troubles."""
SETTINGS = 'tasks = ["sounds", "events"]\n'
RULES = '\n[[rules]]\nname = "alarm"\nevent = "alarm"\ncooldown_s = 0\n'
ALERTS, EVENTS = "roomseer/hq/+/alerts", "roomseer/hq/+/events/+"
PATIENCE_S = 120

Disk = Callable[[Path], AbstractContextManager[object]]


class Round(NamedTuple):
    """The troubles last until the victims have been killed and have started again."""

    troubles: Sequence[str]
    victims: Sequence[str]


@contextmanager
def small_disk(folder: Path) -> Iterator[None]:
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=48m,mode=700", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def troubled_office(folder: Path, rng: random.Random, disk: Disk = nullcontext) -> Iterator["Office"]:
    with ExitStack() as stack:
        yield Office(folder, rng, disk, stack)


class Office:
    """A site with one device. Closing `stack` ends all its processes."""

    def __init__(self, folder: Path, rng: random.Random, disk: Disk, stack: ExitStack) -> None:
        self._folder, self._rng, self._outcome = folder, rng, Outcome()
        site = self._site = make_site(folder / "site", ["d"])
        config = site.device_config_path("d")
        config.write_text(SETTINGS + config.read_text() + RULES)
        self._sound = write_wav(folder / "alarms.wav", mixed(room_noise(30), (3, smoke_alarm())))
        self._printed = folder / "printed.jsonl"
        disks = [folder / "state", site.broker_folder / "data", site.folder / "dashboard"]
        self._disks = dict(zip(PARTS, disks, strict=True))
        for path in self._disks.values():
            path.mkdir(0o700, exist_ok=True)
            stack.enter_context(disk(path))
        self._hook = stack.enter_context(webhook_server())
        self._proxy = stack.enter_context(closing(Proxy(site.settings.addresses[0].port)))
        self._broker = SiteBroker(site)
        self._processes: dict[str, subprocess.Popen] = {}
        self._subscriber: Connection | None = None
        self._home_assistant: Connection | None = None
        stack.callback(lambda: self._home_assistant and self._home_assistant.close())
        stack.callback(self._kill, *PARTS)
        stack.callback(self._subscribe, False)

    def live_through(self, rounds: Sequence[Round]) -> Outcome:
        self._start("broker", "dashboard")
        self._subscribe(True).wait_for_first_attempt()
        self._processes["dashboard"].stdout.readline()
        make_broker_save(self._site)  # a session that was never saved is lost with the broker
        self._start("device")
        for troubles, victims in rounds:
            with ExitStack() as remedies:
                for trouble in troubles:
                    self._cause(trouble, remedies)
                self._await_an_alert()
                self._kill(*victims)
                self._pass_time(self._rng.uniform(0, 0.5))
                self._start(*victims)
                self._await_an_alert()
            self._pass_time(self._rng.uniform(0, 1.5))  # in which each may or may not have reconnected
            self._outcome.troubles.update([*troubles, *(f"{victim} killed" for victim in victims)])
        return self._settle()

    def _cause(self, trouble: str, remedies: ExitStack) -> None:
        if trouble == "cut":
            self._proxy.cut()
        elif trouble.startswith("swallow"):
            self._proxy.mute(requests=trouble.endswith("requests"))
            remedies.callback(self._proxy.cut)
        elif trouble == "subscriber away":
            self._subscribe(False)
            remedies.callback(self._subscribe, True)
        elif trouble == "broker saves":
            subprocess.run(["kill", "-USR1", str(self._broker.process.pid)], check=True)
        elif trouble == "broker restarts":
            self._broker.stop()
            self._start("broker")
        else:
            filler = self._disks[trouble.partition("'")[0]] / "filler"
            with suppress(OSError), filler.open("wb", buffering=0) as file:
                while os.path.ismount(filler.parent):
                    file.write(bytes(1 << 20))
            remedies.callback(filler.unlink)

    def _settle(self) -> Outcome:
        """The device goes on in a quiet room, until the last alert has reached everybody or nothing moves."""
        self._kill("device")
        self._sound = write_wav(self._folder / "quiet.wav", room_noise(5))
        self._start("device")
        outcome = self._outcome
        awaited = {payload["id"] for payload in outcome.raised if "phase" not in payload}
        last_raised = outcome.raised[-1]["id"], outcome.raised[-1].get("phase")

        def has_all_arrived() -> bool:
            outcome.posted_ids = [
                post.body["roomseer"]["alert"]["id"]
                for post in list(self._hook.posts)
                if post.body["roomseer"]["kind"] == "alert"
            ]
            arrived = {(payload["id"], payload.get("phase")) for payload in outcome.received}
            is_received = {last_raised, *((alert_id, None) for alert_id in awaited)} <= arrived
            return is_received and awaited <= set(outcome.posted_ids)

        with suppress(AssertionError):  # the figures will say what is missing
            wait_until(has_all_arrived, PATIENCE_S, self._receive)
        self._pass_time(0.5)  # for the end of an event that the kill left open
        self._processes["dashboard"].terminate()
        self._processes["dashboard"].wait()
        with open_history(self._site) as history:
            outcome.recorded_ids = [alert_id for (alert_id,) in history.execute("SELECT id FROM alerts")]
        return outcome

    def _start(self, *parts: str) -> None:
        if "broker" in parts:
            self._broker.start()
            self._processes["broker"] = self._broker.process
            if self._home_assistant:  # by itself it would wait ever longer, and hear little
                self._home_assistant.close()
            self._home_assistant = Connection(
                self._site.account_address(HOME_ASSISTANT), [ALERTS], is_quiet=True
            )
        if "dashboard" in parts:
            environment = os.environ | {"ROOMSEER_WEBHOOK": self._hook.url, "no_proxy": "127.0.0.1"}
            arguments = ["dashboard", "--site", self._site.folder, "--port", "0"]
            self._spawn("dashboard", arguments, stdout=subprocess.PIPE, env=environment)
        if "device" in parts:
            arguments = [
                *("run", self._sound, "--loop", "--config", self._site.device_config_path("d"), "--publish"),
                *("--bundle", STARTER_PATH, "--state-dir", self._disks["device"], "--jsonl"),
                *("--broker", self._proxy.url.replace("mqtt:", "mqtts:")),
            ]
            with self._printed.open("w") as printed:
                self._spawn("device", arguments, stdout=printed)

    def _spawn(self, part: str, arguments: list, **options: object) -> None:
        with (self._folder / f"{part}.log").open("a") as log:
            self._processes[part] = subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=log, **options)

    def _kill(self, *parts: str) -> None:
        for part in parts:
            if process := self._processes.pop(part, None):
                with process:
                    process.kill()
            if process and part == "device":
                lines = map(json.loads, self._printed.read_text().split("\n")[:-1])
                kept = (line for line in lines if line["topic"].split("/")[3] in ("events", "alerts"))
                self._outcome.raised += [line["payload"] for line in kept]

    def _subscribe(self, is_wanted: bool) -> Connection | None:
        if self._subscriber:
            self._subscriber.close()
        address, filters = self._site.consumer_address(), [ALERTS, EVENTS]
        self._subscriber = (
            Connection(address, filters, "pager", is_quiet=True, is_persistent=True) if is_wanted else None
        )
        return self._subscriber

    def _receive(self) -> None:
        heard = (each for each in self._home_assistant.poll() if isinstance(each, Received))
        self._outcome.heard += [json.loads(each.payload) for each in heard]
        while self._subscriber and (events := self._subscriber.poll(0.01)):
            for message in events:
                if isinstance(message, Received):
                    self._outcome.received.append(json.loads(message.payload))
                    message.acknowledge()

    def _pass_time(self, duration_s: float) -> None:
        end_s = time.monotonic() + duration_s
        wait_until(lambda: time.monotonic() > end_s, PATIENCE_S, self._receive)

    def _await_an_alert(self) -> None:
        def count() -> int:
            for part in ("device", "dashboard"):
                log = self._folder / f"{part}.log"
                assert self._processes[part].poll() is None, log.read_text()[-2000:]
            return self._printed.read_text().count('/alerts"')

        before = count()
        wait_until(lambda: count() > before, PATIENCE_S, self._receive)
        self._pass_time(self._rng.uniform(0, 0.2))
