"""Private folders for unfinished images, which hold a room's secrets and must not outlast the command."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from roomseer_deploy.site.storage import locked_folder
from roomseer_edge.core.files import check_writable

_PREFIX = ".roomseer-flash-"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """It is locked while in use. One that is not was left by a kill or a power cut, and is removed here."""
    check_writable(parent)
    parent.mkdir(parents=True, exist_ok=True)
    for earlier in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError), locked_folder(earlier, waits=False) as is_abandoned:
            if is_abandoned and any(earlier.iterdir()):  # an empty one may be about to be locked
                shutil.rmtree(earlier)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent.absolute()) as name,
        locked_folder(Path(name), waits=False),
    ):
        yield Path(name)
