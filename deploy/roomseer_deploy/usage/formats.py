"""Usage as figures, one room at a time: for JSON and for CSV."""

from roomseer_deploy.history.csv_text import csv_header, csv_rows
from roomseer_deploy.usage.summary import RoomUsage, Usage
from roomseer_edge.core.messages import Payload

_COLUMNS = [
    "room",
    "occupied_share",
    "known_share",
    "peak_people",
    "capacity",
    "bookings",
    "no_shows",
    "title",
    "floor",
]


def figures(usage: RoomUsage) -> Payload:
    """What is not known is None."""
    return {
        "room": usage.room.name,
        "occupied_share": _rounded(usage.occupied_share),
        "known_share": _rounded(usage.known_share),
        "peak_people": usage.peak_people,
        "capacity": usage.room.capacity,
        "bookings": usage.bookings,
        "no_shows": usage.no_shows,
    }


def as_csv(usage: Usage) -> str:
    rows = ([*figures(each).values(), each.room.title, each.room.floor] for each in usage.rooms)
    return csv_header(_COLUMNS) + csv_rows(rows)


def _rounded(share: float | None) -> float | None:
    return None if share is None else round(share, 6)
