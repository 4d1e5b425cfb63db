"""The pure core, fed with generated chunks."""

from types import SimpleNamespace

import numpy as np

from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Frame, Sound
from roomseer_edge.device.feeds import Feeds
from roomseer_edge.device.status import Status
from roomseer_edge.device.throttle import Throttle
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_trainer.compose.camera import film
from support.media import RATE, drawn_room

TASKS = ["sounds", "presence", "events"]


class Rig:
    """A pipeline with its feeds and observers, as a device joins them. `sent` gathers the messages."""

    def __init__(self, bundle, tasks, kinds=(), observers=(), **settings):
        source = SimpleNamespace(has_video=Frame in kinds, has_sound=Sound in kinds)
        self.pipeline = Pipeline(bundle, tasks, source, "s", Config(**settings))
        self.feeds = Feeds(self.pipeline, Config(**settings))
        self.sent, self._observers = [], observers

    @property
    def status(self):
        return Status(self.pipeline, Throttle(), None, None, [])

    def push(self, *chunks):
        for chunk in chunks:
            self.feeds.serve(chunk)
            self.take(self.pipeline.push(chunk))

    def pause(self, is_paused):
        self.take(self.pipeline.set_paused(is_paused))
        self.feeds.restart()

    def take(self, output):
        output.show_to(self._observers)
        self.sent += output.messages


def messages(bundle, chunks, tasks=TASKS, observers=(), **settings):
    chunks = sorted(chunks, key=lambda chunk: chunk.time_s)
    rig = Rig(bundle, tasks, {type(chunk) for chunk in chunks}, observers, **settings)
    rig.push(*chunks)
    rig.take(rig.pipeline.finish())
    return rig.sent


def on(topic, sent):
    return [message.payload for message in sent if message.topic == topic]


def history(field, sent):
    """The values that a field of `state` went through."""
    values = [state[field] for state in on("state", sent)]
    return [value for index, value in enumerate(values) if not index or value != values[index - 1]]


def blocks(samples, block_s=0.1):
    """By default as a microphone's. Longer ones cost less, and suit tests that are not about delays."""
    size = round(block_s * RATE)
    return [Sound(start / RATE, samples[start : start + size]) for start in range(0, len(samples), size)]


def filmed(visits, duration_s, edit=lambda image, time_s: image, room=None):
    frames = film(drawn_room() if room is None else room, visits, duration_s, np.random.default_rng(0))
    return (Frame(frame.time_s, edit(frame.image, frame.time_s)) for frame in frames)
