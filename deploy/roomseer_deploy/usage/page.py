"""Usage as HTML. The dashboard's page and the printable report are the same template."""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from importlib.resources import files

import numpy as np

from roomseer_deploy.site.room_details import RoomDetails
from roomseer_deploy.templating import html_templates
from roomseer_deploy.usage.summary import WEEK_H, RoomUsage, Usage, share

MAX_LISTED_NO_SHOWS = 30
SHADES = 5
"""Besides that for "never", which any use at all must not get."""
_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_SIZES = {"1": 1, "2": 2, "3 to 4": 3, "5 to 8": 5, "9 or more": 9}
"""Classes of meetings, by their least head count."""
_STYLE_SHEETS = ("style.css", "usage.css")

_TEMPLATES = html_templates("roomseer_deploy.usage")
_TEMPLATES.filters["percent"] = lambda part: "\u2013" if part is None else f"{part:.0%}"
_TEMPLATES.filters["figure"] = lambda count: "\u2013" if count is None else count
_TEMPLATES.filters["shade"] = lambda part: "gap" if part is None else f"shade-{math.ceil(part * SHADES)}"


@dataclass(frozen=True)
class _SizeRow:
    """The meetings in the rooms of one capacity."""

    capacity: int | None
    rooms: int
    shares: list[float | None]
    """Of the time in which people were counted, for each of `_SIZES`."""
    overfull: float | None


@dataclass(frozen=True)
class _NoShow:
    room: RoomDetails
    start: datetime
    end: datetime


def as_fragment(usage: Usage) -> str:
    return _TEMPLATES.get_template("usage.html").render(_context(usage), is_linked=True)


def as_document(usage: Usage, site_name: str) -> str:
    """One file, which loads nothing else."""
    page = files("roomseer_deploy.dashboard") / "page"
    style = "".join((page / name).read_text("utf-8") for name in _STYLE_SHEETS)
    template = _TEMPLATES.get_template("report.html")
    return template.render(_context(usage), is_linked=False, site_name=site_name, style=style)


def _context(usage: Usage) -> dict[str, object]:
    known_s = sum((each.known_s for each in usage.rooms), np.zeros(WEEK_H))
    occupied_s = sum((each.occupied_s for each in usage.rooms), np.zeros(WEEK_H))
    by_hour = list(map(share, occupied_s, known_s))
    known_shares = [each.known_share for each in usage.rooms if each.known_share is not None]
    booked = [each for each in usage.rooms if each.bookings is not None]
    return {
        "usage": usage,
        "occupied_share": share(occupied_s[usage.is_working].sum(), known_s[usage.is_working].sum()),
        "known_share": share(sum(known_shares), len(known_shares)),
        "heat_map": {day: by_hour[24 * number : 24 * (number + 1)] for number, day in enumerate(_DAYS)},
        "sizes": list(_SIZES),
        "size_rows": _size_rows(usage.rooms),
        "bookings": sum(each.bookings or 0 for each in booked) if booked else None,
        "no_shows": sum(len(each.no_show_times) for each in booked) if booked else None,
        "latest_no_shows": _latest_no_shows(booked),
    }


def _size_rows(usages: list[RoomUsage]) -> list[_SizeRow]:
    by_capacity: dict[int | None, list[RoomUsage]] = defaultdict(list)
    for usage in usages:
        if usage.sizes_s[1:].any():
            by_capacity[usage.room.capacity].append(usage)
    rows = []
    for capacity, group in sorted(by_capacity.items(), key=lambda item: item[0] or np.inf):
        sizes_s = np.zeros(max(*_SIZES.values(), *(len(usage.sizes_s) for usage in group)) + 1)
        for usage in group:
            sizes_s[: len(usage.sizes_s)] += usage.sizes_s
        classes_s = np.add.reduceat(sizes_s, list(_SIZES.values()))
        overfull = share(sizes_s[capacity + 1 :].sum(), classes_s.sum()) if capacity else None
        rows.append(_SizeRow(capacity, len(group), [share(s, classes_s.sum()) for s in classes_s], overfull))
    return rows


def _latest_no_shows(usages: list[RoomUsage]) -> list[_NoShow]:
    candidates = (
        (start_s, end_s, usage.room)
        for usage in usages
        for start_s, end_s in usage.no_show_times[-MAX_LISTED_NO_SHOWS:].tolist()
    )
    return [
        _NoShow(room, datetime.fromtimestamp(start_s, room.zone), datetime.fromtimestamp(end_s, room.zone))
        for start_s, end_s, room in heapq.nlargest(MAX_LISTED_NO_SHOWS, candidates, key=lambda each: each[0])
    ]
