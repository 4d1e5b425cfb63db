"""The command `roomseer site replace`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.options import SiteOption
from roomseer_edge.core.errors import InputError


def replace(
    name: Annotated[str, typer.Argument(metavar="ROOM", help="The room whose unit is dead.")],
    yes: Annotated[bool, typer.Option("--yes", help="Even if it is online, or a mask is lost.")] = False,
    site: SiteOption = Path(),
) -> None:
    """Give a dead unit's room new keys for a new one. Its name, settings, bundle and history stay.

    For a unit that is lost or stolen, use `site revoke`. Example: roomseer site replace room-101
    """
    from roomseer_deploy.flash.ssh import ADDRESS_FILE
    from roomseer_deploy.fleet.replacement import replace_unit
    from roomseer_deploy.site.broker_process import broker_instructions, reload_broker
    from roomseer_deploy.site.folder import Site
    from roomseer_deploy.site.mosquitto import write_broker_folder
    from roomseer_deploy.site.revocation import StillAdmitted

    def refuse_unless_agreed(objection: str) -> None:
        if not yes:
            raise InputError(name, objection, "To replace it anyway, add --yes")

    opened = Site.open(site)
    try:
        has_changed = replace_unit(opened, name, refuse_unless_agreed)
    except StillAdmitted as error:
        sys.exit(f"{name} is not replaced yet. {error}\nThen run `roomseer site replace {name}` again.")
    print(f"{name} {'has' if has_changed else 'already has'} new keys, and keeps its settings and history.")
    if opened.settings.existing_broker:
        print("On an existing broker, the old card can still log in, just as the new one will.")
    else:
        print("The broker refuses the old unit's certificate.")
        write_broker_folder(opened)
        if not reload_broker(opened):
            print(f"It has yet to admit the new one. {broker_instructions(opened)}")
    if (address := opened.device_config_path(name).with_name(ADDRESS_FILE)).exists():
        print(f"If the new unit gets another address, change or delete {address}.")
    if opened.device_config(name).privacy_masks:
        print(f"A new camera aims differently, so check its privacy masks with `roomseer preview {name}`.")
    print("Wipe or destroy the old card, since it holds the room's passwords.")
    print(f"A unit that is lost or stolen needs `roomseer site revoke {name}` instead.")
    print(f"Next, flash the new unit: roomseer flash {name} --image OS.img.xz --out /dev/sdX")
