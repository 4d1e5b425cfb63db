"""Times of the week, as in "mon-fri 12:00-13:00, sat" or "outside mon-fri 07:00-18:00"."""

import re
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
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
_OUTSIDE = re.compile(r"outside\b ?(?:\((?P<several>.*)\)|(?P<one>.*))")
_REMEDY = 'Write days, 24-hour times or both, as in "mon-fri 12:00-13:00" or "outside mon-fri 07:00-18:00"'


@dataclass(frozen=True)
class Week:
    """Some times of the week. `local_time in week` asks whether a time is among them."""

    text: str
    periods: tuple[str, ...]
    """The same times without `outside`, so that those of two weeks can be joined."""
    spans_min: tuple[tuple[int, int], ...]
    """Each is a start, in minutes from Monday 00:00, and a length."""

    @classmethod
    def parse(cls, text: Any) -> "Week":
        if not isinstance(text, str):
            raise ValueError(f"is not text. {_REMEDY}")
        tidy = re.sub(r" ?[-\u2013\u2014] ?", "-", " ".join(text.lower().split()))
        periods = _periods_outside(tidy) if "outside" in tidy else _periods(tidy)
        return cls(text, tuple(periods), tuple(span for period in periods for span in _spans_min(period)))

    @property
    def exclusion(self) -> str:
        """What is said of a time that is not among them."""
        text, negations = re.subn(r"(?i)^\s*outside\s*", "", self.text)
        return f"is {'within' if negations else 'outside'} {text}"

    def __contains__(self, local: datetime) -> bool:
        minute = local.weekday() * _DAY_MIN + local.hour * 60 + local.minute
        return any((minute - start) % _WEEK_MIN < length for start, length in self.spans_min)


Hours = Annotated[Week, PlainValidator(Week.parse), PlainSerializer(lambda week: week.text)]


def _periods(text: str) -> list[str]:
    for pattern, part in _AMBIGUITIES.items():
        if match := re.search(pattern, text):
            cause = f'"{match[1]}" may or may not share the {part} of its neighbour'
            raise ValueError(f"{cause}. Give it its own, or put a semicolon between them")
    return [period.strip() for period in re.split("[,;]", text)]


def _periods_outside(text: str) -> list[str]:
    """The rest of the week, with like days taken together."""
    match = _OUTSIDE.fullmatch(text)
    if match is None or text.count("outside") > 1 or re.search("[,;]", match["one"] or ""):
        raise ValueError(
            'it is not clear how far "outside" reaches. Write it once and first, with several periods '
            'in brackets, as in "outside (mon-fri 07:00-18:00, sat 09:00-12:00)"'
        )
    if not (inner := (match["several"] or match["one"] or "").strip()):
        raise ValueError(f'nothing follows "outside". {_REMEDY}')
    spans_min = (span for period in _periods(inner) for span in _spans_min(period))
    taken = {minute % _WEEK_MIN for start, length in spans_min for minute in range(start, start + length)}
    if len(taken) == _WEEK_MIN:
        raise ValueError(f'no time is outside "{inner}". Give the hours to leave out')
    periods = []
    for gaps, like_days in groupby(range(7), key=lambda day: _gaps(day, taken)):
        first, *later = (_DAYS[day][:3] for day in like_days)
        days = "-".join([first, *later[-1:]])
        periods += [f"{days} {gap}".removesuffix(" 00:00-24:00") for gap in gaps]
    return periods


def _gaps(day: int, taken: set[int]) -> list[str]:
    """The times of a day that lie between the `taken` minutes of the week."""
    runs = groupby(range(_DAY_MIN), key=lambda minute: day * _DAY_MIN + minute in taken)
    free = (list(minutes) for is_taken, minutes in runs if not is_taken)
    return ["{:02}:{:02}-{:02}:{:02}".format(*divmod(run[0], 60), *divmod(run[-1] + 1, 60)) for run in free]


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
