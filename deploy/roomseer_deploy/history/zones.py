"""The counts of a room's zones over time."""

import json
import sqlite3

from roomseer_deploy.history.days import clipped_spans

ZoneSpan = tuple[float, float, int | None]
"""A start, an end, and the people in the zone if that is known."""


def zone_spans_between(
    history: sqlite3.Connection, device: str, start_s: float, end_s: float
) -> dict[str, list[ZoneSpan]]:
    """By zone, the stretches in which its count did not change, whatever the others' did."""
    by_zone: dict[str, list[ZoneSpan]] = {}
    for first_s, last_s, counts in clipped_spans(history, "zone_spans", "counts", device, start_s, end_s):
        for zone, people in json.loads(counts).items():
            spans = by_zone.setdefault(zone, [])
            if spans and spans[-1][1:] == (first_s, people):
                spans[-1] = spans[-1][0], last_s, people
            else:
                spans.append((first_s, last_s, people))
    return by_zone


def has_zone_spans(history: sqlite3.Connection, device: str) -> bool:
    return bool(history.execute("SELECT 1 FROM zone_spans WHERE device = ? LIMIT 1", (device,)).fetchone())
