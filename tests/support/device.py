"""A real runtime in a thread, with stand-in sensors."""

import subprocess
import threading
from contextlib import contextmanager

from roomseer_edge import runtime
from roomseer_edge.config import Config
from support.broker import wait_until

TASKS = ["sounds", "presence", "events"]


class Device:
    def __init__(self, prefix="roomseer/s/d/"):
        self._prefix = prefix
        self.sent = []

    def on(self, topic):
        return [payload for whole_topic, payload in list(self.sent) if whole_topic == self._prefix + topic]

    def wait_for(self, topic, is_wanted=lambda payload: True, after=0, **fields):
        """The first payload with these fields, leaving out the first `after` on the topic."""

        def found():
            later = self.on(topic)[after:]
            return [payload for payload in later if fields.items() <= payload.items() and is_wanted(payload)]

        wait_until(found, timeout_s=30)
        return found()[0]


@contextmanager
def running(bundle, source, **settings):
    config, device = Config(site="s", device="d", **settings), Device()
    job = runtime.Job(config, bundle, TASKS, source, config.broker_address())
    thread = threading.Thread(target=runtime.run, args=[job, lambda *message: device.sent.append(message)])
    thread.start()
    try:
        device.wait_for("health")
        yield device
        assert thread.is_alive()
    finally:
        job.stop.set()
        thread.join()


def command(mosquitto, name, payload, *options):
    address = ["-h", "127.0.0.1", "-p", str(mosquitto.port), "-q", "1"]
    subprocess.run(
        ["mosquitto_pub", *address, "-t", f"roomseer/s/d/set/{name}", "-m", payload, *options], check=True
    )
