"""The switch that forbids every download."""

import os

from roomseer_edge.core.errors import InputError

OFFLINE_VARIABLE = "ROOMSEER_OFFLINE"


def is_offline() -> bool:
    return os.environ.get(OFFLINE_VARIABLE, "") not in ("", "0")


def check_online(wanted: object, alternative: str = "") -> None:
    """Call this before a download that the command cannot do without."""
    if is_offline():
        remedy = f"Unset it, or {alternative}" if alternative else "Unset it for one run"
        raise InputError(wanted, f"must be downloaded, which {OFFLINE_VARIABLE} forbids", remedy)
