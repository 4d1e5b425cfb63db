"""Options that several commands share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from roomseer_edge.errors import InputError

if TYPE_CHECKING:
    from roomseer_edge.config import Config

BundleOption = Annotated[Path | None, typer.Option(metavar="FILE", help="The models. Default: the starter.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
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


def duration_s(text: str, option: str) -> float:
    """Such as 90s, 30m or 1h30m. A bare number is seconds."""
    part = r"(\d+(?:\.\d+)?) ?(s|min|m|h|d|$) ?"
    if not re.fullmatch(f"(?:{part}){{1,4}}", text.lower()):
        raise InputError(f"{option} {text}", "is not a duration", "Write one such as 90s, 30m or 2h")
    units_s = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
    return sum(float(number) * units_s[unit] for number, unit in re.findall(part, text.lower()))


def config_file(named: Path | None) -> Path | None:
    """For commands that look at a device: the file named, else the service's if it is installed."""
    from roomseer_edge.config import INSTALLED_CONFIG

    return named or (INSTALLED_CONFIG if INSTALLED_CONFIG.parent.is_dir() else None)


def device_settings(path: Path | None, state_dir: Path | None = None, **overrides: Any) -> "Config":
    """What the device runs with: its file, what has been pushed since, and the command line."""
    config = installed_settings(path, state_dir=state_dir)
    if config.site_key:
        from roomseer_edge.updates.ledger import Ledger

        ledger = Ledger(config.resolved_state_dir())
        pushed = ledger.bundle_path(ledger.entries.bundles[-1].id) if ledger.entries.bundles else None
        config = ledger.config(config).overridden(bundle=pushed)
    return config.overridden(**overrides)


def installed_settings(path: Path | None, **overrides: Any) -> "Config":
    from roomseer_edge.config import INSTALLED_CONFIG, INSTALLED_STATE_DIR, Config

    config = Config.read(path) if path else Config()
    if path and path.resolve() == INSTALLED_CONFIG.resolve():
        config = config.overridden(state_dir=INSTALLED_STATE_DIR)  # as the unit does
    return config.overridden(**overrides)
