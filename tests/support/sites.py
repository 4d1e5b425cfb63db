"""A site made in-process on free ports, and a real Mosquitto on the configuration that it generates."""

import io
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout
from unittest import mock

import pytest

from roomseer_cli.main import main
from roomseer_deploy.site.creation import init_site
from roomseer_deploy.site.devices import add_devices
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.rooms import Room
from roomseer_edge.mqtt.connection import Answer, Connection, Outcome, Received
from support.broker import MOSQUITTO, free_port, wait_until
from support.needs import need


def make_site(folder, devices=(), name="hq", **cells):
    """`cells` are columns of the list of rooms, such as wifi_ssid or source, for every device."""
    port, account_port = free_port(), free_port()
    while account_port == port:
        account_port = free_port()
    url = f"mqtts://127.0.0.1:{port}"
    with mock.patch("os.fsync"):  # which would be most of the time taken
        site = init_site(folder, url, name=name, account_port=account_port, time_zone="Europe/Berlin")
        add_devices(site, [Room(device, device, cells) for device in devices])
    return site


class SiteBroker:
    def __init__(self, site, launcher=()):
        """`launcher` goes before the command."""
        need(MOSQUITTO and shutil.which("mosquitto_sub"), "Mosquitto and its clients are not installed")
        self._folder = site.folder
        self._command = [*launcher, MOSQUITTO, "-c", site.broker_folder / "mosquitto.conf"]
        self.log = site.broker_folder / "data" / "log.txt"
        self.process = None

    def start(self):
        settings = Site.open(self._folder).settings
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, cwd="/")
        wait_until(lambda: self._is_listening(settings.account_port))  # the last listener

    def stop(self):
        """In good order, so that it saves what it holds."""
        if self.process:
            self.process.terminate()
            self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def _is_listening(self, port):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running_broker(site, launcher=()):
    broker = SiteBroker(site, launcher)
    try:
        broker.start()
        yield broker
    finally:
        broker.stop()


def site_command(folder, *arguments, status=0):
    """`roomseer site ...` in this process. Returns all that it printed."""
    output = io.StringIO()
    command = ["roomseer", "site", *map(str, arguments), "--site", str(folder)]
    with (
        mock.patch.object(sys, "argv", command),
        mock.patch("logging.basicConfig"),
        redirect_stdout(output),
        redirect_stderr(output),
        pytest.raises(SystemExit) as end,
    ):
        main()
    code = end.value.code or 0
    text = output.getvalue() + (code if isinstance(code, str) else "")
    assert (1 if isinstance(code, str) else code) == status, text
    return text


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Client:
    def __init__(self, connection):
        self.connection = connection
        self._topics, self._outcomes = [], {}

    def may_write(self, topic, payload="1", retain=False):
        ticket = self.connection.publish(topic, payload, retain)
        self._wait(lambda: ticket in self._outcomes)
        assert self._outcomes[ticket] in (Outcome.TAKEN, Outcome.REFUSED)
        return self._outcomes[ticket] is Outcome.TAKEN

    def topics_before(self, last_topic):
        self._wait(lambda: last_topic in self._topics)
        return self._topics[: self._topics.index(last_topic)]

    def _wait(self, condition):
        deadline_s = time.monotonic() + 15
        while not condition():
            assert time.monotonic() < deadline_s, "timed out"
            happenings = self.connection.poll(0.1)
            self._topics += [one.topic for one in happenings if isinstance(one, Received)]
            self._outcomes |= {one.ticket: one.outcome for one in happenings if isinstance(one, Answer)}


@contextmanager
def logged_in(address, filters=(), client_id=None):
    with closing(Connection(address, filters, client_id, is_quiet=True)) as connection:
        connection.wait_for_first_attempt()
        assert connection.is_up, connection.fault
        yield Client(connection)
