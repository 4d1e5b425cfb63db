"""Show what a push would take from each room, and ask before it does."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import typer

from roomseer.descent import known_bundle, last_pushed, rules_of
from roomseer_deploy.fleet import shelf
from roomseer_deploy.fleet.device import Device
from roomseer_deploy.fleet.plans import Step, warning_of
from roomseer_deploy.fleet.session import BUNDLE, Fleet
from roomseer_deploy.site import shipped
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.errors import FailureError, InputError
from roomseer_edge.core.messages import printable
from roomseer_edge.core.names import name_list
from roomseer_edge.updates.instructions import Instruction
from roomseer_trainer.comparison import compare


def agreed(steps: Sequence[Step], is_all_agreed: bool) -> list[Instruction]:
    """A room that would lose something of its own is left as it is, unless somebody says yes."""
    losses = [warning_of(step.instruction.device, step.loss) for step in steps if step.loss]
    if losses and not is_all_agreed:
        print(*losses, sep="\n")
        if not _says_yes("Go ahead there too?"):
            print("Left as they are. To go ahead without asking, add --yes.")
            steps = [step for step in steps if not step.loss]
    if not steps:
        raise typer.Exit(1)
    return [step.instruction for step in steps]


def check_bundle(fleet: Fleet, names: Sequence[str], bundle: Bundle, is_all_agreed: bool) -> None:
    """Print its comparison with each bundle that it replaces. A loss stops the push, unless agreed to."""
    rooms: dict[Path | str | None, list[str]] = {}
    for name in names:
        rooms.setdefault(_replaced(fleet, fleet.devices[name]), []).append(name)
    losing = []
    for replaced, own in rooms.items():
        if old := _opened(fleet, own[0], replaced):
            comparison = compare(old, bundle, rules_of(fleet.site, own))
            print(comparison.described(own), flush=True)
            losing += own if comparison.losses else []
        else:
            print(
                printable(
                    f"Not compared in {name_list(own)}: the bundle there is not known to this workstation."
                )
            )
    if losing and not is_all_agreed and not _says_yes("Push it all the same?"):
        raise FailureError(
            f"Nothing was sent, since {name_list(losing)} would lose something. To go ahead, add --yes."
        )


def _replaced(fleet: Fleet, device: Device) -> Path | str | None:
    """The bundle that waits for the device, or else the one that it runs: its copy, or only its version."""
    parcels, kept = fleet.parcels(device), device.updates.kept
    is_settled = device.report.bundle and not fleet.waiting(device, BUNDLE)
    if pushed := kept if is_settled else parcels:
        for parcel in parcels:
            if parcel.id == pushed[-1].id:
                shelf.fetch_missing(fleet, parcel)
        return shipped.pushed_path(fleet.site, pushed[-1].id)
    return (None if kept else device.report.bundle) or shipped.flashed_path(fleet.site, device.name)


def _opened(fleet: Fleet, device: str, replaced: Path | str | None) -> Bundle | None:
    """A device of which nothing at all is known may have what the site last pushed."""
    with suppress(InputError):
        if isinstance(replaced, str):
            return known_bundle(fleet.site, device, replaced)
        return Bundle.read(replaced) if replaced else last_pushed(fleet.site, None)
    return None


def _says_yes(question: str) -> bool:
    """Without a terminal there is nobody to ask."""
    if not sys.stdin.isatty():
        return False
    print(f"{question} [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
