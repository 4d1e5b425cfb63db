"""Finding alerts in the history."""

import json
import math
import sqlite3
from collections.abc import Sequence
from typing import Literal

from roomseer_edge.core.messages import Payload

LATE_S = 60
Selection = Literal["all", "unreviewed", "right", "wrong"]
_CONDITIONS = {"all": "1", "unreviewed": "is_right IS NULL", "right": "is_right", "wrong": "NOT is_right"}
_JOINED = "alerts LEFT JOIN verdicts USING (device, id)"


def find_alerts(
    history: sqlite3.Connection,
    device: str | None = None,
    selection: Selection = "all",
    between_s: tuple[float, float] = (0, math.inf),
    limit: int = -1,
    also: Sequence[int] = (),
) -> list[Payload]:
    """The newest first. Those whose numbers are in `also` count as selected."""
    selected = f"{_CONDITIONS[selection]} OR number IN (SELECT value FROM json_each(:also))"
    rows = history.execute(
        f"SELECT * FROM {_JOINED} WHERE ({selected}) {'AND device = :device' if device else ''}"
        " AND time_s >= :start AND time_s < :end ORDER BY time_s DESC, number DESC LIMIT :limit",
        {
            "device": device,
            "start": between_s[0],
            "end": between_s[1],
            "limit": limit,
            "also": json.dumps(also),
        },
    )
    return [_described(row) for row in rows]


def count_unreviewed(history: sqlite3.Connection) -> dict[str, int]:
    """For each room that has any."""
    query = f"SELECT device, count(*) FROM {_JOINED} WHERE is_right IS NULL GROUP BY device"
    return dict(history.execute(query).fetchall())


def _described(row: sqlite3.Row) -> Payload:
    alert: Payload = json.loads(row["payload"])
    return alert | {
        "number": row["number"],
        "room": row["device"],
        "time_s": row["time_s"],
        "is_time_estimated": bool(row["is_time_estimated"]),
        "late": alert["late"] or row["received_s"] - row["time_s"] > LATE_S,
        "verdict": None if row["is_right"] is None else "right" if row["is_right"] else "wrong",
        "label": row["label"],
    }
