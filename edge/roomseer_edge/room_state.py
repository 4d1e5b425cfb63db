"""Moments -> the `state` payload, and when to send it."""

from collections import Counter, deque
from collections.abc import Collection, Sequence

from roomseer_edge.messages import Payload
from roomseer_edge.senses import Moment
from roomseer_edge.sounds.classes import AMBIENT, SILENCE
from roomseer_edge.sounds.direction import azimuth_deg
from roomseer_edge.watcher import Seen

MIN_INTERVAL_S = 0.5
HEARTBEAT_S = 30.0
SOUND_TICKS = 4
"""The class of sound is the best over this many ticks, so that it does not flicker between words."""


class RoomState:
    def __init__(self, expression_labels: Sequence[str], microphone_spacing_m: float | None = None) -> None:
        self._spacing_m = microphone_spacing_m
        self._expression_labels = expression_labels
        self._sound_scores: deque[dict[str, float]] = deque(maxlen=SOUND_TICKS)
        self._sent: Payload | None = None
        self._sent_s = -float("inf")

    def update(
        self, moment: Moment, activity: str | None = None, speakers: Collection[int] | None = None
    ) -> Payload | None:
        """The state, if it is due. `speakers` are track ids."""
        seen = moment.seen or Seen(moment.time_s)
        sound = self._sound(moment)
        state = {
            "occupied": seen.presence.people > 0 if seen.presence else None,
            "people": seen.presence.people if seen.presence else None,
            "faces": None if seen.tracks is None else len(seen.tracks),
            "sound": sound,
            "direction_deg": None if sound in (None, AMBIENT, SILENCE) else self._direction_deg(moment),
            "activity": activity,
            "speaking": None if speakers is None else len(speakers),
            "speakers_x": None if speakers is None else _positions(seen, speakers),
            "expressions": self._expressions(seen),
        }
        wait_s = HEARTBEAT_S if state == self._sent else MIN_INTERVAL_S
        if moment.time_s - self._sent_s < wait_s - 1e-6:
            return None
        self._sent, self._sent_s = state, moment.time_s
        return state

    def _sound(self, moment: Moment) -> str | None:
        if moment.heard is None:
            self._sound_scores.clear()
            return None
        self._sound_scores.append(moment.heard.scores)
        return max(moment.heard.scores, key=lambda label: sum(scores[label] for scores in self._sound_scores))

    def _direction_deg(self, moment: Moment) -> int | None:
        if moment.delay_s is None or self._spacing_m is None:
            return None
        return 5 * round(azimuth_deg(moment.delay_s, self._spacing_m) / 5)

    def _expressions(self, seen: Seen) -> dict[str, int] | None:
        if seen.expressions is None:
            return None
        counts = Counter(seen.expressions.values())
        return {label: counts[label] for label in self._expression_labels}


def _positions(seen: Seen, track_ids: Collection[int]) -> list[float]:
    """Across the picture from 0 to 1. Coarse, so that a swaying head is no change of state."""
    boxes = [track.box_xywh for track in seen.tracks or [] if track.id in track_ids]
    return sorted(
        min(max(round(float(x + width / 2) / seen.width_px, 1), 0.0), 1.0) for x, _, width, _ in boxes
    )
