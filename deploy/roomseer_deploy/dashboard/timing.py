"""How long the dashboard waits, and how long it remembers."""

from dataclasses import dataclass

from roomseer_deploy.history.days import DAY_S


@dataclass(frozen=True)
class Timing:
    """The dashboard's retention periods, intervals and timeouts."""

    keep_days: int = 62
    keep_months: int | None = 13
    """Hourly totals; None lets them expire with the rest."""
    keep_verdicts_days: int = 365
    """They are tiny, and may wait long for `roomseer collect`."""
    keep_notices_days: int = 3
    step_s: float = 5.0
    """The history's resolution, which also bounds its size however fast a state flickers."""
    tally_s: float = 600.0
    """How often usage is summed up."""
    patience_s: float = 120.0
    """Before anybody is told that a device has gone, or is back. A reboot takes less."""
    first_retry_s: float = 2.0
    max_retry_s: float = 300.0
    reread_routes_s: float = 60.0

    @property
    def keep_notices_s(self) -> float:
        return min(self.keep_days, self.keep_notices_days) * DAY_S
