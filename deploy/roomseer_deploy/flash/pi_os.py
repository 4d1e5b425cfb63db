"""Recognise Raspberry Pi OS by its boot partition, and have its first boot start the installer.

The files that start it hold no secret, and no setting but the host name: the installer does the rest.
"""

import json
import re
import secrets
import zlib
from contextlib import suppress
from dataclasses import dataclass

from roomseer_deploy.flash.boot_partition import STOCK_IMAGE, BootPartition
from roomseer_deploy.flash.software import Files
from roomseer_deploy.flash.wheels import Target
from roomseer_deploy.installer.board import BOOT, MEMORY_CONTROLLER
from roomseer_deploy.installer.kit import CARD_FOLDER, CARD_LOG, INSTALLER
from roomseer_deploy.installer.setup import FIRST_RUN_ARGUMENTS, UNIT
from roomseer_edge.core.errors import InputError

_RELEASES_BY_GCC = {
    b"12": ("Bookworm", Target("3.11", "aarch64", "2.36")),
    b"14": ("Trixie", Target("3.13", "aarch64", "2.41")),
}
"""Each release builds its kernel with its own compiler, which the kernel names in its banner."""
_KERNELS_32_BIT = {"kernel.img", "kernel7.img", "kernel7l.img"}
_LAST_DATE_WITHOUT_CLOUD_INIT = b"2025-10-01"
_MAX_KERNEL_BYTES = 128 * 2**20
_INSTALLER = f"{BOOT}/{CARD_FOLDER}/{INSTALLER}"
_TAKE_CARD = f"test ! -e {_INSTALLER} || /usr/bin/python3 -I {_INSTALLER} take-card"

# Raspberry Pi OS corrects the path in cmdline.txt, and replaces the script's lines from `rm` on.
_FIRST_RUN = ("/boot/firstrun.sh", "reboot", "kernel-command-line.target")
_FIRST_RUN_SCRIPT = f"""#!/bin/sh
set -e
{_TAKE_CARD}
rm -f {BOOT}/firstrun.sh
"""


@dataclass(frozen=True)
class PiOs:
    """A release of Raspberry Pi OS, as recognised from its boot partition."""

    name: str
    target: Target
    has_cloud_init: bool

    def __str__(self) -> str:
        return f"Raspberry Pi OS {self.name}"

    @classmethod
    def recognise(cls, boot: BootPartition) -> "PiOs":
        names = boot.names()
        if names & _KERNELS_32_BIT:
            raise InputError(
                boot.origin, "is a 32-bit system, for which there is no ONNX Runtime", STOCK_IMAGE
            )
        if not names >= {"cmdline.txt", "config.txt", "issue.txt", "kernel8.img"}:
            raise InputError(boot.origin, "is not Raspberry Pi OS", STOCK_IMAGE)
        if CARD_LOG in names:
            raise InputError(boot.origin, "has already been started as a roomseer device", STOCK_IMAGE)
        compiler = re.search(rb"Linux version [^\0]*?\(Debian (\d+)\.", _unpacked(boot.read("kernel8.img")))
        if not compiler or compiler[1] not in _RELEASES_BY_GCC:
            raise InputError(boot.origin, "is neither Bookworm nor Trixie", STOCK_IMAGE)
        name, target = _RELEASES_BY_GCC[compiler[1]]
        # An imaging tool may have left cloud-init's files on a system that ignores them.
        date = re.search(rb"\d{4}-\d\d-\d\d", boot.read("issue.txt"))
        is_recent = name != "Bookworm" and (not date or date[0] > _LAST_DATE_WITHOUT_CLOUD_INIT)
        return cls(name, target, is_recent and "meta-data" in names)

    def starting_files(self, cmdline: str, host_name: str, wifi_country: str | None) -> Files:
        ours = (*FIRST_RUN_ARGUMENTS, MEMORY_CONTROLLER, "ds=nocloud", "cfg80211.ieee80211_regdom=")
        words = [MEMORY_CONTROLLER, *(word for word in cmdline.split() if not word.startswith(ours))]
        if wifi_country:
            words.append(f"cfg80211.ieee80211_regdom={wifi_country}")
        if self.has_cloud_init:
            instance = f"roomseer-{secrets.token_hex(8)}"
            files = _cloud_init_files(instance, host_name)
            words.append(f"ds=nocloud;i={instance}")
        else:
            files = {"firstrun.sh": _FIRST_RUN_SCRIPT}
            words += map("".join, zip(FIRST_RUN_ARGUMENTS, _FIRST_RUN, strict=True))
        files["cmdline.txt"] = " ".join(words) + "\n"
        return {name: text.encode() for name, text in files.items()}


def _cloud_init_files(instance: str, host_name: str) -> dict[str, str]:
    user_data = {
        "hostname": host_name,
        "manage_etc_hosts": True,
        "ssh_pwauth": False,
        # Unlike runcmd, bootcmd runs again after a power cut.
        "bootcmd": [
            _TAKE_CARD,
            f"if systemctl --quiet is-enabled {UNIT}; then systemctl start --no-block {UNIT}; fi",
        ],
    }
    # Wi-Fi is left out, or netplan would keep a copy of it that no later change replaces.
    network = {
        "version": 2,
        "renderer": "NetworkManager",
        "ethernets": {"eth0": {"dhcp4": True, "optional": True}},
    }
    return {  # JSON is YAML
        "user-data": f"#cloud-config\n{json.dumps(user_data, indent=2)}\n",
        "network-config": json.dumps({"network": network}, indent=2) + "\n",
        "meta-data": f"instance-id: {instance}\n",
    }


def _unpacked(kernel: bytes) -> bytes:
    with suppress(zlib.error):
        return zlib.decompressobj(wbits=31).decompress(kernel, _MAX_KERNEL_BYTES)  # gzip
    return kernel
