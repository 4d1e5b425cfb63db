"""The command `roomseer site init`."""

from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.changes import refresh_rooms
from roomseer_cli.options import SiteOption
from roomseer_cli.site.prompts import read_secret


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
    from roomseer_deploy.site.broker_process import broker_instructions
    from roomseer_deploy.site.creation import init_site
    from roomseer_deploy.site.folder import SITE_FILE
    from roomseer_deploy.site.keeping import choose_keeping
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
