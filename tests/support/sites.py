"""A site made in-process on free ports, and a real Mosquitto on the configuration that it generates."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

from roomseer_deploy.site.creation import init_site
from roomseer_deploy.site.devices import add_devices
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.rooms import Room
from support.broker import MOSQUITTO, free_port, wait_until
from support.needs import need


def make_site(folder, devices=(), name="hq", **cells):
    """`cells` are columns of the list of rooms, such as wifi_ssid or source, for every device."""
    port, account_port = free_port(), free_port()
    while account_port == port:
        account_port = free_port()
    url = f"mqtts://127.0.0.1:{port}"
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
