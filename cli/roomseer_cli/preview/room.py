"""The preview of a site's room, from the workstation."""

import shutil
import signal
import time
from contextlib import closing, suppress
from pathlib import Path

from roomseer_cli.preview.picture import draw_preview
from roomseer_deploy.preview.camera import RemoteCamera
from roomseer_deploy.preview.server import serving
from roomseer_deploy.preview.session import PATIENCE_S
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.refreshing import wanted_config
from roomseer_edge.config.device import Config
from roomseer_edge.core.errors import FailureError


def preview_room(folder: Path, name: str, port: int, once: bool) -> None:
    site = Site.open(folder)
    config = wanted_config(site, name)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), closing(RemoteCamera(site, name)) as camera:
        if once:
            _print_picture(camera, config)
            return
        camera.checked_look()  # a fault is told here, before anybody opens a page
        with serving(site, name, camera, port) as link:
            print(f"Open {link} in a browser on this computer. Ctrl-C ends the preview.", flush=True)
            while True:
                signal.pause()


def _print_picture(camera: RemoteCamera, config: Config) -> None:
    seen, deadline_s = camera.checked_look(), time.monotonic() + PATIENCE_S
    while seen.picture is None:
        if time.monotonic() > deadline_s:
            raise FailureError(f"{config.device}: Its camera gives no picture yet. See `roomseer status`.")
        seen = camera.checked_look()
    print("\n".join(draw_preview(seen.under(config.rotation), config, "", shutil.get_terminal_size())))
