"""The command `roomseer status`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.fleet import surveyed_fleet
from roomseer_cli.options import JsonOption, SiteOption
from roomseer_edge.core.messages import Payload, printable
from roomseer_edge.core.names import in_reading_order

CheckOption = Annotated[
    bool, typer.Option("--check", help="Show only the rooms that need attention, and exit 1 if any does.")
]


def status(as_json: JsonOption = False, check: CheckOption = False, site: SiteOption = Path()) -> None:
    """Show each device's last sign of life, bundle and health, and what is not yet flashed or pushed.

    Example: roomseer status --check
    """
    from roomseer_deploy.fleet.status import device_status, expiry_warnings

    with surveyed_fleet(site) as fleet:
        statuses = [device_status(fleet, fleet.devices[name]) for name in in_reading_order(fleet.devices)]
        warnings = expiry_warnings(fleet)
    if as_json:
        print(json.dumps(statuses))
    elif check:
        _print_verdict(statuses, fleet.can_broker_save)
    else:
        _print_table(statuses)
    for warning in warnings:
        print(warning, file=sys.stderr)
    if check and (not fleet.can_broker_save or any(each["needs_attention"] for each in statuses)):
        raise typer.Exit(1)


def _print_table(statuses: list[Payload]) -> None:
    from rich.console import Console

    from roomseer_deploy.fleet.status import status_table

    seen = [each for each in statuses if each["last_seen"]]  # the notes sum up the rest
    Console(width=None if sys.stdout.isatty() else 200).print(status_table(seen))
    print("", *_lines(statuses, "notes"), sep="\n")


def _print_verdict(statuses: list[Payload], can_broker_save: bool) -> None:
    ailing = sum(each["needs_attention"] for each in statuses)
    count = f"Rooms that need attention: {ailing} of {len(statuses)}."
    print(
        *_lines(statuses, "faults"),
        count if can_broker_save else f"{count} The broker needs attention.",
        sep="\n",
    )


def _lines(statuses: list[Payload], field: str) -> list[str]:
    """Each sentence once, after all the rooms of which it is true."""
    rooms: dict[str, list[str]] = {}
    for status in statuses:
        for sentence in status[field]:
            rooms.setdefault(sentence, []).append(status["device"])
    return [printable(f"{', '.join(names)}: {sentence}") for sentence, names in rooms.items()]
