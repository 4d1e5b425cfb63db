"""Sound through the whole pipeline, a tenth of a second at a time as from a microphone."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Sound
from roomseer_edge.core.messages import EVENTS, STATE, Payload
from roomseer_edge.core.readings import TICKS_PER_S, Moment
from roomseer_edge.pipeline.pipeline import Pipeline

BLOCK_SAMPLES = SAMPLE_RATE_HZ // TICKS_PER_S


@dataclass(frozen=True)
class Hearing:
    """What a device made of some sound."""

    moments: list[Moment]
    sent: list[tuple[float, str, Payload]]
    """Each message's topic and payload, after the time in the sound at which it went out."""

    def starts_s(self, event: str) -> list[float]:
        topic = f"{EVENTS}/{event}"
        return [at_s for at_s, each, payload in self.sent if each == topic and payload["phase"] == "start"]

    def sounds(self, as_stamped: bool = False) -> Array:
        """At each tick, the `sound` of the latest `state`: by when that went out, or else by its `t`."""
        known = np.full(len(self.moments), None)
        for at_s, topic, payload in self.sent:
            if topic == STATE:
                known[round((payload["t"] if as_stamped else at_s) * TICKS_PER_S) :] = payload["sound"]
        return known


def hear(bundle: Bundle, samples: Array) -> Hearing:
    source = SimpleNamespace(has_video=False, has_sound=True)
    pipeline = Pipeline(bundle, {"sounds", "events"} & bundle.manifest.tasks.keys(), source, "live", Config())
    outputs = []
    for start in range(0, len(samples), BLOCK_SAMPLES):
        sound = Sound(start / SAMPLE_RATE_HZ, np.float32(samples[start : start + BLOCK_SAMPLES]))
        outputs.append((sound.end_s, pipeline.push(sound)))
    outputs.append((pipeline.time_s, pipeline.finish()))
    return Hearing(
        [moment for _, output in outputs for moment, _ in output.ticks],
        [(at_s, message.topic, message.payload) for at_s, output in outputs for message in output.messages],
    )
