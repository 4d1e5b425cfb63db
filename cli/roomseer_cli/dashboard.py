"""`roomseer dashboard`"""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.options import SiteOption


def dashboard(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Beyond loopback it asks for a token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8470,
    require_token: Annotated[
        bool, typer.Option("--require-token", help="Ask for the token on loopback too, as behind a proxy.")
    ] = False,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Serve HTTPS, with this PEM certificate and its key.")
    ] = None,
    keep_days: Annotated[
        int, typer.Option(metavar="N", min=1, max=3650, help="How long the history is kept.")
    ] = 31,
    site: SiteOption = Path(),
) -> None:
    """Serve a web page with the rooms, their history and their alerts, until Ctrl-C.

    Alerts also go to the webhook whose URL is in SITE/dashboard/webhook or ROOMSEER_WEBHOOK.

    Example: roomseer dashboard --site hq
    """
    from roomseer_deploy.dashboard.server import Endpoint, running_dashboard
    from roomseer_deploy.dashboard.timing import Timing
    from roomseer_deploy.site.folder import Site

    endpoint = Endpoint(host, port, require_token, certificate)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        running_dashboard(Site.open(site), endpoint, Timing(keep_days=keep_days)) as running,
    ):
        print(f"The dashboard is at {running.url}", flush=True)
        if running.token_file:
            print(f"It asks for the token in {running.token_file}", flush=True)
        running.wait()
