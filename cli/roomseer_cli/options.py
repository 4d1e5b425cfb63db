"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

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
SiteOption = Annotated[Path, typer.Option(metavar="DIR", help="The site's folder.")]
InstalledConfigOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The device's TOML settings. Default: the installed service's."),
]


def config_file(named: Path | None) -> Path | None:
    """For commands that look at a device: the file named, else the service's if it is installed."""
    from roomseer_edge.config import INSTALLED_CONFIG

    return named or (INSTALLED_CONFIG if INSTALLED_CONFIG.parent.is_dir() else None)


def device_settings(path: Path | None, **overrides: Any) -> "Config":
    from roomseer_edge.config import INSTALLED_CONFIG, INSTALLED_STATE_DIR, Config

    config = Config.read(path) if path else Config()
    if path == INSTALLED_CONFIG:
        config = config.overridden(state_dir=INSTALLED_STATE_DIR)  # as the unit does
    return config.overridden(**overrides)
