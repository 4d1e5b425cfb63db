"""The zones that a device once had. Home Assistant keeps an entity until it is told by name to remove it."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from roomseer_edge.config.strict import is_name
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text, write_atomically

REMEMBERED = 32
"""Each one lengthens the announcement."""


def former_zones(folder: Path, zones: Collection[str]) -> list[str]:
    """Those that earlier runs had and this one lacks. It notes this run's, if the disk lets it."""
    path, before = folder / "announced-zones.txt", []
    with suppress(InputError, OSError):
        before = [name for name in read_text(path).split() if is_name(name)]
    former = [name for name in before if name not in zones][-REMEMBERED:]
    if (names := [*former, *zones]) != before:
        with suppress(InputError, OSError):
            write_atomically(path, "".join(f"{name}\n" for name in names).encode())
    return former
