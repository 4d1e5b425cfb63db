"""`roomseer status`"""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.fleet import surveyed_fleet
from roomseer_cli.options import JsonOption, SiteOption
from roomseer_edge.core.messages import Payload, printable

CheckOption = Annotated[
    bool, typer.Option("--check", help="Show only the rooms that need attention, and exit 1 if any does.")
]


def status(as_json: JsonOption = False, check: CheckOption = False, site: SiteOption = Path()) -> None:
    """Show each device's last sign of life, bundle, sensors, temperature, clock, outbox and failed updates.

    Example: roomseer status --check
    """
    from roomseer_deploy.fleet.status import device_status, expiry_warnings
    from roomseer_deploy.site import mosquitto

    with _noted(mosquitto.logger) as broker_faults, surveyed_fleet(site) as fleet:
        statuses = [device_status(fleet, fleet.devices[name]) for name in sorted(fleet.devices)]
        warnings = expiry_warnings(fleet)
    if as_json:
        print(json.dumps(statuses))
    elif check:
        _print_verdict(statuses, broker_faults)
    else:
        _print_table(statuses)
    for warning in warnings:
        print(warning, file=sys.stderr)
    if check and (broker_faults or any(each["needs_attention"] for each in statuses)):
        raise typer.Exit(1)


@contextmanager
def _noted(logger: logging.Logger) -> Iterator[list[str]]:
    """The warnings that it gives meanwhile. They are still shown."""
    warnings: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return True

    logger.addFilter(note)
    try:
        yield warnings
    finally:
        logger.removeFilter(note)


def _print_table(statuses: list[Payload]) -> None:
    from rich.console import Console

    from roomseer_deploy.fleet.status import status_table

    Console(width=None if sys.stdout.isatty() else 200).print(status_table(statuses))
    print("", *_lines(statuses, "notes"), sep="\n")


def _print_verdict(statuses: list[Payload], broker_faults: list[str]) -> None:
    ailing = sum(each["needs_attention"] for each in statuses)
    count = f"Rooms that need attention: {ailing} of {len(statuses)}."
    print(
        *_lines(statuses, "faults"),
        f"{count} The broker needs attention." if broker_faults else count,
        sep="\n",
    )


def _lines(statuses: list[Payload], field: str) -> list[str]:
    return [printable(f"{each['device']}: {sentence}") for each in statuses for sentence in each[field]]
