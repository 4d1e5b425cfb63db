"""Where rooms are flashed to: image files, cards in a reader, or mounted boot partitions."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from roomseer_deploy.flash.boot_partition import MountedPartition
from roomseer_deploy.flash.cards import Flasher, WrittenCard
from roomseer_deploy.flash.disk import Card
from roomseer_deploy.flash.guard import CardGuard, Contents
from roomseer_deploy.flash.room_setup import RoomSetup
from roomseer_deploy.flash.stock import StockImage
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import cache_dir, check_writable, sync_folder
from roomseer_edge.core.names import name_list

ROOM = "{room}"
"""In a path, it stands for each room's name."""


class Operator(Protocol):
    """The person who flashes."""

    def confirm(self, loss: str, insist: bool = False) -> None:
        """Raises unless they agree. `insist` asks even one who has agreed beforehand."""

    def await_card(self, room: str, place: Path, number: int, count: int) -> None: ...


class Destination(Protocol):
    """A place for each room."""

    @property
    def is_shared(self) -> bool:
        """Whether the rooms' cards take turns in one place."""

    def place(self, name: str) -> Path: ...

    def prepared_for(self, rooms: Sequence[RoomSetup]) -> AbstractContextManager[None]:
        """Does once what all rooms need, and refuses what can be seen to fail for any."""

    def write(self, room: RoomSetup, guard: CardGuard) -> WrittenCard:
        """Returns when all is written and read back."""


@dataclass(frozen=True)
class ImageFiles:
    """An image file for each room."""

    stock: StockImage
    pattern: Path
    operator: Operator
    is_shared = False

    def place(self, name: str) -> Path:
        return _filled_in(self.pattern, name)

    @contextmanager
    def prepared_for(self, rooms: Sequence[RoomSetup]) -> Iterator[None]:
        files = [self.place(room.name) for room in rooms]
        for file in files:
            is_unfit = file.exists() and (file.samefile(self.stock.origin) or not file.is_file())
            if is_unfit or file.suffix == ".xz" or _is_device(file):
                raise InputError(file, "cannot be the output", "Name a new .img file, or a card")
            check_writable(file.parent)
        if existing := [str(file) for file in files if file.exists()]:
            self.operator.confirm(f"{name_list(existing)} will be replaced.")
        with self.stock.prepared_for(rooms):
            yield

    def write(self, room: RoomSetup, guard: CardGuard) -> WrittenCard:
        out = self.place(room.name).resolve()
        with self.stock.image_for(room, out.parent) as (image, written):
            with image.open("rb") as file:
                os.fsync(file.fileno())
            image.replace(out)
        sync_folder(out.parent)
        return written


@dataclass
class CardReader:
    """One card after another in the same reader. Each is inspected afresh."""

    stock: StockImage
    device: Path
    operator: Operator
    _last_model: str | None = None
    is_shared = True

    def place(self, name: str) -> Path:
        return self.device

    def prepared_for(self, rooms: Sequence[RoomSetup]) -> AbstractContextManager[None]:
        return self.stock.prepared_for(rooms)

    def write(self, room: RoomSetup, guard: CardGuard) -> WrittenCard:
        card = Card.inspect(self.device, self.stock.size_bytes)
        guard.check(self.device, card.contents)
        # A reader that is unplugged gives up its name, and the next disk to be plugged in takes it.
        is_other_reader = self._last_model not in (None, card.model)
        self.operator.confirm(f"Everything on this disk will be erased:\n{card}", insist=is_other_reader)
        self._last_model = card.model
        with self.stock.image_for(room, cache_dir()) as (image, written):
            guard.note_overwriting(card.contents)
            card.write(image, self.stock.progress)
        return written


@dataclass(frozen=True)
class BootFolders:
    """The mounted boot partitions of freshly written cards."""

    flasher: Flasher
    pattern: Path

    @property
    def is_shared(self) -> bool:
        return ROOM not in str(self.pattern)

    def place(self, name: str) -> Path:
        return _filled_in(self.pattern, name)

    @contextmanager
    def prepared_for(self, rooms: Sequence[RoomSetup]) -> Iterator[None]:
        for room in () if self.is_shared else rooms:  # cards that take turns are yet to come
            self.flasher.check(MountedPartition(self.place(room.name)), room)
        yield

    def write(self, room: RoomSetup, guard: CardGuard) -> WrittenCard:
        boot = MountedPartition(self.place(room.name))
        self.flasher.check(boot, room)
        guard.check(boot.origin, contents := Contents.of(boot))
        guard.note_overwriting(contents)
        return self.flasher.write(boot, room)


def image_destination(stock: StockImage, out: Path, operator: Operator, is_batch: bool) -> Destination:
    """A card, one file, or a folder that gets NAME.img for each room."""
    if _is_device(out) and ROOM not in str(out):
        return CardReader(stock, out, operator)
    if ROOM in str(out) or not (is_batch or out.is_dir()):
        return ImageFiles(stock, out, operator)
    if not out.is_dir() and (out.exists() or out.suffix in (".img", ".xz")):
        raise InputError(out, "is one file, and each room needs its own", "Name a folder, or a card")
    return ImageFiles(stock, out / f"{ROOM}.img", operator)


def _is_device(path: Path) -> bool:
    """Also one that is not plugged in, whose name in /dev/disk must not become a folder of images."""
    real = path.resolve()
    return path.is_block_device() or (real.is_relative_to("/dev") and not real.is_relative_to("/dev/shm"))


def _filled_in(pattern: Path, name: str) -> Path:
    return Path(str(pattern).replace(ROOM, name))
