"""Turn the boot partition of Raspberry Pi OS into one room's."""

from dataclasses import dataclass
from functools import cache

from roomseer_deploy.flash.boot_partition import BootPartition
from roomseer_deploy.flash.pi_os import PiOs
from roomseer_deploy.flash.room_setup import RoomSetup, host_name
from roomseer_deploy.flash.software import Software
from roomseer_deploy.installer import kit
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.keys import new_ssh_key
from roomseer_edge.core.errors import InputError

_SLACK_BYTES = 4 * 2**20
"""For half-used clusters and the log."""


@dataclass(frozen=True)
class WrittenCard:
    """What the site needs to know of a card, besides its room."""

    system: PiOs
    host_key: str
    """The public half. The key is made here, so that even the first connection is checked."""


class Flasher:
    """Writes rooms' kits to boot partitions. It gathers the software once for each system."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._software = cache(Software.gather)

    def check(self, boot: BootPartition, room: RoomSetup) -> PiOs:
        """Refuses a system that cannot take the room, and writes nothing."""
        system = PiOs.recognise(boot)
        needed_bytes = self._software(system.target).size_bytes + room.size_bytes + _SLACK_BYTES
        if needed_bytes > (free_bytes := boot.free_bytes()):
            cause = f"its boot partition has {free_bytes >> 20} MiB free, and {needed_bytes >> 20} are needed"
            raise InputError(boot.origin, cause, "Use a stock image, or a smaller bundle")
        return system

    def write(self, boot: BootPartition, room: RoomSetup) -> WrittenCard:
        system, config = self.check(boot, room), room.config
        private_key, public_key = new_ssh_key()
        packed = self._software(system.target).kit(
            room.files | {kit.HOST_KEY: private_key},
            identity=room.identity,
            admin_key=self._site.ssh_public_key,
            host_name=host_name(room.name),
            time_zone=config.time_zone,
        )
        files = {f"{kit.CARD_FOLDER}/{name}": content for name, content in packed.items()}
        cmdline = boot.read("cmdline.txt").decode(errors="replace")
        boot.write(files | system.starting_files(cmdline, host_name(room.name), config.wifi_country))
        return WrittenCard(system, public_key)
