"""`roomseer flash` and `roomseer upgrade`"""

import logging
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.options import SiteOption, ToOption
from roomseer_edge.core.errors import FailureError, InputError

logger = logging.getLogger(__name__)


def flash(
    name: Annotated[str, typer.Argument(help="A device that `roomseer site add` made.")],
    image: Annotated[
        Path | None, typer.Option(metavar="OS.img.xz", help="Raspberry Pi OS Lite (64-bit), as downloaded.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE|DEVICE", help="The image file or the card to write.")
    ] = None,
    boot: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The mounted boot partition of a freshly written card.")
    ] = None,
    ssh: Annotated[
        str | None, typer.Option(metavar="USER@HOST", help="A running Jetson or Pi, where USER has sudo.")
    ] = None,
    bundle: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The models. Default: the config's, or the starter.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Erase the card or the file without asking.")] = False,
    site: SiteOption = Path(),
) -> None:
    """Make a room's device: its card, an image of it, or an install over SSH.

    Example: roomseer flash room-101 --image raspios-lite-arm64.img.xz --out /dev/sdX
    """
    from roomseer.bundles import load_bundle
    from roomseer_deploy.flash import running
    from roomseer_deploy.flash.cards import Flasher
    from roomseer_deploy.flash.packing import RoomSetup
    from roomseer_deploy.flash.ssh import RemoteError
    from roomseer_deploy.site.emotions import check_no_emotions
    from roomseer_deploy.site.folder import Site
    from roomseer_deploy.site.settings import is_loopback
    from roomseer_deploy.site.shipped import note_flash
    from roomseer_edge.pipeline.selection import enabled_tasks

    if [bool(image), bool(boot), bool(ssh)].count(True) != 1 or bool(image) != bool(out):
        raise InputError(
            "roomseer flash", "needs one place to write", "Give --image with --out, or --boot, or --ssh"
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # the unfinished image holds secrets
    opened = Site.open(site)
    config = opened.device_config(name)
    models = load_bundle(bundle or config.bundle)
    enabled_tasks(config, models)  # refuses here what would not start there
    check_no_emotions(opened, models)
    bundle = Path(str(models.origin))
    if (broker := config.broker_address()) and is_loopback(broker.host):
        logger.warning(
            "%s will look for its broker on itself, at %s. To have it call this computer, "
            "run `roomseer site move mqtts://HOST`, and flash again.",
            name,
            broker.host,
        )
    if ssh:
        try:
            running.install(opened, name, bundle, ssh)
        except RemoteError as error:
            raise FailureError(f"{ssh}: {error}") from error
        note_flash(opened, name, bundle)
        print(f"{name} is running on {ssh}, with the bundle {models.version}.")
        return
    flasher = Flasher(
        opened, RoomSetup.read(opened, name, bundle), (lambda _: None) if yes else _confirm, _show_progress
    )
    system = flasher.write_image(image, out) if image and out else flasher.write_boot_folder(boot or Path())
    note_flash(opened, name, bundle)
    print(
        f"{out or boot} is {name}: {system}, with the bundle {models.version}. It holds the room's secrets."
    )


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
    is_well = True
    for outcome in upgrade(opened, names, trial):
        is_well &= outcome.is_good
        print(
            f"{outcome.device:{max(map(len, names))}}  {outcome.state:11}  {outcome.detail}".rstrip(),
            flush=True,
        )
    warn_of_sharers(opened)
    if not is_well:
        sys.exit(1)


def _confirm(loss: str) -> None:
    if not sys.stdin.isatty():
        raise InputError("roomseer flash", " ".join(loss.split()), "To agree without a terminal, add --yes")
    typer.confirm(f"{loss}\nGo on?", abort=True, err=True)


def _show_progress(step: str, done_bytes: int, total_bytes: int) -> None:
    if sys.stderr.isatty():
        line = f"{step} {100 * done_bytes // total_bytes}%" if done_bytes < total_bytes else ""
        print(f"{line:20}", end="\r", file=sys.stderr, flush=True)
