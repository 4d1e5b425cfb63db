"""An operating system's image file. It is only ever read; the work is done on a copy."""

import io
import lzma
import math
import os
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from roomseer_deploy.flash.boot_partition import STOCK_IMAGE
from roomseer_edge.core.errors import InputError

Progress = Callable[[str, int, int], None]
"""Is told the step, the bytes done and the bytes in all."""

BLOCK_BYTES = 4 * 2**20
MAX_IMAGE_BYTES = 32 * 2**30
_SECTOR_BYTES = 512
_XZ_MAGIC = b"\xfd7zXZ\0"
_FAT_TYPES, _LINUX_TYPE = (0x0B, 0x0C, 0x0E), 0x83
_DOWNLOAD_AGAIN = "Download it again"


def size_bytes(image: Path) -> int:
    """Unpacked, as its partition table has it."""
    with _opened(image) as reader:
        return _layout(reader.read(_SECTOR_BYTES), image)[1]


def boot_offset_bytes(disk: Path) -> int:
    """Of a card too, whose root partition grows at the first boot."""
    with disk.open("rb") as file:
        return _layout(file.read(_SECTOR_BYTES), disk, max_bytes=math.inf)[0]


def unpack(image: Path, copy: Path, progress: Progress) -> int:
    """Returns where the boot partition begins. The copy is sparse, and for its owner alone."""
    copy.touch(0o600, exist_ok=False)
    with _opened(image) as reader, copy.open("wb") as out:
        block = reader.read(BLOCK_BYTES)
        offset_bytes, total_bytes = _layout(block, image)
        while block:
            if block == bytes(len(block)):
                out.seek(len(block), os.SEEK_CUR)
            else:
                out.write(block)
            if out.tell() > MAX_IMAGE_BYTES:
                raise InputError(image, f"is larger than {MAX_IMAGE_BYTES >> 30} GiB", STOCK_IMAGE)
            progress("Preparing", min(out.tell(), total_bytes), total_bytes)
            block = reader.read(BLOCK_BYTES)
        if out.tell() < total_bytes:
            raise InputError(image, "is cut short", _DOWNLOAD_AGAIN)
        out.truncate(-(-out.tell() // _SECTOR_BYTES) * _SECTOR_BYTES)
    return offset_bytes


def _layout(start: bytes, image: Path, max_bytes: float = MAX_IMAGE_BYTES) -> tuple[int, int]:
    """Where the boot partition begins, and where the last one ends."""
    if start[510:512] != b"\x55\xaa":
        raise InputError(image, "is no disk image", "Give an .img or .img.xz file")
    boot, root, *_ = partitions = list(struct.iter_unpack("<4xB3xII", start[446:510]))
    end_bytes = max(first + count for _, first, count in partitions) * _SECTOR_BYTES
    if boot[0] not in _FAT_TYPES or root[0] != _LINUX_TYPE or end_bytes > max_bytes:
        raise InputError(image, "does not have the partitions of Raspberry Pi OS", STOCK_IMAGE)
    return boot[1] * _SECTOR_BYTES, end_bytes


@contextmanager
def _opened(image: Path) -> Iterator[io.BufferedIOBase]:
    if not image.is_file() or not os.access(image, os.R_OK):
        raise InputError(image, "is no file that can be read", "Check the path")
    with image.open("rb") as file:
        try:
            with lzma.LZMAFile(file) if file.peek().startswith(_XZ_MAGIC) else file as reader:
                yield reader
        except (EOFError, lzma.LZMAError):
            raise InputError(image, "is cut short or damaged", _DOWNLOAD_AGAIN) from None
