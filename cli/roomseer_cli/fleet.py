"""The commands `roomseer push` and `rollback`."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomseer_cli.changes import refresh_rooms
from roomseer_cli.options import SiteOption, ToOption, duration_s
from roomseer_edge.core.errors import InputError

if TYPE_CHECKING:
    from roomseer_deploy.fleet.session import Fleet

YesOption = Annotated[bool, typer.Option("--yes", help="Do not ask, even if a room would lose something.")]


def push(
    bundle: Annotated[Path | None, typer.Argument(help="From `roomseer export`.")] = None,
    settings: Annotated[
        bool, typer.Option("--settings", help="Push each device's device.toml, with its rules.")
    ] = False,
    to: ToOption = None,
    soak: Annotated[
        str, typer.Option(metavar="DURATION", help="How long to watch the canary, such as 30m.")
    ] = "0s",
    patience: Annotated[
        str, typer.Option(metavar="DURATION", help="For a device to reconnect with new settings.")
    ] = "2m",
    yes: YesOption = False,
    site: SiteOption = Path(),
) -> None:
    """Send a bundle or settings to the devices, signed, to a canary first. It exits 1 if one fails.

    It shows how the bundle differs from those that it replaces, and asks before any loss.

    Example: roomseer push office.zip --soak 30m
    """
    from roomseer_cli.losses import agreed, check_bundle
    from roomseer_deploy.fleet import plans, shelf
    from roomseer_deploy.fleet.claim import held
    from roomseer_deploy.fleet.rollout import Rollout
    from roomseer_deploy.fleet.terminal import terminal_display
    from roomseer_deploy.site.emotions import check_no_emotions
    from roomseer_deploy.site.folder import Site
    from roomseer_edge.bundle.reader import Bundle

    if settings == (bundle is not None):
        raise InputError("roomseer push", "takes a bundle or --settings", "Give one of them")
    soak_s, patience_s = duration_s(soak, "--soak"), max(duration_s(patience, "--patience"), 1)
    parcel, content = shelf.read_parcel(bundle) if bundle else (None, b"")
    opened, models = Site.open(site), Bundle.read(bundle) if bundle else None
    if models:
        check_no_emotions(opened, models)
    if settings:
        refresh_rooms(opened, to or opened.device_names)
    with held(opened, f"bundle {parcel.version}" if parcel else "settings") as fleet:
        if parcel and models:
            instructions = agreed(plans.push_bundle(fleet, to, parcel, soak_s), yes)
            check_bundle(fleet, [each.device for each in instructions], models, yes)
        else:
            instructions = agreed(plans.push_settings(fleet, to, patience_s), yes)
        with terminal_display() as display:
            if parcel:
                shelf.upload(fleet, parcel, content, display)
            Rollout(fleet, instructions, display).run(soak_s)
        shelf.clear_unused(fleet)


def rollback(
    settings: Annotated[
        bool, typer.Option("--settings", help="Take back the last settings instead.")
    ] = False,
    to: ToOption = None,
    yes: YesOption = False,
    site: SiteOption = Path(),
) -> None:
    """Take the devices that got the last bundle back to the one before. No privacy mask or pause is removed.

    Example: roomseer rollback --to room-101
    """
    from roomseer_cli.losses import agreed
    from roomseer_deploy.fleet import plans
    from roomseer_deploy.fleet.rollout import Rollout
    from roomseer_deploy.fleet.terminal import terminal_display

    with surveyed_fleet(site) as fleet:
        steps = (plans.roll_back_settings if settings else plans.roll_back_bundle)(fleet, to)
        if not steps:
            cause = (
                "there is no push of settings to take back" if settings else "no device runs a pushed bundle"
            )
            raise InputError("roomseer rollback", cause, "See `roomseer status`")
        instructions = agreed(steps, yes)
        with terminal_display() as display:
            Rollout(fleet, instructions, display).run()
    if settings:
        print("The files under devices/ are unchanged: mend them before the next push.")


def surveyed_fleet(folder: Path) -> AbstractContextManager["Fleet"]:
    from roomseer_deploy.fleet.session import surveyed
    from roomseer_deploy.site.folder import Site

    return surveyed(Site.open(folder))
