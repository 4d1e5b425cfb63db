"""`state.sound` and `state.direction_deg`"""

from collections import deque

from roomseer_edge.audio.classes import AMBIENT, SILENCE
from roomseer_edge.audio.direction import azimuth_deg
from roomseer_edge.core.messages import Payload
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.parts import Context, Reporter
from roomseer_edge.tasks.sounds.generations import generations_of, namings

SOUND_TICKS = 2
"""The class of sound is the best over this many ticks. More would only lag: each covers a second already."""


class SoundsReporter(Reporter):
    """Names the sound of the last second, and where it comes from."""

    def __init__(self, context: Context) -> None:
        self._spacing_m = context.config.microphone_spacing_m
        self._generations = generations_of(context.bundle.task("sounds"))
        self._scores: deque[dict[str, float]] = deque(maxlen=SOUND_TICKS)

    def describe(self, moment: Moment) -> Payload:
        if moment.heard is None:
            self._scores.clear()
            self.confidences, self.alternatives = {}, {}
            return {}
        self._scores.append(moment.heard.scores)
        by_label = zip(*(scores.values() for scores in self._scores), strict=True)
        means = {label: sum(own) / len(own) for label, own in zip(moment.heard.scores, by_label, strict=True)}
        names = [
            max(shares.items(), key=lambda item: item[1]) for shares in namings(means, self._generations)
        ]
        (best, confidence), *earlier = names
        self.confidences, self.alternatives = {"sound": confidence}, {"sound": dict(earlier)}
        if best in (AMBIENT, SILENCE) or moment.delay_s is None or self._spacing_m is None:
            return {"sound": best}
        return {"sound": best, "direction_deg": 5 * round(azimuth_deg(moment.delay_s, self._spacing_m) / 5)}
