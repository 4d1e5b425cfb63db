"""Options that several commands share, and their parsing."""

import re
from pathlib import Path
from typing import Annotated

import typer

from roomseer.training import MAX_JOBS
from roomseer_edge.core.errors import InputError

BundleOption = Annotated[Path | None, typer.Option(metavar="FILE", help="The models. Default: the starter.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
JsonlOption = Annotated[bool, typer.Option("--jsonl", help="Print each message as a line of JSON.")]
NamesArgument = Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: all.")]
SourceArgument = Annotated[
    str | None,
    typer.Argument(help="A file, picamera, jetson, /dev/videoN or rtsp://... Default: the config's, or 0."),
]
BrokerOption = Annotated[str | None, typer.Option(metavar="URL", help="mqtt://HOST[:PORT] or mqtts://...")]
StateDirOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where the device keeps its outbox and its pause.")
]
ToOption = Annotated[list[str] | None, typer.Option("--to", metavar="NAME...", help="Only these devices.")]
SiteOption = Annotated[Path, typer.Option(metavar="DIR", help="The site's folder.")]
JobsOption = Annotated[
    int | None, typer.Option(metavar="N", min=1, max=MAX_JOBS, help="The most cores to use. Default: all.")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster, such as tcp://HOST:8786.")
]
InstalledConfigOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The device's TOML settings. Default: the installed service's."),
]


def spread_names(arguments: list[str]) -> list[str]:
    """`--to a b` becomes `--to a --to b`, as Typer wants. A file is told from a name by its dot."""
    spread: list[str] = []
    for argument in arguments:
        follows_name = spread[-2:-1] == ["--to"] and re.fullmatch(r"\w[\w-]*", argument)
        spread += ["--to", argument] if follows_name else [argument]
    return spread


def imply_values(arguments: list[str]) -> list[str]:
    """A bare `--month` becomes `--month=last`, since Typer has no options whose value may be left out."""
    return [
        "--month=last" if argument == "--month" and following.startswith("-") else argument
        for argument, following in zip(arguments, [*arguments[1:], "-"], strict=False)
    ]


def duration_s(text: str, option: str) -> float:
    """Such as 90s, 30m or 1h30m. A bare number is seconds."""
    part = r"(\d+(?:\.\d+)?) ?(s|min|m|h|d|$) ?"
    if not re.fullmatch(f"(?:{part}){{1,4}}", text.lower()):
        raise InputError(f"{option} {text}", "is not a duration", "Write one such as 90s, 30m or 2h")
    units_s = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
    return sum(float(number) * units_s[unit] for number, unit in re.findall(part, text.lower()))
