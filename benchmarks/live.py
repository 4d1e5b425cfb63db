"""Sound or frames through the whole pipeline, a tenth of a second at a time as from live sensors."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Frame, Sound, Source
from roomseer_edge.core.messages import EVENTS, STATE, Payload
from roomseer_edge.core.readings import TICKS_PER_S, Moment
from roomseer_edge.pipeline.pipeline import Pipeline

BLOCK_SAMPLES = SAMPLE_RATE_HZ // TICKS_PER_S


@dataclass(frozen=True)
class Played:
    """What a device made of a recording."""

    moments: list[Moment]
    sent: list[tuple[float, str, Payload]]
    """Each message's topic and payload, after the time in the recording at which it went out."""
    cpu_s: float
    """Of the pipeline alone."""

    def starts_s(self, event: str) -> list[float]:
        topic = f"{EVENTS}/{event}"
        return [at_s for at_s, each, payload in self.sent if each == topic and payload["phase"] == "start"]

    def states(self, field: str, as_stamped: bool = False) -> Array:
        """At each tick, a field of the latest `state`: by when that went out, or else by its `t`."""
        known = np.full(len(self.moments), None)
        for at_s, topic, payload in self.sent:
            if topic == STATE:
                known[round((payload["t"] if as_stamped else at_s) * TICKS_PER_S) :] = payload[field]
        return known


def hear(bundle: Bundle, samples: Array) -> Played:
    def blocks() -> Iterator[Sound]:
        for start in range(0, len(samples), BLOCK_SAMPLES):
            yield Sound(start / SAMPLE_RATE_HZ, np.float32(samples[start : start + BLOCK_SAMPLES]))

    return _play(bundle, {"sounds", "events"}, SimpleNamespace(has_video=False, has_sound=True), blocks())


def watch(bundle: Bundle, frames: Iterable[Frame]) -> Played:
    source = SimpleNamespace(has_video=True, has_sound=False)
    return _play(bundle, {"faces", "presence", "events"}, source, frames)


def _play(bundle: Bundle, tasks: set[str], source: Source, chunks: Iterable[Frame | Sound]) -> Played:
    pipeline = Pipeline(bundle, tasks & bundle.manifest.tasks.keys(), source, "live", Config())
    outputs, cpu_s = [], 0.0
    for chunk in chunks:
        started_s = time.process_time()
        output = pipeline.push(chunk)
        cpu_s += time.process_time() - started_s
        outputs.append((pipeline.time_s, replace(output, frame=None)))
    outputs.append((pipeline.time_s, pipeline.finish()))
    return Played(
        [moment for _, output in outputs for moment, _ in output.ticks],
        [(at_s, message.topic, message.payload) for at_s, output in outputs for message in output.messages],
        cpu_s,
    )
