"""A real runtime in a thread, with stand-in sensors."""

import threading
from contextlib import contextmanager
from dataclasses import replace

from roomseer_edge.config.device import Config
from roomseer_edge.device import runtime
from support.waiting import wait_until

TASKS = ["sounds", "presence", "events"]


class Device:
    def __init__(self, prefix):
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
def in_thread(serve, prefix="roomseer/s/d/"):
    """Runs `serve(stop, show)`. Gives the device once it has reported its health, and sees that it lives."""
    device, stop = Device(prefix), threading.Event()
    thread = threading.Thread(target=serve, args=[stop, lambda *message: device.sent.append(message)])
    thread.start()
    try:
        device.wait_for("health")
        yield device
        assert thread.is_alive()
    finally:
        stop.set()
        thread.join()


def running(bundle, source, **settings):
    config = Config(site="s", device="d", **settings)
    job = runtime.Job(config, bundle, TASKS, source, config.broker_address())
    return in_thread(lambda stop, show: runtime.run(replace(job, stop=stop), show))


def command(mosquitto, name, payload, retain=False):
    mosquitto.publish(f"roomseer/s/d/set/{name}", payload, retain)
