"""Users' folders, as they arrive from a Mac, Windows, a NAS or a USB stick."""

import os
from functools import cache
from pathlib import Path
from unicodedata import normalize

_CLUTTER = frozenset(
    {
        "thumbs.db",
        "desktop.ini",
        "icon\r",
        "@eadir",
        "$recycle.bin",
        "system volume information",
        "lost+found",
    }
)


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX")) or name.lower() in _CLUTTER


def entries(folder: Path) -> list[Path]:
    """What the user put there, in the same order however the accents in its names are stored."""
    paths = (path for path in folder.iterdir() if not _is_clutter(path.name))
    return sorted(paths, key=lambda path: normalize("NFC", path.name))


def subfolders(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if path.is_dir() and not path.name.startswith("__")]


def files_below(folder: Path) -> list[Path]:
    """Links to files count, and links to folders, which may lead in a circle, do not."""
    found = []
    for path in entries(folder):
        if not path.is_dir():
            found.append(path)
        elif not path.is_symlink():
            found += files_below(path)
    return found


def _name_key(name: str) -> str:
    """Equal for the names that a Mac or Windows takes for one."""
    return normalize("NFC", name).casefold()


class FileFinder:
    """A look-up of the files that a table names, whatever their slashes, letter case or form of accents."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listed = cache(_by_key)

    def find(self, written: str) -> Path | None:
        """None if no file fits, or several do."""
        path = self._folder
        for part in Path(written.replace("\\", "/")).parts:
            if os.access(path / part, os.F_OK):  # Path.exists raises for a name that is too long
                path /= part
            elif path.is_dir() and len(alike := self._listed(path).get(_name_key(part), [])) == 1:
                path = alike[0]
            else:
                return None
        return path if path.is_file() else None


def _by_key(folder: Path) -> dict[str, list[Path]]:
    paths: dict[str, list[Path]] = {}
    for path in folder.iterdir():
        paths.setdefault(_name_key(path.name), []).append(path)
    return paths
