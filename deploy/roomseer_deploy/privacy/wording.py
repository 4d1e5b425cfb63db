"""Small parts of the sentences that a statement is made of."""

from datetime import datetime
from zoneinfo import ZoneInfo


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def spaced(label: str) -> str:
    return label.replace("_", " ")


def day_and_time(time: datetime, zone: ZoneInfo) -> str:
    try:
        return f"{time.astimezone(zone):%Y-%m-%d at %H:%M %Z}"
    except OverflowError:  # a device may claim the first or the last day of the calendar
        return "an impossible date"
