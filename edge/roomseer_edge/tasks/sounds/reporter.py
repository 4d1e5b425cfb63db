"""`state.sound` and `state.direction_deg`"""

from collections import deque

from roomseer_edge.audio.classes import AMBIENT, SILENCE
from roomseer_edge.audio.direction import azimuth_deg
from roomseer_edge.core.messages import Payload
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.parts import Context, Reporter

SOUND_TICKS = 2
"""The class of sound is the best over this many ticks. More would only lag: each covers a second already."""


class SoundsReporter(Reporter):
    """Names the sound of the last second, and where it comes from."""

    def __init__(self, context: Context) -> None:
        self._spacing_m = context.config.microphone_spacing_m
        self._scores: deque[dict[str, float]] = deque(maxlen=SOUND_TICKS)

    def describe(self, moment: Moment) -> Payload:
        if moment.heard is None:
            self._scores.clear()
            self.confidences = {}
            return {}
        self._scores.append(moment.heard.scores)
        by_label = zip(*(scores.values() for scores in self._scores), strict=True)
        totals = dict(zip(moment.heard.scores, map(sum, by_label), strict=True))
        best = max(totals, key=totals.__getitem__)
        self.confidences = {"sound": totals[best] / len(self._scores)}
        if best in (AMBIENT, SILENCE) or moment.delay_s is None or self._spacing_m is None:
            return {"sound": best}
        return {"sound": best, "direction_deg": 5 * round(azimuth_deg(moment.delay_s, self._spacing_m) / 5)}
