"""Moments -> the `state` payload, and when to send it."""

from collections import Counter, deque
from collections.abc import Sequence

from roomseer_edge.messages import Payload
from roomseer_edge.senses import Moment
from roomseer_edge.watcher import Seen

MIN_INTERVAL_S = 0.5
HEARTBEAT_S = 30.0
SOUND_TICKS = 8
"""The class of sound is the best over this many ticks, so that it does not flicker between words."""


class RoomState:
    def __init__(self, expression_labels: Sequence[str]) -> None:
        self._expression_labels = expression_labels
        self._sound_scores: deque[dict[str, float]] = deque(maxlen=SOUND_TICKS)
        self._sent: Payload | None = None
        self._sent_s = -float("inf")

    def update(self, moment: Moment) -> Payload | None:
        """The state, if it is due."""
        seen = moment.seen or Seen(moment.time_s)
        state = {
            "occupied": seen.presence.people > 0 if seen.presence else None,
            "people": seen.presence.people if seen.presence else None,
            "faces": None if seen.tracks is None else len(seen.tracks),
            "sound": self._sound(moment),
            "activity": None,
            "speaking": None,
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

    def _expressions(self, seen: Seen) -> dict[str, int] | None:
        if seen.expressions is None:
            return None
        counts = Counter(seen.expressions.values())
        return {label: counts[label] for label in self._expression_labels}
