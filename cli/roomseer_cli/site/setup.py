"""`roomseer site init`, `add` and `move`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomseer_cli.changes import print_outcomes, refresh_rooms
from roomseer_cli.options import SiteOption
from roomseer_cli.site.prompts import read_secret
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.names import name_list

if TYPE_CHECKING:
    from roomseer_deploy.site.folder import Site

logger = logging.getLogger(__name__)


def init(
    broker: Annotated[
        str | None, typer.Option(metavar="URL", help="Where devices find the broker: mqtts://HOST[:PORT]")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The site's name in topics. Default: office.")] = None,
    time_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="For new devices. Default: this machine's.")
    ] = None,
    wifi_country: Annotated[
        str | None, typer.Option(metavar="CODE", help="For new devices. Default: the time zone's.")
    ] = None,
    tasks: Annotated[
        str | None,
        typer.Option(metavar="NAMES", help="For every room, such as presence for occupancy alone."),
    ] = None,
    pause_hours: Annotated[
        str | None,
        typer.Option(metavar="HOURS", help='For every room: "outside mon-fri 07:00-18:00", or never.'),
    ] = None,
    rotation: Annotated[
        str | None, typer.Option(metavar="DEGREES", help="For every room's camera: 0, 90, 180 or 270.")
    ] = None,
    account_port: Annotated[
        int | None,
        typer.Option(metavar="PORT", help="For logins with a password. Default: the URL's plus 1."),
    ] = None,
    broker_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where broker/ will lie, if on another machine.")
    ] = None,
    existing: Annotated[
        bool, typer.Option("--existing", help="Somebody else runs the broker: mqtts://USER@HOST")
    ] = False,
    ca_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The existing broker's authority, if it is private.")
    ] = None,
    password_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="USER's password. Default: ask for it.")
    ] = None,
    keep_samples: Annotated[
        bool | None, typer.Option(help="Whether devices keep pooled statistics for retraining. Default: no.")
    ] = None,
    site: SiteOption = Path(),
) -> None:
    """Make a site: its keys, and a configuration for Mosquitto. Run again, it keeps every key.

    Example: roomseer site init --broker mqtts://broker.example.org --name hq
    """
    from roomseer_deploy.site.apparmor import apparmor_steps
    from roomseer_deploy.site.creation import init_site
    from roomseer_deploy.site.folder import SITE_FILE
    from roomseer_deploy.site.keeping import choose_keeping
    from roomseer_deploy.site.mosquitto import broker_instructions
    from roomseer_deploy.site.revocation import learn_revocations
    from roomseer_edge.config.broker import BrokerAddress

    is_new = not (site / SITE_FILE).exists()
    address = BrokerAddress.parse(broker) if broker and existing and is_new else None
    password = None
    if password_file or (address and address.username and not address.password):
        password = read_secret("The broker's password", password_file, "--password-file")
    made = init_site(
        site,
        broker,
        name=name,
        existing=existing,
        password=password,
        ca_file=ca_file,
        account_port=account_port,
        broker_dir=broker_dir,
        time_zone=time_zone,
        wifi_country=wifi_country,
        tasks=tasks,
        pause_hours=pause_hours,
        rotation=rotation,
    )
    if not is_new:
        learn_revocations(made)
    sample_key_before = made.settings.sample_key
    if keep_samples is not None:
        choose_keeping(made, keep_samples)
    settings = made.settings
    print(f"{'Made' if is_new else 'Kept the keys of'} the site {made.name} in {made.folder}.")
    print(f"Devices call {settings.broker}.")
    print(
        f"Time zone: {settings.time_zone or 'not set'}. Wi-Fi country: {settings.wifi_country or 'not set'}."
    )
    print(
        f"Devices keep {'statistics' if settings.sample_key else 'nothing'} for retraining (--keep-samples)."
    )
    is_policy_new = bool(tasks or pause_hours or rotation) and refresh_rooms(made, made.device_names)
    if is_policy_new or (settings.sample_key != sample_key_before and made.device_names):
        print("To tell them, run `roomseer push --settings`.")
    if not settings.existing_broker:
        confinement = [] if settings.broker_dir else apparmor_steps(made.broker_folder)
        print(*confinement, broker_instructions(made, needs_restart=True), sep="\n")
    elif not settings.addresses[0].tls:
        print("mqtt:// is not encrypted: anybody on the way can read the messages and the password.")
    if is_new and settings.addresses[0].username:
        print("Each device needs its own account. List them in the columns Room, MQTT user, MQTT password.")
        print("Next: roomseer site add --csv FILE, and then roomseer site backup")
    elif is_new:
        print("Next: roomseer site add NAME, and then roomseer site backup")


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
    from roomseer_deploy.site.devices import add_devices
    from roomseer_deploy.site.folder import Site
    from roomseer_deploy.site.mosquitto import broker_instructions, reload_broker, write_broker_folder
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
    if "updated" in kinds:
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


def move(
    url: Annotated[str, typer.Argument(help="The broker's new address: mqtts://HOST[:PORT]")],
    ca_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An existing broker's new authority, if it is private."),
    ] = None,
    site: SiteOption = Path(),
) -> None:
    """Point the site and its devices' settings at a new address. `roomseer push --settings` then sends it.

    Example: roomseer site move mqtts://mqtt.example.org
    """
    from roomseer_deploy.site.folder import Site
    from roomseer_deploy.site.mosquitto import broker_instructions
    from roomseer_deploy.site.moving import move_site
    from roomseer_deploy.site.revocation import learn_revocations

    opened = Site.open(site)
    learn_revocations(opened)
    move_site(opened, url, ca_file)
    print(f"The site's broker is now {opened.settings.broker}.")
    if not opened.settings.existing_broker:
        print(broker_instructions(opened, needs_restart=True))
    print(
        "Then run `roomseer push --settings`. Keep the former address working until every device has moved."
    )
