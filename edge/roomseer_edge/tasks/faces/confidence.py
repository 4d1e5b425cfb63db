"""How far a track is trusted: when it is first reported, and how long it lasts without its face."""

import math

from roomseer_edge.vision.detections import log_odds

CONFIRM_AFTER_S, CONFIRM_WITHIN_S = 0.09, 0.65
MIN_COAST_S, COAST_S = 0.35, 1.5
"""How long a head may be neither seen nor followed. It gets as long as it had been known for."""
FOLLOW_S = 10.0
"""How long a head may go without a sure sighting of its face. The box may have slid onto something else."""
CHECK_EVERY_S = 0.59
"""How long the flow may carry a face that was surely seen, before the detector looks again."""
FIRST_RETRY_S, LONGEST_RETRY_S = 0.19, 0.59
"""A look that fails costs the most, so the longer a head is turned away, the less often it is looked at."""

_SURE_SCORE = 0.5
_CONFIRMING_EVIDENCE = 3.0
"""In summed log-odds. What is merely like a face hovers about zero, however often it is seen."""
_FOLLOW_S_PER_SURE_S = 10.0
"""A chance likeness is seldom sure, and so is soon dropped."""


class Confidence:
    """The evidence that a tracklet is a face. It decides when to look again, to report it and to drop it."""

    def __init__(self, time_s: float) -> None:
        self._first_s = self._previous_s = self._now_s = self._seen_s = self._held_s = time_s
        self._looked_s = self._sighted_s = time_s
        self._first_sure_s, self._last_sure_s = math.inf, -math.inf
        self._sure_total_s = self._evidence = 0.0
        self.was_seen = True
        """In the frame before."""
        self.is_convincing = False
        """Whether it has ever been sure enough to report. One sure sighting can be luck."""

    def advance(self, time_s: float, is_followed: bool, is_unchanged: bool = False) -> None:
        """`is_unchanged` says that the flow has found what was in the box, and that it looks as it did."""
        self.was_seen = self.is_seen
        self._previous_s, self._now_s = self._now_s, time_s
        if is_followed:
            self._held_s = time_s
        if not self.was_seen:
            patience_s = (time_s - self._seen_s) / 2 if is_followed else 0.0
            wait_s = min(max(patience_s, FIRST_RETRY_S), LONGEST_RETRY_S)
        elif is_unchanged and self.is_convincing:
            wait_s = CHECK_EVERY_S if self._last_sure_s == self._sighted_s else FIRST_RETRY_S
        else:
            wait_s = 0.0
        if time_s - self._looked_s >= wait_s:
            self._looked_s = time_s
        elif self.was_seen:
            self._seen_s = self._held_s = time_s

    def hold(self) -> None:
        """Its head is in this frame after all."""
        self._held_s = self._now_s

    def sight(self, score: float) -> None:
        in_sight_s = self._now_s - (self._sighted_s if self.was_seen else self._previous_s)
        self._sighted_s = self._seen_s = self._held_s = self._now_s
        self._evidence += log_odds(score)
        if score >= _SURE_SCORE:
            self._first_sure_s, self._last_sure_s = min(self._first_sure_s, self._now_s), self._now_s
            self._sure_total_s += in_sight_s
        sure_for_s = self._last_sure_s - self._first_sure_s
        self.is_convincing |= sure_for_s >= CONFIRM_AFTER_S and self._evidence >= _CONFIRMING_EVIDENCE

    @property
    def is_seen(self) -> bool:
        """Detected in this frame, or a moment ago and unchanged since."""
        return self._seen_s == self._now_s

    @property
    def is_held(self) -> bool:
        """Seen or followed in this frame."""
        return self._held_s == self._now_s

    @property
    def is_worth_a_look(self) -> bool:
        return self._looked_s == self._now_s

    @property
    def is_promising(self) -> bool:
        """Whether a face that is not yet confirmed is worth another look."""
        is_early = self._now_s - self._first_s <= CONFIRM_WITHIN_S
        return self.is_seen and (self.is_convincing or (is_early and self._evidence > -_CONFIRMING_EVIDENCE))

    @property
    def has_lapsed(self) -> bool:
        coast_s = min(max(self._seen_s - self._first_s, MIN_COAST_S), COAST_S)
        follow_s = min(_FOLLOW_S_PER_SURE_S * self._sure_total_s, FOLLOW_S)
        return self._now_s - self._held_s > coast_s or self._now_s - self._last_sure_s > follow_s
