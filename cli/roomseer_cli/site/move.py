"""The command `roomseer site move`."""

from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.options import SiteOption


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
    from roomseer_deploy.site.broker_process import broker_instructions
    from roomseer_deploy.site.folder import Site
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
