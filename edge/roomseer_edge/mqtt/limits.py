"""How much a client takes from its broker, whatever others publish there."""

import math
from dataclasses import dataclass

MAX_PACKET_BYTES = 2_000_000
"""The rest of a longer one is dropped as it arrives. Each reader has a lower limit, and so refuses it."""
MAX_WAITING_MESSAGES = 500
MAX_WAITING_BYTES = 4_000_000
"""While so much has come and is not yet polled, no more is read, and it waits at the broker."""


@dataclass(frozen=True)
class Rate:
    """A rate limit."""

    per_s: float
    burst: int
    """So many may come at once, after a quiet time."""


class TokenBucket:
    """Enforces a `Rate`: each admitted message takes a token, and tokens come back with time."""

    def __init__(self, rate: Rate) -> None:
        self._rate = rate
        self._left, self._counted_s = 0.0, -math.inf

    def admits(self, now_s: float) -> bool:
        self._left = min(self._left + (now_s - self._counted_s) * self._rate.per_s, self._rate.burst)
        self._counted_s = now_s
        is_admitted = self._left >= 1
        self._left -= is_admitted
        return is_admitted
