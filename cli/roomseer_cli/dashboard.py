"""The command `roomseer dashboard`."""

import signal
from contextlib import suppress
from dataclasses import replace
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
        int | None,
        typer.Option(metavar="N", min=1, max=3650, help="How long the history is kept. Default: 62."),
    ] = None,
    keep_months: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=120, help="How long hourly totals are kept. Default: 13, or --keep-days."
        ),
    ] = None,
    site: SiteOption = Path(),
) -> None:
    """Serve a web page with the rooms, their alerts and their use, until Ctrl-C.

    Alerts also go to the routes in SITE/dashboard/routes.toml, and to the webhook whose URL is in
    SITE/dashboard/webhook or ROOMSEER_WEBHOOK.

    Example: roomseer dashboard --site hq
    """
    from roomseer_deploy.dashboard.server import Endpoint, running_dashboard
    from roomseer_deploy.dashboard.timing import Timing
    from roomseer_deploy.site.folder import Site

    endpoint = Endpoint(host, port, require_token, certificate)
    # Whoever limits the history means all of it.
    timing = Timing(keep_days=keep_days, keep_months=None) if keep_days else Timing()
    timing = replace(timing, keep_months=keep_months or timing.keep_months)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        running_dashboard(Site.open(site), endpoint, timing) as running,
    ):
        print(f"The dashboard is at {running.url}", flush=True)
        if running.token_file:
            print(f"It asks for the token in {running.token_file}", flush=True)
        running.wait()
