"""A Pi's boot partition: mounted, or inside an image file, where mtools reaches it without root."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from roomseer_deploy.flash.programs import last_line, program
from roomseer_deploy.flash.software import Files
from roomseer_deploy.installer import kit
from roomseer_deploy.installer.system import shred
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import check_writable, write_atomically

STOCK_IMAGE = "Use a stock Raspberry Pi OS Lite (64-bit), Bookworm or Trixie"


class BootPartition(Protocol):
    """The files of a Pi's boot partition, wherever that lies."""

    @property
    def origin(self) -> Path: ...

    def names(self) -> set[str]:
        """Of its top folder, in lower case."""

    def read(self, name: str) -> bytes: ...

    def free_bytes(self) -> int: ...

    def write(self, files: Files) -> None: ...


@dataclass(frozen=True)
class MountedPartition:
    """A boot partition that is mounted as a folder."""

    origin: Path

    def names(self) -> set[str]:
        if not self.origin.is_dir():
            raise InputError(self.origin, "is no folder", "Name the card's mounted boot partition, bootfs")
        return {path.name.lower() for path in self.origin.iterdir()}

    def read(self, name: str) -> bytes:
        return (self.origin / name).read_bytes()

    def free_bytes(self) -> int:
        replaced = sum(path.stat().st_size for path in (self.origin / kit.CARD_FOLDER).rglob("*"))
        return shutil.disk_usage(self.origin).free + replaced

    def write(self, files: Files) -> None:
        """What it replaces may be another room's secrets, or an imaging tool's, and is overwritten."""
        check_writable(self.origin)
        kit.destroy(self.origin / kit.CARD_FOLDER)
        for name, content in files.items():
            path = self.origin / name
            if path.exists() and name != "cmdline.txt":
                shred(path)
            write_atomically(path, content, 0o600)
            if _read_from_medium(path) != content:
                raise InputError(path, "does not read back as it was written", "Use another card")


@dataclass(frozen=True)
class PartitionInImage:
    """A boot partition inside an image file, read and written with mtools."""

    origin: Path
    """The image that the user named."""
    image: Path
    """Its unpacked copy."""
    offset_bytes: int

    def names(self) -> set[str]:
        listing = self._mtools("mdir", "-a", "-b", "::").decode(errors="replace")
        return {line.removeprefix("::").strip("/").lower() for line in listing.splitlines()}

    def read(self, name: str) -> bytes:
        return self._mtools("mcopy", f"::{name}", "-")

    def free_bytes(self) -> int:
        found = re.search(rb"([\d ]+) bytes free", self._mtools("mdir", "::"))
        return int(found[1].replace(b" ", b"")) if found else 0

    def write(self, files: Files) -> None:
        with tempfile.TemporaryDirectory(dir=self.image.parent) as scratch:
            for name, content in files.items():
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).write_bytes(content)
            self._mtools("mcopy", "-s", "-Q", "-D", "o", *map(str, sorted(Path(scratch).iterdir())), "::")
        for name, content in files.items():
            if self.read(name) != content:
                raise InputError(self.origin, f"{name} does not read back as it was written", STOCK_IMAGE)

    def _mtools(self, name: str, *arguments: str) -> bytes:
        # From the image's folder, since mtools gives "@@" and ":" in a path a meaning.
        command = [program(name, "mtools"), "-i", f"{self.image.name}@@{self.offset_bytes}", *arguments]
        environment = os.environ | {"MTOOLS_SKIP_CHECK": "1"}
        result = subprocess.run(
            command, cwd=self.image.parent, env=environment, stdin=subprocess.DEVNULL, capture_output=True
        )
        if result.returncode:
            reason = last_line(result.stderr.decode(errors="replace"))
            raise InputError(self.origin, f"mtools cannot use its boot partition ({reason})", STOCK_IMAGE)
        return result.stdout


def _read_from_medium(path: Path) -> bytes:
    with path.open("rb") as file:
        if hasattr(os, "posix_fadvise"):  # not on macOS
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return file.read()
