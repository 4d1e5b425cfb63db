"""The commands `roomseer flash` and `roomseer upgrade`."""

import signal
import sys
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.changes import refresh_rooms
from roomseer_cli.options import SiteOption, ToOption
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.names import name_list


def flash(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Devices that `roomseer site add` made.")
    ] = None,
    all_rooms: Annotated[bool, typer.Option("--all", help="Every room that is not yet flashed.")] = False,
    image: Annotated[
        Path | None, typer.Option(metavar="OS.img.xz", help="Raspberry Pi OS Lite (64-bit), as downloaded.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DEVICE|FILE|DIR", help="The card, the image file, or a folder for NAME.img."),
    ] = None,
    boot: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The mounted boot partition of a freshly written card. {room} stands for each room's name.",
        ),
    ] = None,
    ssh: Annotated[
        str | None, typer.Option(metavar="USER@HOST", help="A running Jetson or Pi, where USER has sudo.")
    ] = None,
    bundle: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The models. Default: the config's, or the starter.")
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Labels to print. Default, for several: the site's labels.html"),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Erase cards and files without asking.")] = False,
    site: SiteOption = Path(),
) -> None:
    """Make rooms' devices: their cards, images of them, or an install over SSH.

    For several rooms it asks for each card, and goes on with the rest when it is run again.

    Example: roomseer flash --all --image raspios-lite-arm64.img.xz --out /dev/sdX
    """
    from roomseer_cli.flash import work
    from roomseer_cli.flash.rooms import checked_rooms
    from roomseer_deploy.flash.labels import LABELS_FILE, write_labels
    from roomseer_deploy.site.flashed import unflashed_names
    from roomseer_deploy.site.folder import Site

    names = list(dict.fromkeys(names or ()))
    is_batch = all_rooms or len(names) > 1
    if bool(names) == all_rooms:
        raise InputError("roomseer flash", "needs one list of rooms", "Give either NAME... or --all")
    if [bool(image), bool(boot), bool(ssh)].count(True) != 1 or bool(image) != bool(out):
        raise InputError(
            "roomseer flash", "needs one place to write", "Give --image with --out, or --boot, or --ssh"
        )
    if ssh and is_batch:
        raise InputError("--ssh", "is one machine", "Name one room")
    for stop in (signal.SIGTERM, signal.SIGHUP):  # the unfinished image holds secrets
        if signal.getsignal(stop) is not signal.SIG_IGN:  # as under nohup
            signal.signal(stop, signal.default_int_handler)

    opened = Site.open(site)
    if not (names or opened.device_names):
        raise InputError(opened.folder, "has no devices", "Add some with `roomseer site add`")
    chosen = names or unflashed_names(opened)
    refresh_rooms(opened, chosen)
    rooms = checked_rooms(opened, chosen, bundle)
    if len(names) > 1:
        rooms = work.without_finished(opened, rooms)
    place = out or boot
    batch = work.planned_batch(opened, rooms, image, place, yes, is_batch) if place and rooms else None
    if labels or is_batch:  # before the cards, so that each gets its label as it leaves the reader
        labels = labels or site / LABELS_FILE
        write_labels(opened, names or opened.device_names, labels)
        print(f"The labels are in {labels}. Print it from a browser.", flush=True)
    if ssh:
        work.install_over_ssh(opened, rooms[names[0]], ssh)
    if batch:
        work.write_cards(batch, rooms, is_batch)
    if all_rooms:
        print("Every room is flashed.")


def upgrade(
    to: ToOption = None,
    trial: Annotated[
        float,
        typer.Option(metavar="SECONDS", min=0, max=3600, help="How long the new software must run well."),
    ] = 90,
    site: SiteOption = Path(),
) -> None:
    """Move devices to this workstation's software, over SSH. The first is the canary.

    A device that fares worse goes back by itself. It exits 1 unless every device has the software.

    Example: roomseer upgrade --to room-101 room-102
    """
    from roomseer_deploy.flash.upgrade import upgrade
    from roomseer_deploy.site.folder import Site
    from roomseer_deploy.site.operator_password import warn_of_sharers

    opened = Site.open(site)
    if not (names := to or opened.device_names):
        raise InputError(opened.folder, "has no devices", "Add one with `roomseer site add`")
    for name in names:
        opened.device_config_path(name)  # raises, with a suggestion
    print(f"Each device that needs the upgrade tries it for {trial:g} s.", file=sys.stderr)
    is_well, passed_over = True, defaultdict(list)
    for outcome in upgrade(opened, names, trial):
        is_well &= outcome.is_good
        if outcome.is_passed_over:
            passed_over[outcome.state].append(outcome)
            continue
        print(f"{outcome.device:{max(map(len, names))}}  {outcome.state:11}  {outcome.detail}", flush=True)
    for state, (first, *others) in passed_over.items():
        reason = first.detail and f" {first.device}: {first.detail}"
        print(f"{1 + len(others)} {state}: {name_list([each.device for each in (first, *others)])}.{reason}")
    warn_of_sharers(opened)
    if not is_well:
        sys.exit(1)
