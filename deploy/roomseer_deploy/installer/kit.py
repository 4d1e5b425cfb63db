"""A kit: the folder that a device is installed from. An upgrade's kit has no `private` part."""

import hashlib
import json
import platform
import sys
from dataclasses import dataclass
from pathlib import Path

from roomseer_deploy.installer.system import StepError, remove, shred

FORMAT_VERSION = 1
MANIFEST = "kit.json"
INSTALLER = "installer.pyz"
WHEELS = "wheels"
UNITS = "units"
PRIVATE = "private"
SETTINGS = "private/etc"
NETWORK = "private/network.json"
HOST_KEY = "private/host_key"

CARD_FOLDER = "roomseer"
CARD_LOG = "roomseer.log"


@dataclass(frozen=True)
class Manifest:
    """A kit's `kit.json`: its release, the system that it is for, and the hash of every file."""

    release: str
    """The software's version and a hash of its files."""
    python: str
    machine: str
    made_at_s: int
    sha256: dict[str, str]
    identity: str = ""
    """SITE/DEVICE"""
    admin_key: str = ""
    host_name: str | None = None
    """For a fresh card. A running machine keeps its name, its time zone and its SSH server's settings."""
    time_zone: str | None = None
    version: int = FORMAT_VERSION


def read_manifest(kit: Path) -> Manifest:
    """Refuses a kit that is damaged, or meant for another system."""
    manifest = Manifest(**json.loads((kit / MANIFEST).read_bytes()))
    for name, expected in manifest.sha256.items():
        if not (kit / name).is_file() or hashlib.sha256((kit / name).read_bytes()).hexdigest() != expected:
            raise StepError(f"{name} is damaged or missing. Flash again, on another card if it recurs.")
    found = f"Python {sys.version_info.major}.{sys.version_info.minor} on {platform.machine()}"
    if found != (wanted := f"Python {manifest.python} on {manifest.machine}"):
        raise StepError(f"The software is for {wanted}, and this is {found}. Use `roomseer flash --ssh`.")
    return manifest


def destroy(kit: Path) -> None:
    """Remove a kit and overwrite its secrets. The manifest goes first, so a remnant is never installed."""
    remove(kit / MANIFEST)
    for file in (kit / PRIVATE).rglob("*"):
        if file.is_file():
            shred(file)
    remove(kit / PRIVATE)
    remove(kit)
