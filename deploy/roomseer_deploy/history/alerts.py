"""Finding and counting the alerts in the history."""

import json
import math
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from roomseer_deploy.history.verdicts import Verdict
from roomseer_edge.core.messages import Payload

LATE_S = 60
Selection = Literal["all", "unreviewed", "right", "wrong"]
_JOINED = "alerts LEFT JOIN verdicts USING (device, id)"
_RULE = "json_extract(payload, '$.rule')"
_UNREVIEWED = f"is_right IS NULL AND {_RULE} != 'test'"
_SELECTIONS = {"all": "1", "unreviewed": _UNREVIEWED, "right": "is_right", "wrong": "NOT is_right"}
_CONDITIONS = {
    "device": "device = :device",
    "rule": f"{_RULE} = :rule",
    "after": "number > :after",
    "below": "(time_s, number) < (:below_s, :below)",
}


@dataclass(frozen=True)
class AlertFilter:
    """Which alerts are wanted. A field that is None excludes none. A test is never unreviewed."""

    device: str | None = None
    rule: str | None = None
    verdict: Selection = "all"
    after: int | None = None
    """Those that arrived after the one of this number, whenever they happened."""
    below: int | None = None
    below_s: float | None = None
    """Those that are listed below the one of this number and time."""

    @property
    def condition(self) -> str:
        given = (condition for field, condition in _CONDITIONS.items() if getattr(self, field) is not None)
        return " AND ".join((_SELECTIONS[self.verdict], *given))


_ALL = AlertFilter()


def find_alerts(
    history: sqlite3.Connection,
    wanted: AlertFilter = _ALL,
    between_s: tuple[float, float] = (0, math.inf),
    limit: int = -1,
) -> list[Payload]:
    """The newest first."""
    rows = history.execute(
        f"SELECT * FROM {_JOINED} WHERE {wanted.condition} AND time_s >= :start AND time_s < :end"
        " ORDER BY time_s DESC, number DESC LIMIT :limit",
        asdict(wanted) | {"start": between_s[0], "end": between_s[1], "limit": limit},
    )
    return [_described(row) for row in rows]


def numbered_alerts(history: sqlite3.Connection, numbers: Sequence[int]) -> list[Payload]:
    """Those that have not expired."""
    query = f"SELECT * FROM {_JOINED} WHERE number IN (SELECT value FROM json_each(?))"
    return [_described(row) for row in history.execute(query, (json.dumps(numbers),))]


def count_alerts(history: sqlite3.Connection, wanted: AlertFilter) -> int:
    tables = "alerts" if wanted.verdict == "all" else _JOINED
    query = f"SELECT count(*) FROM {tables} WHERE {wanted.condition}"
    return int(history.execute(query, asdict(wanted)).fetchone()[0])


def count_unreviewed(history: sqlite3.Connection) -> dict[str, int]:
    """For each room that has any."""
    query = f"SELECT device, count(*) FROM {_JOINED} WHERE {_UNREVIEWED} GROUP BY device"
    return dict(history.execute(query).fetchall())


def last_number(history: sqlite3.Connection) -> int:
    """Alerts are numbered as they arrive, from 1."""
    return history.execute("SELECT max(number) FROM alerts").fetchone()[0] or 0


def alerting_devices(history: sqlite3.Connection) -> list[str]:
    return [device for (device,) in history.execute("SELECT DISTINCT device FROM alerts")]


def alerting_rules(history: sqlite3.Connection) -> list[str]:
    return [rule for (rule,) in history.execute(f"SELECT DISTINCT {_RULE} FROM alerts")]


def _described(row: sqlite3.Row) -> Payload:
    alert: Payload = json.loads(row["payload"])
    return alert | {
        "number": row["number"],
        "room": row["device"],
        "time_s": row["time_s"],
        "received_s": row["received_s"],
        "is_time_estimated": bool(row["is_time_estimated"]),
        "late": alert["late"] or row["received_s"] - row["time_s"] > LATE_S,
        "verdict": Verdict(row["is_right"]).word,
        "label": row["label"],
    }
