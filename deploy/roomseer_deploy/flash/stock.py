"""The stock image, from which each room gets a copy of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from roomseer_deploy.flash import image
from roomseer_deploy.flash.boot_partition import STOCK_IMAGE, PartitionInImage
from roomseer_deploy.flash.cards import Flasher, WrittenCard
from roomseer_deploy.flash.programs import program
from roomseer_deploy.flash.room_setup import RoomSetup
from roomseer_deploy.flash.scratch import scratch_folder
from roomseer_deploy.installer import kit
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import cache_dir


@dataclass
class StockImage:
    """An operating system's image as it was downloaded, and the copies that are made of it for rooms.

    No room's secrets ever reach what is copied, so no copy can hold them, even in a free cluster.
    """

    origin: Path
    flasher: Flasher
    progress: image.Progress
    size_bytes: int = field(init=False)
    _source: Path = field(init=False)

    def __post_init__(self) -> None:
        program("mcopy", "mtools")
        self.size_bytes, self._source = image.size_bytes(self.origin), self.origin

    @contextmanager
    def prepared_for(self, rooms: Sequence[RoomSetup]) -> Iterator[None]:
        """For several rooms, it is unpacked once, and checked against the one that needs the most space."""
        if len(rooms) == 1:
            yield
            return
        with self._copy_in(cache_dir()) as boot:
            self.flasher.check(boot, max(rooms, key=lambda room: room.size_bytes))
            self._source = boot.image
            yield

    @contextmanager
    def image_for(self, room: RoomSetup, folder: Path) -> Iterator[tuple[Path, WrittenCard]]:
        """A temporary file, somewhere below the folder."""
        with self._copy_in(folder) as boot:
            yield boot.image, self.flasher.write(boot, room)

    @contextmanager
    def _copy_in(self, folder: Path) -> Iterator[PartitionInImage]:
        with scratch_folder(folder) as scratch:
            copy = scratch / "unfinished"
            boot = PartitionInImage(self.origin, copy, image.unpack(self._source, copy, self.progress))
            if kit.CARD_FOLDER in boot.names():  # that room's secrets would stay in the free clusters
                raise InputError(self.origin, "was already flashed for a room", STOCK_IMAGE)
            yield boot
