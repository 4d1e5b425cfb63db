"""The commands `roomseer privacy`, `pause`, `resume` and `forget`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomseer_cli.fleet import surveyed_fleet
from roomseer_cli.options import SiteOption
from roomseer_edge.core.errors import FailureError, InputError
from roomseer_edge.core.files import write_atomically
from roomseer_edge.core.messages import printable
from roomseer_edge.core.names import listed, name_list

if TYPE_CHECKING:
    from roomseer_deploy.privacy.pauses import PauseResult

RoomsArgument = Annotated[list[str], typer.Argument(metavar="ROOM...", help="The devices' names.")]

_REMARKS = {
    "differs": "Not running what the settings say: {}. See the sheet, and `roomseer push --settings`.",
    "not compared": "Not compared, since their settings cannot be read: {}. See `roomseer status`.",
    "not reported": "Not reporting what they run: {}. See the sheet, and `roomseer upgrade`.",
    "offline": "Offline, and given as last reported: {}.",
    "never seen": "Never seen: {}.",
}


def privacy(
    rooms: Annotated[list[str] | None, typer.Argument(metavar="[ROOM]...", help="Default: all.")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the two files.")] = Path(),
    site: SiteOption = Path(),
) -> None:
    """Write a printable sheet and door notices, from what each device reports that it runs.

    Example: roomseer privacy --out council
    """
    from roomseer_deploy.privacy.sheet import Sheet
    from roomseer_deploy.privacy.wording import counted

    with surveyed_fleet(site) as fleet:
        sheet = Sheet(fleet.site, fleet.chosen(rooms))
    documents = {"privacy-sheet": sheet.as_html(), "door-notices": sheet.door_notices_as_html()}
    for kind, html in documents.items():
        write_atomically(path := out / f"{fleet.site.name}-{kind}.html", html.encode())
        print(f"Wrote {path}")
    agreeing = sum(not room.marks for room in sheet.rooms)
    print(f"Online, and running what the settings say: {agreeing} of {counted(len(sheet.rooms), 'room')}.")
    for mark, remark in _REMARKS.items():
        if names := sheet.marked(mark):
            print(remark.format(name_list(names)))


def pause(rooms: RoomsArgument, site: SiteOption = Path()) -> None:
    """Close the camera and the microphone of rooms until `resume`. It exits 1 unless all confirm it.

    Example: roomseer pause room-101
    """
    from roomseer_deploy.privacy import pauses

    with surveyed_fleet(site) as fleet:
        outcomes = pauses.pause(fleet, fleet.chosen(rooms))
    _conclude(outcomes)


def resume(rooms: RoomsArgument, site: SiteOption = Path()) -> None:
    """End the pause of rooms, though not their pause hours. It exits 1 if one stays paused.

    Example: roomseer resume room-101
    """
    from roomseer_deploy.privacy import pauses

    with surveyed_fleet(site) as fleet:
        outcomes = pauses.resume(fleet, fleet.chosen(rooms))
    _conclude(outcomes)


def forget(
    room: Annotated[str, typer.Argument(help="The device's name, even if it was revoked.")],
    yes: Annotated[bool, typer.Option("--yes", help="Erase without asking.")] = False,
    site: SiteOption = Path(),
) -> None:
    """Erase a room's history and samples, here and on its device. It exits 1 until the device confirms it.

    Example: roomseer forget room-101
    """
    from roomseer_deploy.privacy import erasure
    from roomseer_deploy.site.folder import Site

    opened = Site.open(site)
    erasure.check_known(opened, room)
    if not (yes or sys.stdin.isatty()):
        raise InputError("roomseer forget", "cannot ask without a terminal", "To erase for good, add --yes")
    if not (yes or typer.confirm(f"Erase the history, verdicts and samples of {room} for good?")):
        raise FailureError("Nothing was erased.")
    print(erasure.erase_here(opened, room), flush=True)
    try:
        print(erasure.erase_on_device(opened, room))
    finally:
        print("Not erased:", *erasure.out_of_reach(opened), sep="\n  - ", flush=True)


def _conclude(outcomes: Mapping[str, "PauseResult"]) -> None:
    """One line for all the rooms that fared alike. It leaves out none that still needs somebody's care."""
    for outcome in dict.fromkeys(outcomes.values()):
        names = [name for name, own in outcomes.items() if own == outcome]
        print(printable(f"{name_list(names) if outcome.is_done else listed(names)}: {outcome.text}"))
    if not all(outcome.is_done for outcome in outcomes.values()):
        raise typer.Exit(1)
