"""The command `roomseer watch`."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.options import BrokerOption, JsonlOption
from roomseer_edge.core.errors import InputError


def watch(
    broker: BrokerOption = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take the broker and the site from a device's TOML.")
    ] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this device, with its scores and rules.")
    ] = None,
    site: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Use this site's account. Default: the current folder's."),
    ] = None,
    jsonl: JsonlOption = False,
) -> None:
    """Show the live state and alerts of every device, until Ctrl-C.

    Example: roomseer watch --broker mqtt://127.0.0.1:1883
    """
    from roomseer_cli.watch.session import follow
    from roomseer_edge.config.device import Config
    from roomseer_edge.pipeline.rule_checks import read_config

    settings = (read_config(config) if config else Config()).overridden(broker=broker, device=device)
    address = settings.broker_address()
    site_name = settings.site if config else "+"
    opened = None
    if site or (address is None and Path("site.toml").exists()):
        from roomseer_deploy.site.broker_process import with_advice
        from roomseer_deploy.site.folder import Site

        opened = Site.open(site or Path())
        if device:
            opened.device_config_path(device)  # raises, with a suggestion
        address, site_name = opened.operator_addresses()[0], opened.name
    elif address is None:
        raise InputError(
            config or "roomseer watch", "names no broker", "Give --broker mqtt://HOST or --site DIR"
        )
    elif settings.site_key and settings.certificate_file:
        raise InputError(
            config, "is a device's own login, which would displace it", "Give --site DIR instead"
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the terminal gets its cursor back
    with suppress(KeyboardInterrupt):
        try:
            follow(address, site_name, device or "+", jsonl)
        except InputError as error:
            raise (with_advice(error, opened) if opened else error) from None
