"""Whether alerts were right, in the judgement of whoever looked at them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from roomseer_deploy.history.database import history_file, open_history
from roomseer_deploy.site.folder import Site

VerdictRow = tuple[str, str, bool | None, str | None, float]
"""The device, the alert's id, whether it was right, its label, and when the verdict was given."""


@dataclass(frozen=True)
class Verdict:
    """A person's judgement of one alert."""

    is_right: bool | None
    """None once it is withdrawn. That is recorded, since a sample may hold a copy of the verdict."""
    label: str | None = None
    """What a wrong alert really was, if that is known."""

    @property
    def word(self) -> Literal["right", "wrong"] | None:
        return None if self.is_right is None else "right" if self.is_right else "wrong"


def read_verdicts(site: Site) -> dict[tuple[str, str], Verdict]:
    """By device and alert id."""
    return {
        (device, alert): Verdict(is_right, label) for device, alert, is_right, label, _ in verdict_rows(site)
    }


def verdict_rows(site: Site) -> list[VerdictRow]:
    """As of one moment, even while a dashboard runs."""
    if not history_file(site).exists():
        return []
    with open_history(site) as history:
        rows = history.execute("SELECT device, id, is_right, label, given_s FROM verdicts")
        return [
            (device, alert, None if is_right is None else bool(is_right), label, given_s)
            for device, alert, is_right, label, given_s in rows
        ]


def add_verdict_rows(site: Site, rows: Sequence[VerdictRow]) -> None:
    """They replace none that is there."""
    if rows:
        with open_history(site) as history:
            history.executemany("INSERT OR IGNORE INTO verdicts VALUES (?, ?, ?, ?, ?)", rows)


def record_verdict(
    site: Site, device: str, alert_id: str, is_right: bool | None, label: str | None = None
) -> None:
    """It replaces any earlier one, which None withdraws."""
    with open_history(site) as history:
        row = device, alert_id, is_right, label if is_right is False else None, time.time()
        history.execute("INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)", row)
