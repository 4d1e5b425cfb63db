"""Which rooms the history knows, and since when."""

import json
import sqlite3

_TABLES = ("spans", "zone_spans", "alerts", "totals", "calendars")
_DEVICES = """
WITH RECURSIVE found (name) AS (
    SELECT min(device) FROM {table}
    UNION ALL SELECT (SELECT min(device) FROM {table} WHERE device > name) FROM found WHERE name IS NOT NULL
)
SELECT name FROM found WHERE name IS NOT NULL
"""
"""It hops from room to room. SELECT DISTINCT would read every one of millions of spans."""


def recorded_rooms(history: sqlite3.Connection) -> list[str]:
    """Every room that has any history, even if it has been revoked."""
    queries = (_DEVICES.format(table=table) for table in _TABLES)
    return sorted({device for query in queries for (device,) in history.execute(query)})


def kept_from_s(history: sqlite3.Connection) -> float | None:
    """The time of the earliest span or alert."""
    first_spans = "SELECT (SELECT min(start_s) FROM spans WHERE device = value) AS time_s FROM json_each(?)"
    query = f"SELECT min(time_s) FROM ({first_spans} UNION ALL SELECT min(time_s) FROM alerts)"
    earliest_s: float | None = history.execute(query, (json.dumps(recorded_rooms(history)),)).fetchone()[0]
    return earliest_s
