"""Reads the cells of a room's row as the values of its device's settings."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from roomseer_deploy.site import policy
from roomseer_deploy.site.places import country_code
from roomseer_edge.config.device import SWITCH_WORDS, known_time_zone

_BLANK = re.compile(r"[-\u2013\u2014]|n/a|default", re.IGNORECASE)
"""What people type into a cell of the policy that they leave to the site. A network may be named so."""


def _wifi_name(cell: str) -> str:
    if len(cell.encode()) > 32:
        raise ValueError("the Wi-Fi name is longer than 32 bytes. Check it")
    return cell


def _wifi_password(cell: str) -> str:
    if not (8 <= len(cell.encode()) <= 63 or re.fullmatch("[0-9A-Fa-f]{64}", cell)):
        remedy = "Check it; a spreadsheet drops leading zeros unless the column is text"
        raise ValueError(f"the Wi-Fi password is not 8 to 63 characters long. {remedy}")
    return cell


def _source(cell: str) -> str:
    if cell.lower() in SWITCH_WORDS:
        remedy = "Write picamera, jetson, /dev/videoN or rtsp://"
        raise ValueError(f"the camera is a source, not yes or no. {remedy}")
    return cell.lower() if cell.lower() in ("picamera", "jetson") else cell


def _rule_file_names(cell: str) -> list[str]:
    return [word for word in re.split(r"\s*[,;+|]\s*", cell.strip()) if word]


_READERS: dict[str, Callable[[str], Any]] = {
    "wifi_ssid": _wifi_name,
    "wifi_password": _wifi_password,
    "wifi_country": country_code,
    "time_zone": known_time_zone,
    "time_server": str,
    "source": _source,
    "microphone": lambda cell: SWITCH_WORDS.get(cell.lower(), cell),
    "tasks": policy.task_names,
    "pause_hours": policy.pause_hours,
    "rotation": policy.rotation_deg,
    "rules": _rule_file_names,
}
SETTING_COLUMNS = tuple(_READERS)
"""Each is named after the setting that it gives."""


def cell_values(cells: Mapping[str, str]) -> dict[str, Any]:
    """By column, without the blank ones. Raises ValueError("cause. Remedy")."""
    return {
        column: read(cell)
        for column, read in _READERS.items()
        if (cell := cells.get(column)) and not (column in policy.KEYS and _BLANK.fullmatch(cell))
    }
