"""Make a room's card: as an image file, on the card itself, or on its mounted boot partition."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from roomseer_deploy.flash import image
from roomseer_deploy.flash.boot_partition import (
    STOCK_IMAGE,
    BootPartition,
    MountedPartition,
    PartitionInImage,
)
from roomseer_deploy.flash.disk import Card
from roomseer_deploy.flash.image import Progress
from roomseer_deploy.flash.packing import RoomSetup, Software, host_name
from roomseer_deploy.flash.pi_os import PiOs
from roomseer_deploy.flash.programs import program
from roomseer_deploy.installer import kit
from roomseer_deploy.site.flashed import save_flash_record
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.host_keys import pin_host_keys
from roomseer_deploy.site.keys import new_ssh_key
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import cache_dir, check_writable, sync_folder

_SLACK_BYTES = 4 * 2**20
"""For half-used clusters and the log."""

Confirm = Callable[[str], None]
"""Is told what would be lost, and raises unless the user agrees."""


@dataclass(frozen=True)
class Flasher:
    """Writes Raspberry Pi OS and one room's kit to an image file, a card or a mounted boot partition."""

    site: Site
    room: RoomSetup
    confirm: Confirm
    progress: Progress

    def write_image(self, stock: Path, out: Path) -> PiOs:
        program("mcopy", "mtools")
        image_bytes = image.size_bytes(stock)
        is_device = out.is_block_device() or out.resolve().parent == Path("/dev")
        return (
            self._write_card(stock, Card.inspect(out, image_bytes))
            if is_device
            else self._write_file(stock, out)
        )

    def write_boot_folder(self, folder: Path) -> PiOs:
        return self._customise(MountedPartition(folder))

    def _write_card(self, stock: Path, card: Card) -> PiOs:
        self.confirm(f"Everything on this disk will be erased:\n{card}")
        with _scratch(cache_dir()) as scratch:
            boot = self._unpack(stock, Path(scratch))
            system = self._customise(boot)
            card.write(boot.image, self.progress)
        return system

    def _write_file(self, stock: Path, out: Path) -> PiOs:
        if out.suffix == ".xz" or (out.exists() and (out.samefile(stock) or not out.is_file())):
            raise InputError(out, "cannot be the output", "Name a new .img file, or a card")
        if out.exists():
            self.confirm(f"{out} will be replaced.")
        out = out.resolve()
        with _scratch(out.parent) as scratch:
            boot = self._unpack(stock, Path(scratch))
            system = self._customise(boot)
            with boot.image.open("rb") as file:
                os.fsync(file.fileno())
            boot.image.replace(out)
        sync_folder(out.parent)
        return system

    def _unpack(self, stock: Path, scratch: Path) -> PartitionInImage:
        boot = image.unpack(stock, scratch / "unfinished", self.progress)
        if kit.CARD_FOLDER in boot.names():  # that room's secrets would stay in the free clusters
            raise InputError(stock, "was already flashed for a room", STOCK_IMAGE)
        return boot

    def _customise(self, boot: BootPartition) -> PiOs:
        system, config = PiOs.recognise(boot), self.room.config
        # Made here, so that even the first connection is checked. Only the public half is kept.
        private_key, public_key = new_ssh_key()
        packed = Software.gather(system.target).kit(
            self.room.files | {kit.HOST_KEY: private_key},
            identity=self.room.identity,
            admin_key=self.site.ssh_public_key,
            host_name=host_name(config.device),
            time_zone=config.time_zone,
        )
        files = {f"{kit.CARD_FOLDER}/{name}": content for name, content in packed.items()}
        cmdline = boot.read("cmdline.txt").decode(errors="replace")
        files |= system.starting_files(cmdline, host_name(config.device), config.wifi_country)
        needed_bytes, free_bytes = sum(map(len, files.values())) + _SLACK_BYTES, boot.free_bytes()
        if needed_bytes > free_bytes:
            cause = f"its boot partition has {free_bytes >> 20} MiB free, and {needed_bytes >> 20} are needed"
            raise InputError(boot.origin, cause, "Use a stock image, or a smaller bundle")
        boot.write(files)
        pin_host_keys(self.site, config.device, [public_key])
        save_flash_record(self.site, config.device, self.room.record)
        return system


def _scratch(parent: Path) -> "tempfile.TemporaryDirectory[str]":
    check_writable(parent)
    parent.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix=".roomseer-", dir=parent.absolute())
