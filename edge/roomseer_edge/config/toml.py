"""TOML files, and the slips with which people type them."""

import re
import sys
from pathlib import Path
from typing import Any

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_SLIPS = {
    r"^[^\"'#]*[\u2018-\u201e]": 'Replace its curly quotes with straight ones (")',
    r"^[^\"'#]*[\u00a0\u202f\u200b]": "It holds an invisible space, as from a web page; type it again",
    r"=\s*\"[^\"]*\\": "Write / between folders, or put text with a backslash in single quotes",
    r"=\s*-?\d+,\d+\s*(#|$)": "Write a point before decimals",
    r"=\s*(?i:true|false|yes|no|on|off)\s*(#|$)": "Write true or false, in lower case",
    r"=\s*[^\W\d]": "Put quotes round the text",
}


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(path, f"is not valid TOML ({error})", _remedy(text, str(error))) from None


def _remedy(text: str, error: str) -> str:
    """The line itself is not shown, since it may hold a password."""
    if "overwrite" in error:
        return "Give each key once"
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1 if number else -1]
    return next((remedy for slip, remedy in _SLIPS.items() if re.search(slip, line)), "Correct that line")
