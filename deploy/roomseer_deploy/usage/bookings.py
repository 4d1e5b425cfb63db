"""A room's bookings, of which only the times are kept, and whether anybody came."""

import sqlite3
from collections.abc import Iterable

import numpy as np

from roomseer_deploy.history.days import DAY_S, HOUR_S, spans_between
from roomseer_deploy.usage.blocks import BlockTable, Records
from roomseer_deploy.usage.totals import EMPTY, TOTALS, tallied_s

BOOKINGS = BlockTable("bookings", np.dtype([("start_s", "<u4"), ("end_s", "<u4"), ("is_no_show", "?")]))

Times = tuple[int, int]
"""A start and an end."""


def bookings_between(history: sqlite3.Connection, device: str, start_s: float, end_s: float) -> Records:
    """Those that start in the period. The latest have not been judged in the history, so they are here."""
    bookings = BOOKINGS.read(history, device, start_s, end_s)
    _judge(history, device, bookings, tallied_s(history, device))
    return bookings


def store_judgements(history: sqlite3.Connection, device: str) -> None:
    """Call it before the totals move on. It lets a no-show outlast the spans that show it."""
    BOOKINGS.replace(history, device, 0, np.inf, bookings_between(history, device, 0, np.inf))


def store_bookings(history: sqlite3.Connection, device: str, times: Iterable[Times]) -> None:
    """They take the place of all that the room had."""
    bookings = np.array([(*each, False) for each in sorted(times)], BOOKINGS.dtype)
    _judge(history, device, bookings, 0)
    BOOKINGS.replace(history, device, 0, np.inf, bookings)


def _judge(history: sqlite3.Connection, device: str, bookings: Records, ending_after_s: float) -> None:
    """Marks the no-shows: the bookings that lie within one stretch in which the room is known to be empty."""
    (chosen,) = np.nonzero(bookings["end_s"] > ending_after_s)
    if not len(chosen):
        return
    starts_s, ends_s = bookings["start_s"][chosen], bookings["end_s"][chosen]
    stretches = _empty_stretches(history, device, int(starts_s.min()), int(ends_s.max()))
    if len(stretches):
        latest = np.searchsorted(stretches[:, 0], starts_s, "right") - 1
        bookings["is_no_show"][chosen] = (latest >= 0) & (ends_s <= stretches[latest, 1])


def _empty_stretches(history: sqlite3.Connection, device: str, start_s: int, end_s: int) -> np.ndarray:
    """As rows of a start and an end. Where the spans have expired, whole hours and no-shows are evidence."""
    spans = spans_between(history, device, start_s, end_s)
    totals = TOTALS.read(history, device, start_s - HOUR_S, end_s)
    hours_s = totals["start_s"][(totals["people"] == EMPTY) & (totals["seconds"] >= HOUR_S)].tolist()
    earlier = BOOKINGS.read(history, device, start_s - DAY_S, end_s).tolist()
    evidence = [
        *((round(span["start_s"]), round(span["end_s"])) for span in spans if span["occupancy"] == "empty"),
        *((hour_s, hour_s + HOUR_S) for hour_s in hours_s),
        *((first_s, last_s) for first_s, last_s, is_no_show in earlier if is_no_show),
    ]
    stretches: list[list[int]] = []
    for first_s, last_s in sorted(evidence):
        if stretches and first_s <= stretches[-1][1]:
            stretches[-1][1] = max(stretches[-1][1], last_s)
        else:
            stretches.append([first_s, last_s])
    return np.array(stretches)
