"""What the site knows of a room beyond its device's settings: its real name, floor, capacity and calendar."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field

from roomseer_deploy.site.folder import DEVICE_FILE, Site
from roomseer_edge.config.device import known_time_zone
from roomseer_edge.config.strict import Table
from roomseer_edge.config.toml import read_toml
from roomseer_edge.core.errors import InputError

ROOM_FILE = "room.toml"
"""Beside `device.toml`. It is never sent to the device."""
MAX_CAPACITY = 10_000


class RoomFile(Table):
    """The contents of `room.toml`."""

    version: Literal[1] = 1
    title: str | None = None
    floor: str | None = None
    capacity: int | None = Field(default=None, ge=1, le=MAX_CAPACITY)
    calendar: str | None = None


@dataclass(frozen=True)
class RoomDetails:
    """A room as people know it."""

    name: str
    """Its device's."""
    title: str
    """As the list of rooms has it, such as "Büro Süd"."""
    zone: ZoneInfo
    floor: str | None = None
    capacity: int | None = None
    calendar: str | None = field(default=None, repr=False)
    """An address, which is a secret, or a path from the site's folder."""


def is_address(calendar: str | None) -> bool:
    return (calendar or "").startswith(("http://", "https://"))


def room_details(site: Site, name: str) -> RoomDetails:
    """Of a revoked room too. One that has no folder gets the site's time zone."""
    folder = site.devices_folder / name
    path = folder / ROOM_FILE
    room = RoomFile.checked(read_toml(path), path) if path.exists() else RoomFile()
    zone = site.zone
    with suppress(InputError, KeyError, ValueError):
        zone = ZoneInfo(known_time_zone(str(read_toml(folder / DEVICE_FILE)["time_zone"])))
    return RoomDetails(name, room.title or name, zone, room.floor, room.capacity, room.calendar)
