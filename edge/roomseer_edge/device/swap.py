"""Whether the kernel may write the service's memory, and so pictures and sound, to a disk."""

from pathlib import Path

REMEDY = (
    "Run `sudo systemctl restart roomseer`, which turns swap off if it must. "
    "Without the service, run `sudo swapoff --all`"
)

_SERVICE_LIMIT = "sys/fs/cgroup/system.slice/roomseer.service/memory.swap.max"
"""There only while the service runs under a kernel with the memory controller."""


def swap_within_reach(root: Path = Path("/")) -> list[str]:
    """The swap areas on a disk that the service could be paged out to."""
    if _read(root / _SERVICE_LIMIT) == "0":
        return []
    areas = [line.split()[0] for line in _read(root / "proc/swaps").splitlines()[1:]]
    return [area for area in areas if not _stays_in_memory(area, root)]


def _stays_in_memory(area: str, root: Path) -> bool:
    """zram does, unless it writes idle pages back to a file, as that of Raspberry Pi OS Trixie does."""
    backing = root / "sys/block" / Path(area).name / "backing_dev"
    return area.startswith("/dev/zram") and _read(backing) in ("", "none")


def _read(path: Path) -> str:
    return path.read_text().strip() if path.exists() else ""
