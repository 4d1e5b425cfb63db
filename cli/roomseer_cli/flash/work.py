"""What `roomseer flash` does, once its options are understood."""

import sys
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import typer

from roomseer_cli.flash.rooms import CheckedRoom
from roomseer_cli.flash.terminal import TerminalOperator, show_progress
from roomseer_deploy.flash import running
from roomseer_deploy.flash.batch import Batch
from roomseer_deploy.flash.cards import Flasher
from roomseer_deploy.flash.destinations import ROOM, BootFolders, Destination, image_destination
from roomseer_deploy.flash.ssh import RemoteError
from roomseer_deploy.flash.stock import StockImage
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.errors import FailureError, InputError
from roomseer_edge.core.names import name_list


def install_over_ssh(site: Site, room: CheckedRoom, address: str) -> None:
    try:
        running.install(site, room.setup.name, room.setup.bundle, address)
    except RemoteError as error:
        raise FailureError(f"{address}: {error}") from error
    print(f"{room.setup.name} is running on {address}, with the bundle {room.bundle_version}.")


def without_finished(site: Site, rooms: Mapping[str, CheckedRoom]) -> dict[str, CheckedRoom]:
    if finished := [name for name, room in rooms.items() if room.setup.is_on_a_card(site)]:
        print(f"Already flashed with these settings: {name_list(finished)}. To repeat one, name it alone.")
    return {name: room for name, room in rooms.items() if name not in finished}


def planned_batch(
    site: Site, rooms: Mapping[str, CheckedRoom], image: Path | None, place: Path, yes: bool, is_batch: bool
) -> Batch:
    """Without an image, the place is a boot partition."""
    flasher, operator = Flasher(site), TerminalOperator(has_agreed=yes)
    destination: Destination = BootFolders(flasher, place)
    if image:
        destination = image_destination(StockImage(image, flasher, show_progress), place, operator, is_batch)
    is_shared = is_batch and destination.is_shared
    if is_shared and len(rooms) > 1 and not sys.stdin.isatty():
        remedy = f"Run it in one, or give each room a place of its own with {ROOM} in the path"
        raise InputError(place, "takes one card after another, and there is no terminal to ask in", remedy)
    swapper = operator if is_shared and sys.stdin.isatty() else None
    return Batch(site, [room.setup for room in rooms.values()], destination, is_batch, swapper)


def write_cards(batch: Batch, rooms: Mapping[str, CheckedRoom], is_batch: bool) -> None:
    try:
        with closing(batch.run()) as cards:
            for room, card in cards:
                contents = f"{card.system}, with the bundle {rooms[room.name].bundle_version}"
                place = batch.destination.place(room.name)
                print(f"{place} is {room.name}: {contents}. It holds the room's secrets.", flush=True)
    except (KeyboardInterrupt, typer.Abort, InputError, OSError) as error:
        has_begun = len(batch.waiting) < len(rooms) or isinstance(error, KeyboardInterrupt | typer.Abort)
        if is_batch and has_begun and batch.waiting:
            left = name_list(batch.waiting)
            print(f"\nStill to flash: {left}. Run the same command again to go on.", file=sys.stderr)
        raise
