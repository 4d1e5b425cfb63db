"""The time for the first card and for each further one, to image files and to boot folders.

python -m benchmarks.flash [--image OS.img.xz] [--rooms N]

It runs the real command, with the real libraries and the starter, once they are downloaded. Without --image,
one is composed: a 512 MiB boot partition, and a root partition with 1.9 GB of this Python's files and 0.3 GB
that is empty. Each room's image takes 2 GB of the temporary folder, and the unpacked one 2 GB of the cache.
"""

import lzma
import statistics
import struct
import subprocess
import sysconfig
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from benchmarks.common import command_line, print_header, print_row
from support.command import COMMAND
from support.pi_images import BOOT_OFFSET_BYTES, boot_files, make_boot_folder, make_image
from support.sites import make_site

BOOT_MIB = 512
PIECE_BYTES = 32 * 2**20
FULL_PIECES, EMPTY_PIECES = 56, 10
_ROOT_SECTORS_AT = 474
"""In the partition table."""


def composed_image(folder: Path) -> Path:
    """An xz file may be a row of streams, so one piece is compressed once and repeated."""
    plain = make_image(folder / "plain.img", boot_files("trixie"), BOOT_MIB).read_bytes()
    head = bytearray(plain[: BOOT_OFFSET_BYTES + BOOT_MIB * 2**20])
    struct.pack_into("<I", head, _ROOT_SECTORS_AT, (FULL_PIECES + EMPTY_PIECES) * PIECE_BYTES // 512)
    files = bytearray()
    for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*")):
        if len(files) < PIECE_BYTES and path.is_file():
            files += path.read_bytes()
    pieces = head, files[:PIECE_BYTES].ljust(PIECE_BYTES, b"\1"), bytes(PIECE_BYTES)
    start, full, empty = (lzma.compress(piece, preset=1) for piece in pieces)
    (folder / "stock.img.xz").write_bytes(start + full * FULL_PIECES + empty * EMPTY_PIECES)
    return folder / "stock.img.xz"


def card_times_s(*arguments: object) -> list[float]:
    """From the command's start to the first card, and from each card to the next."""
    times_s, command = [time.monotonic()], [*COMMAND, "flash", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        for line in process.stdout:
            if "holds the room's secrets" in line:
                times_s.append(time.monotonic())
    assert process.returncode == 0, line
    return [later - earlier for earlier, later in pairwise(times_s)]


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--image", type=Path, help="default: a composed one")
    parser.add_argument("--rooms", type=int, default=5, help="besides the one that is flashed alone")
    arguments = parser.parse_args()
    names = [f"room-{number}" for number in range(1 + arguments.rooms)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in names:
            make_boot_folder(folder / "cards" / name, boot_files("trixie"))
        boot = "--boot", folder / "cards/{room}"
        card_times_s(names[0], *boot, "--site", make_site(folder / "downloads", names[:1]).folder)
        files = "--image", arguments.image or composed_image(folder), "--out", folder / "images/{room}.img"
        print_header("To", "One room alone", "The first of several", "Each further one (median)")
        for kind, options in {"boot folders": boot, "image files": files}.items():
            site = make_site(folder / kind, names).folder
            (alone_s,) = card_times_s(names[0], *options, "--site", site)
            first_s, *further_s = card_times_s("--all", *options, "--site", site)
            print_row(kind, *(f"{each:.1f} s" for each in (alone_s, first_s, statistics.median(further_s))))


if __name__ == "__main__":
    main()
