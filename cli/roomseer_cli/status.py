"""`roomseer status`"""

import json
import sys
from pathlib import Path

from roomseer_cli.fleet import surveyed_fleet
from roomseer_cli.options import JsonOption, SiteOption
from roomseer_edge.core.messages import printable


def status(as_json: JsonOption = False, site: SiteOption = Path()) -> None:
    """Show each device's last sign of life, bundle, sensors, temperature, clock, outbox and failed updates.

    Example: roomseer status --json
    """
    from rich.console import Console

    from roomseer_deploy.fleet.status import device_status, expiry_warnings, status_table

    with surveyed_fleet(site) as fleet:
        statuses = [device_status(fleet, fleet.devices[name]) for name in sorted(fleet.devices)]
        warnings = expiry_warnings(fleet)
    if as_json:
        print(json.dumps(statuses))
    else:
        Console(width=None if sys.stdout.isatty() else 200).print(status_table(statuses))
        notes = [printable(f"{each['device']}: {note}") for each in statuses for note in each["notes"]]
        print("", *notes, sep="\n")
    for warning in warnings:
        print(warning, file=sys.stderr)
