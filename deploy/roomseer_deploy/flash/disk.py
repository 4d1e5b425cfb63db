"""A card in a reader: refuse any disk that might be something else, write it, and read it back."""

import json
import mmap
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roomseer_deploy.flash.boot_partition import PartitionInImage
from roomseer_deploy.flash.guard import Contents
from roomseer_deploy.flash.image import BLOCK_BYTES, Progress, boot_offset_bytes
from roomseer_deploy.flash.programs import last_line, program
from roomseer_edge.core.errors import InputError

SPARE_BYTES = 2**30
"""Beyond the image: two releases of the software, apt's packages and the outbox."""

_COLUMNS = "NAME,TYPE,SIZE,VENDOR,MODEL,SERIAL,TRAN,RM,RO,FSTYPE,LABEL,UUID,MOUNTPOINT"
_SYSTEM_MOUNTS = {"/", "/boot", "/boot/efi", "/boot/firmware", "/home", "/usr", "/var", "[SWAP]"}
_FIND_IT = "Find the card with `lsblk`"


@dataclass(frozen=True)
class Card:
    """A removable disk, as `lsblk` describes it. `inspect` refuses one that is not safe to erase."""

    path: Path
    facts: dict[str, Any]
    contents: Contents

    @classmethod
    def inspect(cls, path: Path, image_bytes: int) -> "Card":
        facts = _lsblk(path)
        parts = list(_with_children(facts))
        mounts = [part["mountpoint"] for part in parts if part["mountpoint"]]
        if facts["type"] == "part":
            raise InputError(path, "is a partition", "Name the whole card, such as /dev/sdb or /dev/mmcblk0")
        if _SYSTEM_MOUNTS.intersection(mounts) or any(map(_is_in_a_volume, parts)):
            raise InputError(path, "is a system disk", _FIND_IT)
        if not (facts["rm"] or facts["tran"] == "usb" or facts["name"].startswith(("mmcblk", "loop"))):
            raise InputError(path, "is a built-in disk, not a card", _FIND_IT)
        if mounts:
            raise InputError(path, f"is mounted at {last_line(mounts[0])}", "If it is the card, unmount it")
        if not facts["size"]:
            raise InputError(path, "has no card in it", "Insert one, and give the reader a moment")
        if facts["size"] < image_bytes + SPARE_BYTES:
            cause = f"holds {_gb(facts['size'])}, and {_gb(image_bytes + SPARE_BYTES)} are needed"
            raise InputError(path, cause, "Insert a larger card")
        if facts["ro"]:
            raise InputError(path, "is write-protected", "Move the card's lock switch")
        if not os.access(path, os.R_OK | os.W_OK):
            raise InputError(path, "may not be written by you", f"Run `sudo chown $USER {path}`")
        return cls(path, facts, _contents(path.resolve()))

    @property
    def model(self) -> str:
        return " ".join(f"{self.facts['vendor'] or ''} {self.facts['model'] or ''}".split()) or "unnamed"

    def __str__(self) -> str:
        lines = [f"{self.path}: {self.model}, {_gb(self.facts['size'])}"]
        for part in self.facts.get("children", []):
            lines.append(f"{part['name']}: {_gb(part['size'])} {part['fstype'] or ''} {part['label'] or ''}")
        return "\n  ".join(map(last_line, lines))

    def write(self, image: Path, progress: Progress) -> None:
        """The partition table goes last, so that a card that was not written whole does not boot."""
        total_bytes = image.stat().st_size
        if Card.inspect(self.path, total_bytes) != self:
            raise InputError(self.path, "is no longer the card that was shown", "Run the command again")
        # O_EXCL keeps it from being mounted meanwhile. O_DIRECT reads the card itself, not the page cache.
        descriptor = os.open(self.path, os.O_RDWR | os.O_EXCL | os.O_DIRECT)
        with os.fdopen(descriptor, "r+b", buffering=0), image.open("rb") as source:
            later = range(BLOCK_BYTES, total_bytes, BLOCK_BYTES)
            _write_block(descriptor, 0, bytes(BLOCK_BYTES))
            for offset in later:
                _write_block(descriptor, offset, os.pread(source.fileno(), BLOCK_BYTES, offset))
                progress("Writing", offset, later[-1])
            os.fsync(descriptor)
            for offset in later:
                self._verify(descriptor, offset, os.pread(source.fileno(), BLOCK_BYTES, offset))
                progress("Verifying", offset, later[-1])
            self._verify(descriptor, 0, bytes(BLOCK_BYTES))  # a counterfeit card wraps round
            first = source.read(BLOCK_BYTES)
            _write_block(descriptor, 0, first)
            os.fsync(descriptor)
            self._verify(descriptor, 0, first)

    def _verify(self, descriptor: int, offset: int, expected: bytes) -> None:
        with mmap.mmap(-1, len(expected)) as aligned:
            if os.preadv(descriptor, [aligned], offset) != len(expected) or aligned[:] != expected:
                raise InputError(self.path, "does not read back as it was written", "Use another card")


def _contents(disk: Path) -> Contents:
    """mtools reads any disk but a floppy as it does an image file."""
    try:
        offset_bytes = boot_offset_bytes(disk)
    except InputError:  # it has other partitions than a Pi's, or none
        return Contents()
    return Contents.of(PartitionInImage(disk, disk, offset_bytes))


def _write_block(descriptor: int, offset: int, block: bytes) -> None:
    with mmap.mmap(-1, len(block)) as aligned:  # as O_DIRECT requires
        aligned.write(block)
        os.pwrite(descriptor, aligned, offset)


def _lsblk(path: Path) -> dict[str, Any]:
    command = [
        program("lsblk", "util-linux"),
        "--json",
        "--bytes",
        f"--output={_COLUMNS}",
        str(path.resolve()),
    ]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    disks: list[dict[str, Any]] = [] if result.returncode else json.loads(result.stdout)["blockdevices"]
    if not disks:
        raise InputError(path, "is no card", _FIND_IT)
    return disks[0]


def _with_children(facts: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield facts
    for child in facts.get("children", []):
        yield from _with_children(child)


def _is_in_a_volume(facts: dict[str, Any]) -> bool:
    """LVM, RAID, ZFS or an open encrypted disk."""
    return facts["type"] not in ("disk", "part", "loop") or (facts["fstype"] or "").endswith("_member")


def _gb(size_bytes: int) -> str:
    return f"{size_bytes / 1e9:.1f} GB"
