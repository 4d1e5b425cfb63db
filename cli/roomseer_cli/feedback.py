"""The commands `roomseer teach` and `roomseer collect`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.fleet import surveyed_fleet
from roomseer_cli.options import NamesArgument, SiteOption, duration_s
from roomseer_edge.core.errors import FailureError, InputError
from roomseer_edge.core.messages import TEACH, printable
from roomseer_edge.core.names import name_list


def teach(
    room: Annotated[str, typer.Argument(help="The device's name.")],
    label: Annotated[str, typer.Argument(help="A class of activity, sounds or presence.")],
    duration: Annotated[str, typer.Option("--for", metavar="DURATION", help="From now.")] = "2m",
    task: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="activity, sounds or presence. For a new or a shared class."),
    ] = None,
    site: SiteOption = Path(),
) -> None:
    """Label what is happening in a room now. Only pooled statistics are kept, for `collect` and `retrain`.

    Example: roomseer teach room-101 presentation --for 60s
    """
    for_s = duration_s(duration, "--for")
    with surveyed_fleet(site) as fleet:
        fleet.site.sample_key()  # refuses a site that keeps no samples
        if not fleet.chosen([room])[0].is_online:
            raise FailureError(f"{room} is offline.")
        reply = fleet.ask(TEACH, {room: {"label": label, "task": task, "for_s": for_s}})[room]
    if not reply.get("ok"):
        raise InputError(room, "was not taught", printable(str(reply.get("error"))))
    print(printable(f"For the next {for_s:g} s, {room} takes its {reply.get('task')} as {label}."))
    print("Afterwards: roomseer collect")


def collect(
    names: NamesArgument = None,
    site: SiteOption = Path(),
) -> None:
    """Fetch the pooled statistics that devices kept round alerts, doubts and lessons, with their feedback.

    Example: roomseer collect
    """
    from roomseer_deploy import samples

    with surveyed_fleet(site) as fleet:
        devices = fleet.chosen(names)
        outcomes = samples.collect(fleet, [device.name for device in devices if device.is_online])
    for name, outcome in outcomes.items():
        print(f"{name}: {f'{outcome} new' if isinstance(outcome, int) else printable(outcome)}")
    if offline := [device.name for device in devices if device.name not in outcomes]:
        print(f"{name_list(offline)}: offline")
    kinds = Counter(
        f"marked {sample.verdict}" if sample.verdict else "taught" if sample.label else "unlabelled"
        for sample in samples.collected(fleet.site)
    )
    summary = ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))
    print(
        f"{fleet.site.samples_folder} holds {summary}. Next: roomseer retrain" if kinds else "No samples yet."
    )
