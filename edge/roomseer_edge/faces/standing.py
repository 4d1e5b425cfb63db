"""How far a track is trusted: when it is first reported, and how long it lasts without its face."""

import math

from roomseer_edge.faces.boxes import log_odds

CONFIRM_AFTER_S, CONFIRM_WITHIN_S = 0.09, 0.65
MIN_COAST_S, COAST_S = 0.35, 1.5
"""How long a head may be neither seen nor followed. It gets as long as it had been known for."""
FOLLOW_S = 10.0
"""How long a head may go without a sure sighting of its face. The box may have slid onto something else."""
RETRY_EVERY_S = 0.19

_SURE_SCORE = 0.5
_CONFIRMING_EVIDENCE = 3.0
"""In summed log-odds. What is merely like a face hovers about zero, however often it is seen."""
_FOLLOW_S_PER_SURE_S = 10.0
"""A chance likeness is seldom sure, and so is soon dropped."""


class Standing:
    def __init__(self, time_s: float) -> None:
        self._first_s = self._previous_s = self._now_s = self._seen_s = self._held_s = time_s
        self._looked_s = time_s
        self._first_sure_s, self._last_sure_s = math.inf, -math.inf
        self._sure_total_s = self._evidence = 0.0

    def advance(self, time_s: float, is_followed: bool) -> None:
        self._previous_s, self._now_s = self._now_s, time_s
        if self._seen_s == self._previous_s or time_s - self._looked_s >= RETRY_EVERY_S:
            self._looked_s = time_s
        if is_followed:
            self._held_s = time_s

    def sight(self, score: float) -> None:
        self._seen_s = self._held_s = self._now_s
        self._evidence += log_odds(score)
        if score >= _SURE_SCORE:
            self._first_sure_s, self._last_sure_s = min(self._first_sure_s, self._now_s), self._now_s
            self._sure_total_s += self._now_s - self._previous_s

    @property
    def is_seen(self) -> bool:
        return self._seen_s == self._now_s

    @property
    def is_held(self) -> bool:
        """Seen or followed in this frame."""
        return self._held_s == self._now_s

    @property
    def is_worth_a_look(self) -> bool:
        """A look that fails costs the most, so a face that is missing is not sought in every frame."""
        return self._looked_s == self._now_s

    @property
    def is_convincing(self) -> bool:
        """One sure sighting can be luck."""
        sure_for_s = self._last_sure_s - self._first_sure_s
        return sure_for_s >= CONFIRM_AFTER_S and self._evidence >= _CONFIRMING_EVIDENCE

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
