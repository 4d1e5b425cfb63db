"""The preview of this machine's camera, or of a file, in the terminal."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from roomseer.settings import config_file, device_settings
from roomseer_cli.preview.picture import draw_preview
from roomseer_edge.core.errors import InputError
from roomseer_edge.device.preview import previews

_OWN_SCREEN, _USUAL_SCREEN = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"
_HOME, _ERASE_BELOW = "\x1b[H", "\x1b[J"


def preview_source(source: str | None, config: Path | None, state_dir: Path | None, once: bool) -> None:
    path = config_file(config)
    settings = device_settings(path, source=source, state_dir=state_dir)
    is_live = sys.stdout.isatty() and not once
    with closing(previews(settings, from_service=source is None)) as seen, _screen(is_live):
        for shown in seen:
            try:
                settings, mistake = device_settings(path, state_dir), ""
            except InputError as error:  # a half-finished edit
                mistake = str(error)
            turned = shown.under(settings.rotation)
            lines = draw_preview(turned, settings, mistake, shutil.get_terminal_size())
            if not is_live:
                print("\n".join(lines))
                return
            print(_HOME + "\x1b[K\n".join(lines) + _ERASE_BELOW, end="", flush=True)


@contextmanager
def _screen(is_own: bool) -> Iterator[None]:
    """A screen of its own leaves no picture in the terminal's scrollback."""
    print(_OWN_SCREEN if is_own else "", end="")
    try:
        yield
    finally:
        print(_USUAL_SCREEN if is_own else "", end="", flush=True)
