"""Messages that are too large, and too many."""

import json
import resource
import subprocess
import sys
from contextlib import closing, contextmanager

import psutil
import pytest

from roomseer_deploy.fleet.board import REPORT_RATE, StatusBoard
from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.core.messages import Command, Message
from roomseer_edge.mqtt.command_queue import COMMAND_RATE, COSTLY_COMMAND_RATE, CommandQueue
from roomseer_edge.mqtt.connection import Connection, Received
from roomseer_edge.mqtt.limits import MAX_WAITING_BYTES, MAX_WAITING_MESSAGES
from roomseer_edge.mqtt.outbox import Outbox
from roomseer_edge.mqtt.publisher import MAX_UNANSWERED_REPLIES, Publisher
from support.command import COMMAND
from support.device import Device
from support.media import mixed, room_noise, smoke_alarm, write_wav
from support.waiting import wait_until

PREFIX = "roomseer/s/d/"
HEADROOM_BYTES = 40_000_000


def flood(mosquitto, topic, payloads):
    address = ["-h", "127.0.0.1", "-p", str(mosquitto.port)]
    subprocess.run(
        ["mosquitto_pub", *address, "-t", PREFIX + topic, "-l"],
        input="\n".join(payloads),
        text=True,
        check=True,
    )


class Printed(Device):
    """What a command prints with --jsonl."""

    def __init__(self, log):
        self._prefix, self._log = PREFIX, log

    @property
    def sent(self):
        lines = map(json.loads, self._log.read_text().split("\n")[:-1])
        return [(line["topic"], line["payload"]) for line in lines]


@contextmanager
def capped(log, *arguments):
    """Once it has printed a state, it may take only a little more memory."""
    with (
        log.open("w") as out,
        subprocess.Popen([*COMMAND, *map(str, arguments), "--jsonl"], stdout=out) as process,
    ):
        try:
            printed = Printed(log)
            printed.wait_for("state", lambda state: state["sound"])
            cap_bytes = psutil.Process(process.pid).memory_info().data + HEADROOM_BYTES
            resource.prlimit(process.pid, resource.RLIMIT_DATA, (cap_bytes, cap_bytes))
            yield printed
            assert process.poll() is None
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="prlimit is Linux's")
def test_under_a_memory_cap_a_device_and_its_watcher_outlast_huge_messages_and_floods(mosquitto, tmp_path):
    mosquitto.start(settings=["max_packet_size 200000000", "max_queued_messages 0"])
    alarm = write_wav(tmp_path / "alarm.wav", mixed(room_noise(5), (1.2, smoke_alarm(1.5))))
    config = tmp_path / "device.toml"
    settings = f'site = "s"\ndevice = "d"\nbroker = "{mosquitto.url}"\ntasks = ["sounds", "events"]\n'
    config.write_text(
        settings + '[[rules]]\nname = "alarm"\ncooldown_s = 0'
    )  # the watcher may miss the first
    run = ["run", alarm, "--config", config, "--bundle", STARTER_PATH, "--publish", "--realtime", "--loop"]
    with (
        capped(tmp_path / "run.jsonl", *run) as device,
        capped(tmp_path / "watch.jsonl", "watch", "--broker", mosquitto.url) as watcher,
    ):
        for topic in ("set/pause", "alerts"):
            mosquitto.publish(PREFIX + topic, bytes(2 * HEADROOM_BYTES), retain=True)
        assert "Send ON, OFF" in device.wait_for("reply/pause")["error"]
        flood(mosquitto, "set/keyboard", ["x" * 1_000_000] * 80)
        flood(mosquitto, "set/test-alert", ["{}"] * 5000)
        watcher.wait_for("health", lambda health: "too fast" in str(health["problems"]))
        watcher.wait_for("alerts", rule="alarm")
        flood(mosquitto, "set/pause", ["OFF"] * 1000 + ["ON"])
        elapsed_s = watcher.wait_for("state", paused=True)["t"]
    allowed = COSTLY_COMMAND_RATE.burst + COSTLY_COMMAND_RATE.per_s * (elapsed_s + 10)
    assert (
        COSTLY_COMMAND_RATE.burst <= sum(alert["rule"] == "test" for alert in device.on("alerts")) <= allowed
    )
    assert len(device.on("reply/pause")) <= allowed
    assert device.on("availability") == watcher.on("availability") == ["online"]


@pytest.mark.parametrize(("size_bytes", "limit"), [(9, MAX_WAITING_MESSAGES), (MAX_WAITING_BYTES // 10, 10)])
def test_what_a_slow_reader_has_no_room_for_waits_at_the_broker(mosquitto, size_bytes, limit):
    mosquitto.start(settings=["max_queued_messages 0"])
    payloads, batches = [str(number).zfill(size_bytes) for number in range(3 * limit)], []
    with closing(Connection(BrokerAddress.parse(mosquitto.url), [PREFIX + "state"])) as connection:
        connection.wait_for_first_attempt()
        flood(mosquitto, "state", payloads)
        waiting = connection._dialler.events
        while sum(map(len, batches)) < len(payloads):
            wait_until(
                lambda: not waiting.has_room or waiting.qsize() + sum(map(len, batches)) == len(payloads)
            )
            batches.append(
                [each.payload.decode() for each in connection.poll() if isinstance(each, Received)]
            )
    assert [payload for batch in batches for payload in batch] == payloads
    assert max(map(len, batches)) <= limit + 1


def test_replies_do_not_pile_up_ahead_of_an_alert(mosquitto, tmp_path):
    mosquitto.start()
    received = mosquitto.subscribe()
    with closing(Publisher(BrokerAddress.parse(mosquitto.url), PREFIX, Outbox(tmp_path))) as publisher:
        for topic in ["reply/mute"] * 3 * MAX_UNANSWERED_REPLIES + ["alerts"]:
            publisher.send(Message(topic, {"id": "1"}))
    wait_until(lambda: PREFIX + "alerts" in dict(received()))
    assert len(received()) == MAX_UNANSWERED_REPLIES + 1


def test_a_flood_of_commands_is_thinned_and_reported_and_never_costs_the_last_pause():
    commands, on = CommandQueue(), Command("pause", b"ON")
    stale, cleared = Command("pause", b"OFF", is_replay=True), Command("pause", b"")
    for command in [Command("keyboard"), Command("pause", b"OFF")] * 1000 + [on, cleared, stale]:
        commands.add(command, 0)
    assert len(commands.take(0)) == COMMAND_RATE.burst + COSTLY_COMMAND_RATE.burst
    assert [commands.take(now_s) for now_s in (0.5, 1, 2, 3)] == [[], [on], [stale], []]
    assert "too fast" in commands.fault(3)
    assert commands.fault(100) is None


def test_a_device_that_floods_a_reader_costs_no_other_device_and_no_alert():
    board = StatusBoard()

    def is_taken(topic, number, now_s=0):
        return bool(board.take(f"roomseer/s/{topic}", b'{"id": "%d"}' % number, False, now_s))

    taken = sum(is_taken("a/events/knock", number) for number in range(REPORT_RATE.burst + 100))
    assert (taken, board.malformed) == (REPORT_RATE.burst + 1, 99)  # the first makes the device known
    assert (
        is_taken("b/events/knock", 1) and is_taken("a/alerts", 1) and is_taken("a/events/knock", -1, now_s=1)
    )
