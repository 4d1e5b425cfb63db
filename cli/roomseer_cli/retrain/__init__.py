"""`roomseer retrain`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from roomseer.training import check_version
from roomseer_cli.options import JsonOption, SiteOption
from roomseer_edge.core.errors import FailureError


def retrain(
    site: SiteOption = Path(),
    base: Annotated[
        Path | None, typer.Option(metavar="BUNDLE", help="Default: the one that the devices run.")
    ] = None,
    room: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Adapt this device's sounds and presence, for it alone."),
    ] = None,
    version: Annotated[
        str | None, typer.Option(metavar="V", help="The name that devices report. Default: date and hash.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The bundle to write. Default: SITE/retrained/V.zip.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="For the random draws.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Adapt the deployed bundle to the collected samples. It exits 1, with no bundle, unless that is better.

    Example: roomseer retrain --room room-101
    """
    from roomseer_trainer.progress import working_on

    if version is not None:
        check_version(version)
    # A program that asks for JSON gets only that on standard output, and only one line for bad input.
    with working_on("Retraining", lines_to=None if as_json else sys.stdout):
        from roomseer_cli.retrain.outcome import Request, carry_out  # slow to import

        request = Request.of(site, base, room, version)
        with working_on("Adapting the bundle", lines_to=sys.stderr if as_json else None):
            outcome = carry_out(request, out, seed)
    print(json.dumps(outcome.as_json()) if as_json else "\n".join(outcome.lines()), flush=True)
    if outcome.result.refusal:
        raise FailureError(outcome.conclusion)
    if not as_json:
        print(outcome.conclusion)
