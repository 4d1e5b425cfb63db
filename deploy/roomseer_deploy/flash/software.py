"""The part of a kit that is the same for every room: the software for one kind of device."""

import hashlib
import json
import time
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from roomseer_deploy.flash import wheels
from roomseer_deploy.flash.wheels import Target
from roomseer_deploy.installer import kit
from roomseer_edge import __version__

Files = dict[str, bytes]

_UNITS = Path(__file__).parent / "units"
_EDGE_FILES_OF_INSTALLER = ("__init__.py", "core/__init__.py", "core/errors.py", "core/files.py")


@dataclass(frozen=True)
class Software:
    """The installer, wheels and systemd units for one kind of device. Their hash names the release."""

    target: Target
    files: Files = field(repr=False)

    @classmethod
    def gather(cls, target: Target) -> "Software":
        name, content = wheels.project_wheel()
        files = {kit.INSTALLER: _installer(), f"{kit.WHEELS}/{name}": content}
        files |= {f"{kit.WHEELS}/{path.name}": path.read_bytes() for path in wheels.dependency_wheels(target)}
        units = [path for path in _UNITS.glob("roomseer*") if path.stem != "roomseer-dashboard"]
        files |= {f"{kit.UNITS}/{path.name}": path.read_bytes() for path in units}
        return cls(target, files)

    @cached_property
    def hashes(self) -> dict[str, str]:
        return _hashes(self.files)

    @property
    def size_bytes(self) -> int:
        return sum(map(len, self.files.values()))

    @property
    def release(self) -> str:
        listing = json.dumps(self.hashes, sort_keys=True)
        return f"{__version__}-{hashlib.sha256(listing.encode()).hexdigest()[:10]}"

    def kit(self, private: Files | None = None, **about: Any) -> Files:
        """The files of a kit.

        The manifest comes last, so that a half-written kit is never taken for whole.
        """
        private, target = private or {}, self.target
        hashes = self.hashes | _hashes(private)
        manifest = kit.Manifest(
            self.release, target.python, target.machine, int(time.time()), hashes, **about
        )
        return self.files | private | {kit.MANIFEST: json.dumps(asdict(manifest), indent=1).encode()}


def _installer() -> bytes:
    deploy, edge = wheels.package_files("roomseer_deploy"), wheels.package_files("roomseer_edge")
    files = {name: deploy[name] for name in deploy if name.split("/")[1] in ("__init__.py", "installer")}
    files |= {name: edge[name] for name in edge if name.partition("/")[2] in _EDGE_FILES_OF_INSTALLER}
    return wheels.zipped(
        files | {"__main__.py": b"from roomseer_deploy.installer.main import main\nmain()\n"}
    )


def _hashes(files: Files) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
