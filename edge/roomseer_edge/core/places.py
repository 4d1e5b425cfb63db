"""Where this machine stands, as far as its time zone tells."""

import functools
import os
import zoneinfo
from pathlib import Path


def system_zone_name() -> str:
    """As it is set, which may be no name of the time zone database."""
    name = os.environ.get("TZ", "").lstrip(":") or str(Path("/etc/localtime").resolve())
    return name.rpartition("zoneinfo/")[2]


def country_of(time_zone: str | None) -> str | None:
    return next((row[0] for row in zone_table("zone.tab") if row[2] == time_zone), None)


@functools.cache
def zone_table(name: str) -> list[list[str]]:
    """The rows of one of the time zone database's tables. Empty on a system without it."""
    paths = [path for folder in zoneinfo.TZPATH if (path := Path(folder, name)).exists()]
    lines = paths[0].read_text(encoding="utf-8").splitlines() if paths else []
    return [line.split("\t") for line in lines if not line.startswith("#")]
