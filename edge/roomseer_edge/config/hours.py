"""Times of the week, as in "mon-fri 20:00-06:00, sat-sun"."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MIN = 24 * 60
_WEEK_MIN = 7 * _DAY_MIN
_CLOCK = r"(\d\d?):([0-5]\d)"
_PERIOD = re.compile(rf"(?:([a-z]+)(?:-([a-z]+))?)? ?(?:{_CLOCK}-{_CLOCK})?")
_AMBIGUITIES = {
    r"(?:^|[,;]) ?([a-z]+) ?,[^,;]*:": "times",  # sat, sun 10:00-12:00
    r"[a-z][^;]*, ?(\d[^,;]*)": "days",  # mon-fri 09:00-12:00, 13:00-17:00
}
_REMEDY = 'Write days, 24-hour times or both, as in "mon-fri 20:00-06:00, sat-sun"'


@dataclass(frozen=True)
class Week:
    """Some times of the week. `local_time in week` asks whether a time is among them."""

    text: str
    periods: tuple[str, ...]
    spans_min: tuple[tuple[int, int], ...]
    """Each is a start, in minutes from Monday 00:00, and a length."""

    @classmethod
    def parse(cls, text: Any) -> "Week":
        if not isinstance(text, str):
            raise ValueError(f"is not text. {_REMEDY}")
        tidy = re.sub(r" ?[-\u2013\u2014] ?", "-", " ".join(text.lower().split()))
        periods = [period.strip() for period in re.split("[,;]", tidy)]
        for pattern, part in _AMBIGUITIES.items():
            if match := re.search(pattern, tidy):
                cause = f'"{match[1]}" may or may not share the {part} of its neighbour'
                raise ValueError(f"{cause}. Give it its own, or put a semicolon between them")
        return cls(text, tuple(periods), tuple(span for period in periods for span in _spans_min(period)))

    def __contains__(self, local: datetime) -> bool:
        minute = local.weekday() * _DAY_MIN + local.hour * 60 + local.minute
        return any((minute - start) % _WEEK_MIN < length for start, length in self.spans_min)


Hours = Annotated[Week, PlainValidator(Week.parse), PlainSerializer(lambda week: week.text)]


def _spans_min(period: str) -> list[tuple[int, int]]:
    """A period that passes midnight belongs to the day on which it starts."""
    match = _PERIOD.fullmatch(period)
    if not (match and period):
        raise ValueError(f'cannot read "{period}". {_REMEDY}')
    first_day, last_day, *clock = match.groups()
    first, last = (_day(first_day), _day(last_day or first_day)) if first_day else (0, 6)
    start_min, end_min = (_minute(*clock[:2]), _minute(*clock[2:])) if clock[0] else (0, _DAY_MIN)
    if start_min == end_min:
        raise ValueError(f'"{period}" starts and ends at the same time. For a whole day, write 00:00-24:00')
    length_min = (end_min - start_min) % _DAY_MIN or _DAY_MIN
    return [((first + day) * _DAY_MIN + start_min, length_min) for day in range((last - first) % 7 + 1)]


def _day(word: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(word) >= 3 and day.startswith(word):
            return number
    raise ValueError(f'"{word}" is no day. {_REMEDY}')


def _minute(hours: str, minutes: str) -> int:
    minute = 60 * int(hours) + int(minutes)
    if minute > _DAY_MIN:
        raise ValueError(f"{hours}:{minutes} is no time of day. {_REMEDY}")
    return minute
