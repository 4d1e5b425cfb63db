"""Time zones, and the countries whose Wi-Fi rules go with them, from the time zone database."""

import re

from roomseer_edge.config.device import known_time_zone
from roomseer_edge.core.places import system_zone_name, zone_table

_EVERYDAY_NAMES = {"uk": "GB", "united kingdom": "GB", "usa": "US"}
"""Where the database has another."""


def local_time_zone() -> str | None:
    try:
        return known_time_zone(system_zone_name())
    except ValueError:
        return None


def country_code(text: str) -> str:
    """From a code or an English name."""
    codes = {word.lower(): row[0] for row in zone_table("iso3166.tab") for word in row[:2]} | _EVERYDAY_NAMES
    if code := codes.get(text.strip().lower()):
        return code
    if not zone_table("iso3166.tab") and re.fullmatch("[A-Za-z]{2}", text):
        return text.upper()
    raise ValueError(f"there is no country {text}. Write two letters, such as DE or US")
