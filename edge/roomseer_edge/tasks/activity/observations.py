"""What the activity layer observes, once a second."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from roomseer_edge.audio.classes import AMBIENT, PHONE_RING, SILENCE, SPEECH, TYPING
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array, median
from roomseer_edge.core.readings import TICKS_PER_S, Moment
from roomseer_edge.tasks.parts import Sampler
from roomseer_edge.tasks.presence.classifier import LABELS, presence_features

FEATURES = "activity-1"
INPUTS = {"sounds": [SPEECH, PHONE_RING, TYPING, AMBIENT, SILENCE], "presence": list(LABELS)}
Layering = Literal["distributional", "max-belief", "single-layer"]
"""The lower classes' scores; only the winners, as one symbol; or, as a baseline, their raw features."""
SYMBOLS = 5 * len(LABELS) * 2
_TURN_DELAY_S = 1e-4
"""A voice whose delay between the microphones changes this much has moved, or is another's."""


class ActivityObserver:
    """Sums up each second of the lower tasks' readings in one observation."""

    def __init__(self, layering: Layering) -> None:
        self._layering = layering
        self._second: list[Moment] = []
        self._voice_delay_s: float | None = None

    def push(self, moment: Moment) -> Array | None:
        """An observation when a second is complete. The moment must have both sound and presence."""
        self._second.append(moment)
        if len(self._second) < TICKS_PER_S:
            return None
        moments, self._second = self._second, []
        if self._layering == "single-layer":
            return np.asarray(np.mean([_raw_features(moment) for moment in moments], axis=0), np.float32)
        sounds, presence = (
            np.mean([scores(moment) for moment in moments], axis=0) for scores in (_sounds, _presence)
        )
        turned = self._voice_turned(moments)
        if self._layering == "max-belief":
            winners = (sounds.argmax(), presence.argmax(), int(turned))
            return np.array(np.ravel_multi_index(winners, (len(sounds), len(presence), 2)), np.int64)
        return np.array([*sounds, *presence, turned], np.float32)

    def _voice_turned(self, moments: Sequence[Moment]) -> bool:
        voiced = [moment for moment in moments if moment.heard and moment.heard.scores[SPEECH] > 0.5]
        delays_s = [moment.delay_s for moment in voiced if moment.delay_s is not None]
        if len(delays_s) < TICKS_PER_S / 2:
            return False
        before_s, self._voice_delay_s = self._voice_delay_s, float(median(np.array(delays_s)))
        return before_s is not None and abs(self._voice_delay_s - before_s) > _TURN_DELAY_S


def sampler(bundle: Bundle) -> Sampler | None:
    """None for `max-belief`, which observes symbols: they have no mean."""
    layering = bundle.task("activity").settings["model"]
    if layering == "max-belief":
        return None
    observer = ActivityObserver(layering)

    def sample(moment: Moment) -> tuple[Array, dict[str, float]] | None:
        second = observer.push(moment) if moment.heard and moment.presence else None
        return None if second is None else (second, {})

    return sample


def _sounds(moment: Moment) -> list[float]:
    """Speech, ringing, typing, quiet and anything else. A real keyboard's word beats the sound of one."""
    assert moment.heard
    scores = moment.heard.scores
    speech, ringing, quiet = scores[SPEECH], scores[PHONE_RING], scores[AMBIENT] + scores[SILENCE]
    typing = scores[TYPING]
    if moment.keyboard is not None:
        heard_typing, typing = typing, (1 - speech - ringing) * moment.keyboard
        quiet = 0.0 if moment.keyboard else quiet + heard_typing
    return [speech, ringing, typing, quiet, 1 - speech - ringing - typing - quiet]


def _presence(moment: Moment) -> list[float]:
    assert moment.presence
    return [moment.presence.scores[label] for label in LABELS]


def _raw_features(moment: Moment) -> Array:
    assert moment.heard and moment.presence
    return np.concatenate([moment.heard.features / 10, presence_features(moment.presence.occupants)])
