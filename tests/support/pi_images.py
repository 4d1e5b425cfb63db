"""Small stand-ins for Raspberry Pi OS images: a real partition table and FAT, with made-up files in it."""

import gzip
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.needs import need

BOOT_OFFSET_BYTES = 2**20
CMDLINE = "console=serial0,115200 console=tty1 root=PARTUUID=0badcafe-02 rootfstype=ext4 rootwait"
_RELEASES = {  # the date in issue.txt, the kernel's compiler, the end of cmdline.txt
    "bookworm": ("2025-05-13", "12.2.0-14", "quiet init=/usr/lib/raspberrypi-sys-mods/firstboot"),
    "early-trixie": ("2025-10-01", "14.2.0-19", "resize"),
    "trixie": ("2025-12-04", "14.2.0-19", "resize"),
    "future": ("2027-10-01", "16.1.0-1", "resize"),
}

# As lsblk describes them.
_BLANK = dict.fromkeys(("vendor", "model", "serial", "tran", "fstype", "label", "uuid", "mountpoint"))
_BLANK |= {"size": 32 * 10**9}
PARTITION = _BLANK | {"name": "sdb1", "type": "part", "fstype": "exfat", "label": "PHOTOS"}
CARD_READER = _BLANK | {"name": "sdb", "type": "disk", "model": "SD Reader", "tran": "usb"}
CARD_READER |= {"rm": True, "ro": False, "children": [PARTITION]}


def boot_files(release):
    date, compiler, ending = _RELEASES[release]
    banner = f"\0Linux version 6.12.47+rpt-rpi-v8 (a@b) (aarch64-linux-gnu-gcc (Debian {compiler}))\0"
    files = {
        "cmdline.txt": f"{CMDLINE} {ending}\n".encode(),
        "config.txt": b"arm_64bit=1\n",
        "issue.txt": f"Raspberry Pi reference {date}\n".encode(),
        "kernel8.img": gzip.compress(banner.encode()),
    }
    if release in ("trixie", "future"):
        files |= {"user-data": b"#cloud-config\n", "meta-data": b"dsmode: local\n", "network-config": b"#\n"}
    return files


def make_boot_folder(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def make_image(path, files, boot_mib=16):
    need(all(map(shutil.which, ("sfdisk", "mformat"))), "fdisk and mtools are not installed")
    with path.open("wb") as file:
        file.truncate((boot_mib + 2) * 2**20)
        file.seek((boot_mib + 1) * 2**20)
        file.write(b"the root partition")
    table = f"label: dos\nstart=2048,size={boot_mib * 2048},type=c\nstart={(boot_mib + 1) * 2048},type=83\n"
    quietly = ["--quiet", "--no-reread", "--no-tell-kernel"]
    subprocess.run(["sfdisk", *quietly, path], input=table.encode(), check=True)
    mtools(path, "mformat", *(["-F"] if boot_mib > 32 else []), "-T", boot_mib * 2048, "-v", "bootfs", "::")
    with tempfile.TemporaryDirectory() as folder:
        mtools(path, "mcopy", *make_boot_folder(Path(folder), files).iterdir(), "::")
    return path


def copy_boot_partition(image, folder):
    folder.mkdir(parents=True, exist_ok=True)
    mtools(image, "mcopy", "-s", "-n", "::*", folder)
    return folder


def mtools(image, name, *arguments):
    command = [name, "-i", f"{image}@@{BOOT_OFFSET_BYTES}", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True).stdout
