"""A site made in-process on free ports, and a real Mosquitto on the configuration that it generates."""

import re
import shutil
import subprocess
import time
from contextlib import closing, contextmanager
from unittest import mock

from roomseer_deploy.site.creation import init_site
from roomseer_deploy.site.devices import add_devices
from roomseer_deploy.site.folder import OPERATOR, Site
from roomseer_deploy.site.rooms import RoomRow
from roomseer_edge.mqtt.connection import Answer, Connection, PublishOutcome, Received
from support.broker import MOSQUITTO
from support.in_process import printed
from support.needs import need
from support.waiting import free_port, wait_for_server


def make_site(folder, devices=(), name="hq", **cells):
    """`cells` are columns of the list of rooms, such as wifi_ssid or source, for every device."""
    url, account_port = f"mqtts://127.0.0.1:{free_port()}", free_port()
    with mock.patch("os.fsync"):  # which would be most of the time taken
        site = init_site(folder, url, name=name, account_port=account_port, time_zone="Europe/Berlin")
        add_devices(site, [RoomRow(device, device, cells) for device in devices])
    return site


def site_on_existing_broker(mosquitto, tmp_path, rows):
    """The broker has accounts for the operator and room a. Returns the site's folder and their file."""
    accounts, folder = tmp_path / "accounts", tmp_path / "site"
    accounts.write_text("admin:admin-secret\nroom@a:a $ecret\n")
    subprocess.run(["mosquitto_passwd", "-U", accounts], check=True)
    mosquitto.start(settings=[f"password_file {accounts}"])
    (tmp_path / "password").write_text("admin-secret\n")
    (tmp_path / "rooms.csv").write_text(f"Room,MQTT user,MQTT password\n{rows}")
    url = mosquitto.url.replace("//", "//admin@")
    site_command(folder, "init", "--existing", "--broker", url, "--password-file", tmp_path / "password")
    site_command(folder, "add", "--csv", tmp_path / "rooms.csv")
    return folder, accounts


def share_operators_account(site, name):
    """As the first release did to a device that had no account on an existing broker."""
    path = site.device_config_path(name)
    path.write_text(re.sub(r"(?m)^broker = .*", f'broker = "{site.settings.broker}"', path.read_text()))
    shutil.copyfile(site.password_file(OPERATOR), path.with_name("broker.password"))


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
        wait_for_server(self.process, settings.account_port, self.log)  # the last listener

    def stop(self):
        """In good order, so that it saves what it holds."""
        if self.process:
            self.process.terminate()
            self.process.wait()

    def restart(self):
        self.stop()
        self.start()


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
    return "".join(printed("site", *arguments, "--site", folder, status=status))


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Client:
    def __init__(self, connection):
        self.connection = connection
        self._topics, self._outcomes = [], {}

    def may_write(self, topic, payload="1", retain=False):
        ticket = self.connection.publish(topic, payload, retain)
        self._wait(lambda: ticket in self._outcomes)
        assert self._outcomes[ticket] in (PublishOutcome.TAKEN, PublishOutcome.REFUSED)
        return self._outcomes[ticket] is PublishOutcome.TAKEN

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
