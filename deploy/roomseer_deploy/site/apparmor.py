"""The steps that let Mosquitto into a site's folder. Ubuntu confines it to its own folders with AppArmor."""

import re
import shlex
from pathlib import Path

_PROFILE_NAMES = ("mosquitto", "usr.sbin.mosquitto")


def apparmor_steps(broker_folder: Path, root: Path = Path("/")) -> list[str]:
    """The lines that tell the user how to admit the folder. Empty if no profile is in the way."""
    profiles = root / "etc/apparmor.d"
    if _read(root / "sys/module/apparmor/parameters/enabled") != "Y\n":
        return []
    for name in _PROFILE_NAMES:
        profile, local = profiles / name, profiles / "local" / name
        missing = [rule for rule in _rules(broker_folder) if rule not in _read(local).splitlines()]
        if missing and profile.exists() and not (profiles / "disable" / name).exists():
            return [
                "AppArmor keeps Mosquitto out of the site's folder. Let it in, once:",
                f"  printf '%s\\n' {shlex.join(missing)} | sudo tee -a {shlex.quote(str(local))}",
                f"  sudo apparmor_parser --replace {shlex.quote(str(profile))}",
            ]
    return []


def _rules(broker_folder: Path) -> list[str]:
    """It reads its settings and keys, and writes only its database and its process id."""
    literal = re.sub(
        r'[*?\[\]{}^"\\]', lambda special: f"\\{ord(special[0]):03o}", str(broker_folder.resolve())
    )
    return [f'"{literal}/{{,**}}" r,', f'"{literal}/data/**" rwk,']


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
