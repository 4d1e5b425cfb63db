"""The samples on a device's disk: encrypted, capped, and gone after two weeks."""

import logging
import shutil
import time
from contextlib import suppress
from pathlib import Path

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import sync_folder, write_atomically
from roomseer_edge.samples.encryption import encrypted
from roomseer_edge.samples.sample import Sample

logger = logging.getLogger(__name__)

MAX_SAMPLES, MAX_BYTES = 1000, 8_000_000
KEPT_DAYS = 14


class SampleStore:
    """A folder with one encrypted file for each sample."""

    def __init__(self, folder: Path, public_key: str) -> None:
        self._folder, self._public_key = folder, public_key
        self._is_failing = False

    def add(self, sample: Sample) -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            content = encrypted(sample.model_dump_json().encode(), self._public_key)
            write_atomically(self._folder / f"{sample.id}.{sample.reason}", content, mode=0o600)
            self._is_failing = False
        except (InputError, OSError) as error:
            if not self._is_failing:
                logger.warning("Samples are not being kept: %s", error)
            self._is_failing = True
        self.prune()

    def ids(self) -> list[str]:
        return [path.stem for path in self._paths()]

    def read(self, sample_id: str) -> bytes | None:
        return next((path.read_bytes() for path in self._paths() if path.stem == sample_id), None)

    def erase(self) -> int:
        """Returns how many there were, or raises OSError."""
        count = len(self._paths())
        with suppress(FileNotFoundError):
            shutil.rmtree(self._folder)
            sync_folder(self._folder.parent)
        return count

    def prune(self) -> None:
        """When it is full, doubtful moments go first, and then the oldest."""
        with suppress(OSError):
            files = [(path, path.stat()) for path in self._paths()]
            files.sort(key=lambda file: (file[0].suffix == ".doubt", -file[1].st_mtime_ns))
            count = total_bytes = 0
            for path, status in files:
                has_room = count < MAX_SAMPLES and total_bytes + status.st_size <= MAX_BYTES
                if has_room and time.time() - status.st_mtime < KEPT_DAYS * 86_400:
                    count, total_bytes = count + 1, total_bytes + status.st_size
                else:
                    path.unlink()

    def _paths(self) -> list[Path]:
        return sorted(self._folder.glob("[!.]*"))
