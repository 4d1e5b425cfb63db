"""`roomseer site`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.options import SiteOption
from roomseer_edge.errors import InputError
from roomseer_edge.files import read_text

app = typer.Typer(
    help="Make a site, add its devices and look after its keys. Example: roomseer site add kitchen",
    no_args_is_help=False,
    rich_markup_mode=None,
)
HERE = Path()


@app.command()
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
    site: SiteOption = HERE,
) -> None:
    """Make a site: its keys, and a configuration for Mosquitto. Run again, it keeps every key.

    Example: roomseer site init --broker mqtts://broker.example.org --name hq
    """
    from roomseer_deploy.site.creation import init_site
    from roomseer_deploy.site.folder import SITE_FILE
    from roomseer_deploy.site.mosquitto import broker_instructions
    from roomseer_edge.mqtt.address import BrokerAddress

    is_new = not (site / SITE_FILE).exists()
    address = BrokerAddress.parse(broker) if broker and existing and is_new else None
    password = None
    if password_file or (address and address.username and not address.password):
        password = _secret("The broker's password", password_file, "--password-file")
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
    )
    settings = made.settings
    print(f"{'Made' if is_new else 'Kept the keys of'} the site {made.name} in {made.folder}.")
    print(f"Devices call {settings.broker}.")
    print(
        f"Time zone: {settings.time_zone or 'not set'}. Wi-Fi country: {settings.wifi_country or 'not set'}."
    )
    if not settings.existing_broker:
        print(broker_instructions(made, needs_restart=True))
    elif not settings.addresses[0].tls:
        print("mqtt:// is not encrypted: anybody on the way can read the messages and the password.")
    if is_new:
        print("Next: roomseer site add NAME, and then roomseer site backup")


@app.command()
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
    site: SiteOption = HERE,
) -> None:
    """Add devices, or update them. Keys, hand edits and settings that are not given are kept.

    Example: roomseer site add --csv rooms.csv
    """
    from roomseer_deploy.site.devices import add_devices
    from roomseer_deploy.site.folder import Site
    from roomseer_deploy.site.rooms import Room, read_rooms

    opened = Site.open(site)
    if bool(names) == bool(csv) or (wifi and csv) or (password_file and not wifi):
        remedy = "Give either NAME... [--wifi SSID [--password-file FILE]] or --csv FILE"
        raise InputError("roomseer site add", "needs one list of rooms", remedy)
    cells = {}
    if wifi:
        cells = {
            "wifi_ssid": wifi,
            "wifi_password": _secret("Wi-Fi password", password_file, "--password-file"),
        }
    rooms = read_rooms(csv) if csv else [Room(name, "roomseer site add", cells) for name in names or ()]
    for name, change in add_devices(opened, rooms, replace).items():
        print(f"{change:10}{name}")


def _secret(what: str, file: Path | None, alternative: str, confirm: bool = False) -> str:
    if file:
        if len(lines := read_text(file).strip("\n").splitlines()) != 1:
            raise InputError(file, "does not hold one line", "Put the secret alone in it")
        return lines[0]
    if not sys.stdin.isatty():
        raise InputError(what, "cannot be asked for without a terminal", f"Give {alternative}")
    return str(typer.prompt(what, hide_input=True, confirmation_prompt=confirm, err=True))
