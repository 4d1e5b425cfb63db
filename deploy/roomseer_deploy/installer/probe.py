"""Describe this machine in a line of JSON. The workstation sends this file to a device's Python."""

import json
import os
import platform
import sys
from pathlib import Path

if __name__ == "__main__":
    root = Path(os.environ.get("ROOMSEER_ROOT", "/"))
    current = root / "opt/roomseer/current"
    is_settled = current.is_symlink() and not (root / "opt/roomseer/fallback").exists()
    keys = [file.read_text() for file in sorted(root.glob("etc/ssh/*host*key.pub"))]
    facts = {
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "machine": platform.machine() if sys.maxsize > 2**32 else "a 32-bit system",
        "glibc": platform.libc_ver()[1],
        "is_root": os.getuid() == 0,
        "is_jetson": (root / "etc/nv_tegra_release").exists(),
        "release": current.resolve().name if is_settled else None,
        "host_keys": [" ".join(key.split()[:2]) for key in keys],
    }
    print(json.dumps(facts))
