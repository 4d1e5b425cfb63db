"""A limit on costly work, which keeps a crowded room as cheap as a quiet one."""

import math


class Budget:
    """So much work for each second of the stream. What is not used can be saved up for a burst.

    Work is counted, in frames or pixels, and never timed. So a recording gives the same result anywhere.
    """

    def __init__(self, per_s: float, saved_s: float) -> None:
        self._per_s, self._saved_s = per_s, saved_s
        self._spent_until_s = -math.inf

    def allows(self, time_s: float) -> bool:
        """Whether anything is left. Work may overdraw it, since its size is known only afterwards."""
        return time_s >= self._spent_until_s

    def spend(self, time_s: float, amount: float = 1.0) -> None:
        self._spent_until_s = max(self._spent_until_s, time_s - self._saved_s) + amount / self._per_s
