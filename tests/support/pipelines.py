"""The pure core, fed with generated chunks."""

from types import SimpleNamespace

import numpy as np

from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Frame, Sound
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_trainer.compose.camera import film
from support.media import RATE, drawn_room

TASKS = ["sounds", "presence", "events"]


def messages(bundle, chunks, tasks=TASKS, observers=(), **settings):
    chunks = sorted(chunks, key=lambda chunk: chunk.time_s)
    kinds = {type(chunk) for chunk in chunks}
    source = SimpleNamespace(has_video=Frame in kinds, has_sound=Sound in kinds)
    pipeline = Pipeline(bundle, tasks, source, "s", Config(**settings), observers)
    return [message for chunk in chunks for message in pipeline.push(chunk)] + pipeline.finish()


def on(topic, sent):
    return [message.payload for message in sent if message.topic == topic]


def history(field, sent):
    """The values that a field of `state` went through."""
    values = [state[field] for state in on("state", sent)]
    return [value for index, value in enumerate(values) if not index or value != values[index - 1]]


def blocks(samples):
    return [Sound(start / RATE, samples[start : start + 1600]) for start in range(0, len(samples), 1600)]


def filmed(visits, duration_s, edit=lambda image, time_s: image, room=None):
    frames = film(drawn_room() if room is None else room, visits, duration_s, np.random.default_rng(0))
    return (Frame(frame.time_s, edit(frame.image, frame.time_s)) for frame in frames)
