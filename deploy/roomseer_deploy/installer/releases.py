"""Versions of the software, each in its own virtual environment under /opt/roomseer/releases."""

import importlib.metadata
import re
import shutil
import venv
import zipfile
from pathlib import Path

from roomseer_deploy.installer.kit import INSTALLER, UNITS, WHEELS
from roomseer_deploy.installer.system import StepError, flush, link, path, put, remove, run

RELEASES = "/opt/roomseer/releases"
CURRENT = "/opt/roomseer/current"
FALLBACK = "/opt/roomseer/fallback"
"""Exists only while the current release is on trial."""

_COMPLETE = "complete"
_WIFI_TIMER = "roomseer-wifi.timer"
_ENABLED_UNITS = (
    "roomseer.service",
    "roomseer-network.path",
    "roomseer-network.service",
    "roomseer-revert.service",
    _WIFI_TIMER,
)
_COMMAND = """#!{python}
from roomseer_cli.main import main

if __name__ == "__main__":
    main()
"""


def unpack(kit: Path, name: str) -> Path:
    """Make a release's virtual environment from a kit.

    Needs no network, no pip and no python3-venv. A half-made release is made again.
    """
    release = path(RELEASES) / name
    if (release / _COMPLETE).exists():
        return release
    remove(release)
    venv.create(release, system_site_packages=True, symlinks=True)  # picamera2 comes from apt
    (packages,) = release.glob("lib/python*/site-packages")
    for wheel in (kit / WHEELS).glob("*.whl"):
        if not (wheel.name.startswith("onnxruntime-") and _system_has("onnxruntime-gpu")):
            _extract(wheel, packages)
    # The service cannot write here, and would otherwise compile at every start.
    run(release / "bin/python", "-I", "-m", "compileall", "-qq", "-x", "/tests/", packages, check=False)
    put(release / "bin/roomseer", _COMMAND.format(python=release / "bin/python").encode(), 0o755)
    shutil.copyfile(kit / INSTALLER, release / INSTALLER)
    shutil.copytree(kit / UNITS, release / UNITS, copy_function=shutil.copyfile)
    (release / UNITS).chmod(0o755)
    run(release / "bin/roomseer", "--version")
    flush(release)
    put(release / _COMPLETE, b"")
    return release


def make_current(release: Path) -> None:
    """Install a release's units and point `current` at it. The service runs it from its next start."""
    if path(CURRENT).exists() and not path(CURRENT).is_symlink():
        raise StepError(f"{CURRENT} was installed by hand. Move it away.")
    put(path("/etc/sysusers.d/roomseer.conf"), (release / UNITS / "roomseer.sysusers.conf").read_bytes())
    run("systemd-sysusers", "roomseer.conf")
    for unit in (release / UNITS).iterdir():
        if unit.suffix in (".service", ".path", ".timer"):
            put(path("/etc/systemd/system") / unit.name, unit.read_bytes())
    run("systemctl", "enable", *(name for name in _ENABLED_UNITS if (release / UNITS / name).exists()))
    flush(path("/etc"))
    link(path(CURRENT), release)
    link(path("/usr/local/bin/roomseer"), path(CURRENT) / "bin/roomseer")
    # A release that we go back to may lack it.
    run("systemctl", "start", "--no-block", _WIFI_TIMER, check=False)


def remove_all_but_current() -> None:
    for release in path(RELEASES).iterdir():
        if not release.samefile(path(CURRENT)):
            remove(release / _COMPLETE)
            remove(release)


def _extract(wheel: Path, packages: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for entry in archive.infolist():
            entry.filename = re.sub(r"^[^/]+\.data/(pure|plat)lib/(?=.)", "", entry.filename)
            archive.extract(entry, packages)


def _system_has(distribution: str) -> bool:
    return any(importlib.metadata.distributions(name=distribution))
