"""Which systems roomseer runs on, and what a command must arrange on them before it loads its libraries."""

import ctypes
import importlib.util
import logging
import os
import platform
from pathlib import Path

from roomseer_edge.core.errors import InputError

logger = logging.getLogger(__name__)

_CORES = Path("/sys/devices/system/cpu")
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_BIND, _MS_REC, _MS_SLAVE = 0x1000, 0x4000, 0x80000


def check_system() -> None:
    """Locks, private files and child processes are all done in the ways of Unix."""
    if not all(map(importlib.util.find_spec, ("fcntl", "resource"))):
        raise InputError("roomseer", "needs Linux or macOS", "On Windows, install it inside WSL 2")


def hide_offline_cores(cores: Path = _CORES) -> None:
    """Have this process and its children see only the online cores. Call it before any thread starts.

    On ARM, importing ONNX Runtime aborts while a core is present but offline, as in a Jetson's lower power
    modes. roomseer.service arranges the same for itself.
    """
    online, present = cores / "online", cores / "present"
    if platform.machine() != "aarch64" or not online.exists() or online.read_text() == present.read_text():
        return
    try:
        _take_own_mounts()
        _call("mount", bytes(online), bytes(present), None, ctypes.c_ulong(_MS_BIND), None)
    except OSError as error:
        logger.warning(
            "Some cores are offline and cannot be hidden (%s), so ONNX Runtime may abort. "
            "If it does, use sudo, or choose a mode with every core with `nvpmodel`.",
            error.strerror,
        )


def _take_own_mounts() -> None:
    """Without root, that takes a user namespace, in which the user stays who they are."""
    user, group = os.geteuid(), os.getegid()
    _call("unshare", _CLONE_NEWNS | (_CLONE_NEWUSER if user else 0))
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _call("mount", None, b"/", None, ctypes.c_ulong(_MS_REC | _MS_SLAVE), None)  # no other process sees ours


def _call(name: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
