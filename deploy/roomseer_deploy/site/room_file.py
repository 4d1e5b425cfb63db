"""Writes a room's `room.toml` from its row in the list of rooms."""

import os
import re
import unicodedata
from pathlib import Path

import tomlkit

from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.merging import Difference, differences
from roomseer_deploy.site.room_details import MAX_CAPACITY, ROOM_FILE, RoomFile
from roomseer_deploy.site.rooms import RoomRow
from roomseer_deploy.site.storage import Files, read_document, set_values

MAX_FLOOR_LENGTH = 60
_NOTHING = re.compile(r"[-\u2013\u2014?]|n/?a|none", re.IGNORECASE)
_CAPACITY = re.compile(r"(\d{1,5})(?:[.,]00?)? ?[^\W\d_]*\.?")
"""Such as 8, 8.0 or "8 seats"."""
_ADDRESS = re.compile(r"([a-z]+)://([\w\[].*)", re.IGNORECASE)
_LIKE_AN_ADDRESS = re.compile(r"://|^\W?[\w-]+(\.[\w-]+)+(:\d+)?/")
"""It is a secret even without its scheme, so no error may quote it."""
_SCHEMES = {"http": "http", "https": "https", "webcal": "https", "webcals": "https"}


def revised_room_file(site: Site, room: RoomRow) -> tuple[Files, list[Difference]]:
    """The file, unless there is nothing to keep, and its changes. An empty cell removes what it held."""
    path = site.devices_folder / room.name / ROOM_FILE
    document = read_document(path) if path.exists() else tomlkit.parse("version = 1\n")
    before = document.unwrap()
    cells = {column: _tidy(cell) for column, cell in room.cells.items() if not _NOTHING.fullmatch(cell)}
    values = {
        "floor": cells.get("floor") and _floor(cells["floor"]),
        "capacity": cells.get("capacity") and _capacity(cells["capacity"]),
        "calendar": cells.get("calendar")
        and room.sheet
        and _calendar(site, room.sheet, room.cells["calendar"]),
    }
    set_values(document, {column: value for column, value in values.items() if column in room.columns})
    if room.title != room.name:
        set_values(document, {"title": _tidy(room.title)})
    elif room.sheet:  # a command names a device, and says nothing of its room's title
        set_values(document, {"title": None})
    is_blank = RoomFile.checked(document.unwrap(), path) == RoomFile()
    files: Files = {} if is_blank and not path.exists() else {ROOM_FILE: document.as_string()}
    return files, list(differences(before, document.unwrap()))


def _tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).split())


def _floor(cell: str) -> str:
    if len(cell) > MAX_FLOOR_LENGTH:
        raise ValueError(f"the floor is longer than {MAX_FLOOR_LENGTH} characters. Shorten it")
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell)  # a column of numbers may be saved with decimals


def _capacity(cell: str) -> int:
    match = _CAPACITY.fullmatch(cell)
    if not (match and 1 <= int(match[1]) <= MAX_CAPACITY):
        raise ValueError(f"the capacity {cell!r} is not a number of people. Write one such as 8, or nothing")
    return int(match[1])


def _calendar(site: Site, sheet: Path, cell: str) -> str:
    """An address, or a path that moves with the site if it is inside it."""
    if (address := _ADDRESS.fullmatch(cell)) and (scheme := _SCHEMES.get(address[1].lower())):
        return f"{scheme}://{address[2]}"
    path = Path(os.path.normpath(sheet.absolute().parent / cell.replace("\\", "/")))
    if not os.path.isfile(path):  # noqa: PTH113  `Path.is_file` raises for a name that is too long
        if _LIKE_AN_ADDRESS.search(cell):
            raise ValueError("the calendar's address cannot be used. Give one that starts with https://")
        remedy = "Give the path of its file from the list's folder, or an address that starts with https://"
        raise ValueError(f"there is no calendar file {cell!r}. {remedy}")
    return str(path.relative_to(site.folder) if path.is_relative_to(site.folder) else path)
