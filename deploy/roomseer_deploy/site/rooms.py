"""The list of rooms, as names or as a spreadsheet."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.spreadsheet import Row, rows_from_header, without_total

logger = logging.getLogger(__name__)

MAX_NAME_LENGTH = 63
"""It is also the host name."""
_HEADINGS = {
    "name": "room roomname name device devicename hostname",
    "time_zone": "timezone tz",
    "wifi_ssid": "wifi wifiname wifinetwork wifissid ssid network wlan",
    "wifi_password": "wifipassword wifipass wifikey wifipassphrase psk password wlanpassword networkpassword",
    "wifi_country": "country wificountry countrycode",
    "time_server": "timeserver ntp ntpserver",
    "rules": "rules rule alertrules",
    "tasks": "tasks task",
    "pause_hours": "pausehours pause pausetimes pauses",
    "rotation": "rotation rotate camerarotation",
    "source": "camera source cameraurl",
    "microphone": "microphone mic",
    "user": "mqttuser mqttusername brokeruser brokerusername",
    "password": "mqttpassword brokerpassword",
    "floor": "floor storey",
    "capacity": "capacity seats",
    "calendar": "calendar calendarurl calendarfile calendaraddress ics ical",
}
_COLUMNS = {heading: column for column, headings in _HEADINGS.items() for heading in headings.split()}
_KEPT_AS_TYPED = ("wifi_ssid", "wifi_password", "password")
_SPOILT = re.compile(r"\d([.,]\d+)?E\+\d\d+|#(NAME\?|VALUE!|REF!|DIV/0!|N/A|ERROR!)|Err:\d{3}")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "þ": "th", "\u0131": "i"})


@dataclass(frozen=True)
class RoomRow:
    """One room as the user listed it: a name, and the cells of its row in the spreadsheet."""

    title: str
    """As the user wrote it."""
    origin: str
    """For error messages."""
    cells: dict[str, str] = field(default_factory=dict, repr=False)
    """By column. None is empty."""
    sheet: Path | None = None
    columns: frozenset[str] = frozenset()
    """All that its spreadsheet has, if it comes from one."""

    @property
    def name(self) -> str:
        """Lower case, without accents, with a hyphen for all else: "Büro 2" is buro-2."""
        letters = unicodedata.normalize("NFKD", self.title.casefold()).translate(_PLAIN_LETTERS)
        letters = "".join(letter for letter in letters if not unicodedata.combining(letter))
        name = re.sub(r"\W+", "-", letters).strip("-")
        if not (name.isascii() and 0 < len(name) <= MAX_NAME_LENGTH):
            remedy = f"Name it with 1 to {MAX_NAME_LENGTH} Latin letters, digits and hyphens"
            raise InputError(self.origin, f"{self.title!r} cannot become a device's name", remedy)
        return name


def read_rooms(path: Path) -> list[RoomRow]:
    rows = _table(path)
    if len(rows) < 2:
        remedy = "Give it a column headed Room, with one room a row, and save it as CSV"
        raise InputError(path, "lists no rooms", remedy)
    header, *body = rows
    columns = [_column(heading) for heading in header.cells]
    for heading, column in zip(header.cells, columns, strict=True):
        if column and columns.count(column) > 1:
            twins = " and ".join(repr(other) for other in header.cells if _column(other) == column)
            raise InputError(path, f"the columns {twins} mean the same", "Remove or rename one")
        if heading.strip() and not column:
            logger.warning("%s: the column %r is not one that roomseer reads.", path, heading.strip())
    body = without_total(path, [row for row in body if not _is_header(row.cells)])
    return [_room(path, columns, row) for row in body]


def _table(path: Path) -> list[Row]:
    # A title such as "Room" can pass for a header, so one that has further known columns comes first.
    for is_header in (_is_header, lambda cells: "name" in map(_column, cells)):
        if rows := rows_from_header(path, is_header, trim=False):
            # Spaces at the edge of a password count, unless the header shows them to be padding.
            is_spaced = any(heading.startswith(" ") for heading in rows[0].cells)
            return rows_from_header(path, is_header) if is_spaced else rows
    return []


def _is_header(cells: Sequence[str]) -> bool:
    columns = set(map(_column, cells)) - {None}
    return "name" in columns and len(columns) > 1


def _column(heading: str) -> str | None:
    if re.search(r"[,;|\t]", heading):
        return None  # the row was split at the wrong delimiter
    return _COLUMNS.get(re.sub(r"\(.*\)|\W|_", "", heading.lower()))


def _room(path: Path, columns: list[str | None], row: Row) -> RoomRow:
    origin = f"{path}, row {row.number}"
    if "".join(row.cells[len(columns) :]).strip():
        raise InputError(origin, "has more cells than the header", "Put quotes round a cell with a comma")
    cells = {
        column: cell if column in _KEPT_AS_TYPED else cell.strip()
        for column, cell in zip(columns, row.cells, strict=False)
        if column and cell.strip()
    }
    for column, cell in cells.items():
        label = column.replace("wifi", "Wi-Fi").replace("ssid", "name").replace("_", " ")
        if _SPOILT.fullmatch(cell.strip()):
            cause = f"the spreadsheet has turned the {label} into a rounded number or an error, like 1.23E+11"
            raise InputError(origin, cause, "Format the column as text, and type it again")
        if re.search(r"[\x00-\x1f\x7f\x85\u2028\u2029]", cell):
            raise InputError(origin, f"the {label} holds a line break or a control character", "Remove it")
        if cell != cell.strip():
            logger.warning("%s: the %s begins or ends with a space, which is kept.", origin, label)
        if column in _KEPT_AS_TYPED and re.search("[\u2018-\u201e]", cell):
            logger.warning("%s: the %s has a curly quote, which is kept. Is it meant?", origin, label)
    if "name" not in cells:
        raise InputError(origin, "names no room", "Fill in its name, or delete the row")
    return RoomRow(cells.pop("name"), origin, cells, path, frozenset(filter(None, columns)))
