"""`roomseer test-alert`"""

from pathlib import Path

import typer

from roomseer_cli.fleet import surveyed_fleet
from roomseer_cli.options import NamesArgument, SiteOption, ToOption


def test_alert(
    names: NamesArgument = None,
    to: ToOption = None,
    site: SiteOption = Path(),
) -> None:
    """Have devices raise an alert with the rule `test`, and check that a consumer gets it. It exits 1 if not.

    Example: roomseer test-alert room-101
    """
    from roomseer_deploy.fleet.proof import arrivals

    with surveyed_fleet(site) as fleet:
        missing = {device.name: device for device in fleet.chosen([*(names or []), *(to or [])])}
        for name, delay_s in arrivals(fleet, [device for device in missing.values() if device.is_online]):
            print(f"{name}: its alert arrived in {delay_s:.1f} s", flush=True)
            del missing[name]
    for name, device in missing.items():
        print(f"{name}: {'no alert came. See `roomseer status`' if device.is_online else 'offline'}")
    if missing:
        raise typer.Exit(1)
