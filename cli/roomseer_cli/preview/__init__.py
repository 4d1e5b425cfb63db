"""The command `roomseer preview`."""

from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.options import InstalledConfigOption, StateDirOption
from roomseer_edge.core.errors import InputError


def preview(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="ROOM|SOURCE",
            help="A room of the site; or a file, picamera, jetson, /dev/videoN or rtsp://... "
            "Default: the config's source, or 0.",
        ),
    ] = None,
    config: InstalledConfigOption = None,
    state_dir: StateDirOption = None,
    once: Annotated[
        bool, typer.Option("--once", help="Show one picture in this terminal, and leave it on the screen.")
    ] = False,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="Of a room's page. Default: a free one.")
    ] = None,
    site: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The site's folder, if it is not this one.")
    ] = None,
) -> None:
    """Show a camera's picture with its zones and masks, and place them. Nothing is stored.

    A room is reached over SSH, and shown on a page where you draw the regions and push them.
    Example: roomseer preview room-101

    On a device, the picture is shown in this terminal, on a grid. Edit the config in another terminal,
    and its regions appear as you save. Example: sudo roomseer preview
    """
    is_for_room, is_for_device = site is not None or port is not None, bool(config or state_dir)
    if is_for_room and (is_for_device or not source):
        cause = "--site and --port go with a room, and not with --config or --state-dir"
        raise InputError("roomseer preview", cause, "Write `roomseer preview ROOM`")
    if source and (is_for_room or (not is_for_device and _names_a_room(source))):
        from roomseer_cli.preview.room import preview_room

        preview_room(site or Path(), source, port or 0, once)
    else:
        from roomseer_cli.preview.terminal import preview_source

        preview_source(source, config, state_dir, once)


def _names_a_room(word: str) -> bool:
    """In a site's folder, unless this computer has a file or a camera of that name. A room may be 101."""
    from roomseer_edge.config.strict import is_name
    from roomseer_edge.sources.opening import is_live

    if not (Path("site.toml").is_file() and is_name(word)) or Path(word).is_file():
        return False
    return not is_live(word) or (Path("devices", word).is_dir() and not Path(f"/dev/video{word}").exists())
