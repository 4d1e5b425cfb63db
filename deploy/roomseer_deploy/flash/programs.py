"""The workstation's programs that flashing relies on."""

import shutil

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import printable


def program(name: str, package: str) -> str:
    found = shutil.which(name)
    if found is None:
        raise InputError(name, "is not installed", f"Install the package {package}")
    return found


def last_line(output: str) -> str:
    """Fit for a terminal, although a device may have written it."""
    return printable(output.strip().rpartition("\n")[2]).strip()
