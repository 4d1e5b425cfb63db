"""The command `roomseer site add`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomseer_cli.changes import print_outcomes
from roomseer_cli.options import SiteOption
from roomseer_cli.site.prompts import read_secret
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.names import name_list

if TYPE_CHECKING:
    from roomseer_deploy.site.folder import Site

logger = logging.getLogger(__name__)


def add(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Rooms.")] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Columns: Room, and any of Wi-Fi, Wi-Fi password...")
    ] = None,
    wifi: Annotated[str | None, typer.Option(metavar="SSID", help="The named rooms' Wi-Fi network.")] = None,
    password_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Its password. Default: ask for it.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Give a revoked device's name and settings to a new one.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Drop hand edits to what the list and the rule files give.")
    ] = False,
    site: SiteOption = Path(),
) -> None:
    """Add devices, or update them and show what changed. Keys and hand edits are kept.

    Example: roomseer site add --csv rooms.csv
    """
    from roomseer_deploy.site.broker_process import broker_instructions, reload_broker
    from roomseer_deploy.site.devices import add_devices
    from roomseer_deploy.site.folder import Site
    from roomseer_deploy.site.mosquitto import write_broker_folder
    from roomseer_deploy.site.operator_password import warn_of_sharers
    from roomseer_deploy.site.revocation import learn_revocations
    from roomseer_deploy.site.rooms import RoomRow, read_rooms

    opened = Site.open(site)
    if bool(names) == bool(csv) or (wifi and csv) or (password_file and not wifi):
        remedy = "Give either NAME... [--wifi SSID [--password-file FILE]] or --csv FILE"
        raise InputError("roomseer site add", "needs one list of rooms", remedy)
    cells = {}
    if wifi:
        cells = {
            "wifi_ssid": wifi,
            "wifi_password": read_secret("Wi-Fi password", password_file, "--password-file"),
        }
    rooms = read_rooms(csv) if csv else [RoomRow(name, "roomseer site add", cells) for name in names or ()]
    if replace:
        learn_revocations(opened)
        _check_replaceable(opened, [room.name for room in rooms], is_named=bool(names))
    outcomes = add_devices(opened, rooms, replace, overwrite)
    print_outcomes(outcomes)
    kinds = {outcome.kind for outcome in outcomes.values()}
    if csv and (unlisted := [name for name in opened.device_names if name not in outcomes]):
        logger.info("Not in this list, and left in the site: %s.", name_list(unlisted))
    if any(outcome.needs_push for outcome in outcomes.values()):
        logger.info("To send the changes, run `roomseer push --settings`.")
    warn_of_sharers(opened)
    if "revoked" in kinds:
        remedy = "To give a revoked device's name to a new one, add --replace"
        if names:
            raise InputError("roomseer site add", "a revoked device was left as it is", remedy)
        print(f"{remedy}.")
    if "replaced" in kinds and not opened.settings.existing_broker:
        write_broker_folder(opened)
        if not reload_broker(opened):
            print(f"The broker has yet to admit the name again. {broker_instructions(opened)}")


def _check_replaceable(site: "Site", names: list[str], is_named: bool) -> None:
    """A whole list may hold rooms that are in use beside those to replace."""
    in_use = sorted(set(names).intersection(site.device_names))
    remedy = (
        "For a dead unit, run `roomseer site replace {0}`. For a lost one, `roomseer site revoke {0}` first"
    )
    if in_use and is_named:
        raise InputError(in_use[0], "was not revoked, so nothing was replaced", remedy.format(in_use[0]))
    if in_use and site.revoked_names.isdisjoint(names):
        logger.warning("No room in the list was revoked, so none is replaced. %s.", remedy.format("ROOM"))
