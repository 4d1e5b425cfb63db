"""Time zones, and the countries whose Wi-Fi rules go with them, from the time zone database."""

import functools
import os
import re
import zoneinfo
from pathlib import Path

from roomseer_edge.config.device import known_time_zone

_EVERYDAY_NAMES = {"uk": "GB", "united kingdom": "GB", "usa": "US"}
"""Where the database has another."""


def local_time_zone() -> str | None:
    name = os.environ.get("TZ", "").lstrip(":") or str(Path("/etc/localtime").resolve())
    try:
        return known_time_zone(name.rpartition("zoneinfo/")[2])
    except ValueError:
        return None


def country_of(time_zone: str | None) -> str | None:
    return next((row[0] for row in _table("zone.tab") if row[2] == time_zone), None)


def country_code(text: str) -> str:
    """From a code or an English name."""
    codes = {word.lower(): row[0] for row in _table("iso3166.tab") for word in row[:2]} | _EVERYDAY_NAMES
    if code := codes.get(text.strip().lower()):
        return code
    if not _table("iso3166.tab") and re.fullmatch("[A-Za-z]{2}", text):
        return text.upper()
    raise ValueError(f"there is no country {text}. Write two letters, such as DE or US")


@functools.cache
def _table(name: str) -> list[list[str]]:
    paths = [path for folder in zoneinfo.TZPATH if (path := Path(folder, name)).exists()]
    lines = paths[0].read_text(encoding="utf-8").splitlines() if paths else []
    return [line.split("\t") for line in lines if not line.startswith("#")]
