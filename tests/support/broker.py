"""A real Mosquitto on loopback, read with mosquitto_sub."""

import json
import os
import shutil
import socket
import subprocess
import time

MOSQUITTO = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, timeout_s=15):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.02)


class Mosquitto:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._processes = []

    def start(self, acl=None):
        # Run as root, Mosquitto would become a user who cannot read the test's folder.
        lines = [f"listener {self.port} 127.0.0.1", "allow_anonymous true", "user root"]
        if acl:
            (self.folder / "acl").write_text(acl)
            lines.append(f"acl_file {self.folder / 'acl'}")
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self._spawn(MOSQUITTO, "-c", self.folder / "mosquitto.conf", stdout=subprocess.DEVNULL)
        wait_until(self._is_listening)

    def subscribe(self):
        """Returns a function that gives the (topic, payload) pairs received so far."""
        log = self.folder / f"received-{len(self._processes)}.txt"
        topics = ["-t", "roomseer/#", "-t", "$SYS/broker/version"]
        with log.open("w") as out:
            self._spawn(
                "mosquitto_sub", "-h", "127.0.0.1", "-p", self.port, "-q", 1, "-v", *topics, stdout=out
            )
        wait_until(log.read_text)  # the broker's retained version shows that the subscription stands

        def received():
            pairs = [line.split(" ", 1) for line in log.read_text().split("\n")[:-1] if line[0] != "$"]
            return [(topic, json.loads(text) if text[0] == "{" else text) for topic, text in pairs]

        return received

    def stop(self):
        while self._processes:
            process = self._processes.pop()
            process.kill()
            process.wait()

    def _spawn(self, *command, stdout):
        self._processes.append(subprocess.Popen(map(str, command), stdout=stdout, stderr=subprocess.DEVNULL))

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
