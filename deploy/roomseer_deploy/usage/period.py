"""The period of a report."""

import calendar
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from roomseer_edge.config.hours import Week
from roomseer_edge.core.errors import InputError

MAX_DAYS = 3660
LAST_MONTH = "last"


@dataclass(frozen=True)
class ReportPeriod:
    """The days that a report covers, and their working hours. Both are in each room's own time zone."""

    first: date
    last: date
    working_hours: Week

    def __post_init__(self) -> None:
        days = f"{self.first} to {self.last}"
        if self.last < self.first:
            raise InputError(days, "ends before it begins", "Swap the two dates")
        if (self.last - self.first).days >= MAX_DAYS or not 2000 <= self.first.year <= self.last.year < 2100:
            raise InputError(days, "is too long, or too far off", "Choose up to ten years of this century")

    def file_stem(self, site_name: str) -> str:
        return f"{site_name}-usage-{self.first}-to-{self.last}"


def read_day(text: str) -> date:
    try:
        return datetime.strptime(text, "%Y-%m-%d").date()
    except ValueError:
        raise InputError(repr(text), "is not a date", "Write year, month and day, as in 2027-03-01") from None


def read_month(text: str, today: date) -> tuple[date, date]:
    """Its first and last days."""
    try:
        is_last = text == LAST_MONTH
        day = today.replace(day=1) - timedelta(days=1) if is_last else datetime.strptime(text, "%Y-%m").date()
    except ValueError:
        raise InputError(repr(text), "is not a month", "Write year and month, as in 2027-03") from None
    return day.replace(day=1), day.replace(day=calendar.monthrange(day.year, day.month)[1])
