"""Tells a power cut from a crash: only after a power cut has the kernel a new boot id.

The record lies outside `updates/`, since an upgrade can go back to a release that would take a ledger
with a new key for a damaged one, and drop its privacy masks.
"""

import logging
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import write_atomically

logger = logging.getLogger(__name__)

BOOT_ID_FILE = Path("/proc/sys/kernel/random/boot_id")
MAX_POWER_CUTS = 5
"""In one trial. An update that takes the whole board down looks like a power cut, but keeps doing it."""


class _Run(BaseModel):
    boot_id: str | None = None
    has_raised: bool = False
    trial: str = ""
    power_cuts: int = 0
    """During that trial."""


class BootRecord:
    """A device's `boot.json`: the boot in which it last ran, and how often it has lost power in a trial."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "boot.json"
        self._boot_id = boot_id()
        try:
            self._run = _Run.model_validate_json(self._path.read_bytes())
        except (OSError, ValueError):
            self._run = _Run()

    def blame(self, trial: str) -> str | None:
        """For a last run that did not end in good order: why that counts against the trial, if it does.

        `trial` is any name for what was on trial.
        """
        last = self._run
        if last.has_raised or (last.boot_id and last.boot_id == self._boot_id):
            return "the device crashed during its trial"
        if not (last.boot_id and self._boot_id):
            return "the device crashed or lost power during its trial"
        power_cuts = 1 + (last.power_cuts if last.trial == trial else 0)
        self._run = last.model_copy(update={"trial": trial, "power_cuts": power_cuts})
        return (
            f"the board went down {power_cuts} times during its trial"
            if power_cuts > MAX_POWER_CUTS
            else None
        )

    def note_start(self) -> None:
        self._save(boot_id=self._boot_id, has_raised=False)

    def note_exception(self) -> None:
        """So that a power cut before the next start does not excuse it."""
        self._save(has_raised=True)

    def _save(self, **changes: object) -> None:
        before, self._run = self._run, self._run.model_copy(update=changes)
        if self._run == before:
            return
        try:
            write_atomically(self._path, self._run.model_dump_json().encode(), mode=0o600)
        except InputError as error:
            logger.warning("%s", error)
            with suppress(OSError):
                self._path.unlink()  # an earlier boot's id would excuse every crash


def boot_id() -> str | None:
    """None on a system that has none, such as macOS."""
    try:
        return BOOT_ID_FILE.read_text().strip()
    except OSError:
        return None
