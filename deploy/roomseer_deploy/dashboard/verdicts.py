"""Whether alerts were right, in the judgement of whoever looked at them."""

import time
from dataclasses import dataclass

from roomseer_deploy.dashboard.database import history_file, open_history
from roomseer_deploy.site.folder import Site


@dataclass(frozen=True)
class Verdict:
    """A person's judgement of one alert."""

    is_right: bool
    label: str | None = None
    """What a wrong alert really was, if that is known."""


def read_verdicts(site: Site) -> dict[tuple[str, str], Verdict]:
    """By device and alert id."""
    if not history_file(site).exists():
        return {}
    with open_history(site) as history:
        rows = history.execute("SELECT device, id, is_right, label FROM verdicts")
        return {(device, alert): Verdict(bool(is_right), label) for device, alert, is_right, label in rows}


def record_verdict(site: Site, device: str, alert_id: str, is_right: bool, label: str | None = None) -> None:
    """It replaces any earlier one."""
    with open_history(site) as history:
        row = device, alert_id, is_right, None if is_right else label, time.time()
        history.execute("INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)", row)
