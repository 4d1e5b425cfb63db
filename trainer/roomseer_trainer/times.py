"""The starts and ends that people write beside their labels, and what spreadsheets make of them.

A spreadsheet takes `0:30` for half an hour, and saves it as `00:30:00`, `12:30:00 AM` or `0.020833333`. It
leaves `0:30.5` and `1:02:15` as they were meant, so those prove nothing about the cells around them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.spreadsheet import parse_seconds

HOUR_S, DAY_MINUTES = 3600, 1440
_BRIEF_S = 0.03
"""Less than a frame of video."""
_KEEP_AS_TEXT = "Write seconds, or format the columns as text before you type mm:ss"


@dataclass(frozen=True)
class Time:
    """A time within a recording, as one cell gives it."""

    text: str
    seconds: float
    origin: str
    """The file and row."""

    @classmethod
    def read(cls, text: str, origin: str) -> "Time | None":
        """None for an empty cell."""
        try:
            return cls(text, parse_seconds(text), origin) if text else None
        except ValueError:
            if re.search(r"\d:\d\d\s*[ap]\.?\s?m|\d[-/.]\d+[ T]\d+:\d\d", text, re.IGNORECASE):
                cause = f"{text!r} is a time of day, which is what a spreadsheet makes of mm:ss"
                raise InputError(origin, cause, _KEEP_AS_TEXT) from None
            raise InputError(origin, f"{text!r} is not a time", "Write seconds, or mm:ss") from None

    @property
    def fields(self) -> int:
        return self.text.count(":") + 1

    @property
    def may_be_stretched(self) -> bool:
        """Whether a spreadsheet could have made it of mm:ss, by adding `:00`."""
        return self.fields == 3 and self.seconds % 60 == 0 and self.seconds > 0

    @property
    def is_plainly_hours(self) -> bool:
        return self.fields == 3 and self.seconds % 60 > 0


Interval = tuple[Time | None, Time | None]


def check_unambiguous(intervals: Sequence[Interval]) -> None:
    """Refuse a table's times if they can be read in two ways."""
    times = [time for interval in intervals for time in interval if time]
    _check_commas(times)
    # Whoever writes `0:01:15` gives hours even where there are none.
    always_has_hours = all(time.fields != 2 for time in times) and any(
        time.is_plainly_hours and time.seconds < HOUR_S for time in times
    )
    for start, end in intervals:
        _check_days(start, end)
        if not always_has_hours:
            _check_hours(start, end)


def _check_commas(times: Sequence[Time]) -> None:
    """Any time such as `1,5` or `0,250` shows that the table has decimal commas."""
    marked = [time for time in times if "," in time.text]
    if marked and all(re.fullmatch(r"[1-9]\d?,\d{3}", time.text) for time in marked):
        cause = f"the comma in {marked[0].text!r} may mark decimals or thousands"
        raise InputError(marked[0].origin, cause, "Write it with a point, or with no mark")


def _check_days(start: Time | None, end: Time | None) -> None:
    """Without its format, a spreadsheet's time is a share of a day: far too brief as seconds."""
    if not (start and end and start.seconds < end.seconds < start.seconds + _BRIEF_S):
        return
    typed_s = [time.seconds * DAY_MINUTES for time in (start, end)]  # its minutes were meant as seconds
    if all(abs(each - round(each)) < 1e-5 and each < HOUR_S for each in typed_s):
        cause = f"{end.text!r} looks like a share of a day, which a spreadsheet makes of mm:ss"
        raise InputError(end.origin, cause, _KEEP_AS_TEXT)


def _check_hours(start: Time | None, end: Time | None) -> None:
    """One end that is plainly in hours vouches for the other, if that is near it."""
    is_near = start and end and start.seconds < end.seconds < 2 * start.seconds
    if is_near and any(time and time.is_plainly_hours for time in (start, end)):
        return
    for time in (start, end):
        if time and time.may_be_stretched:
            typed = time.text.rpartition(":")[0]
            cause = (
                f"{time.text!r} is ambiguous: it may be {time.seconds:.0f} s, or {time.seconds / 60:.0f} s, "
                f"since a spreadsheet saves {typed} as {time.text}"
            )
            raise InputError(time.origin, cause, _KEEP_AS_TEXT)
