"""Serves a room's preview on loopback."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from roomseer_deploy.preview.app import LinkToken, make_app
from roomseer_deploy.preview.camera import RemoteCamera
from roomseer_deploy.site.folder import Site
from roomseer_deploy.web_server import server_config
from roomseer_edge.core.errors import InputError

_HOST = "127.0.0.1"


@contextmanager
def serving(site: Site, name: str, camera: RemoteCamera, port: int = 0) -> Iterator[str]:
    """Gives the page's link. Its token follows the #, which a browser sends nowhere."""
    token = LinkToken()
    server = uvicorn.Server(server_config(make_app(site.folder, name, camera, token)))
    with _listening(port) as listening:
        link = f"http://{_HOST}:{listening.getsockname()[1]}/#{token.of_link}"
        thread = threading.Thread(target=server.run, args=[[listening]], daemon=True)
        thread.start()
        try:
            yield link
        finally:
            server.should_exit = True
            thread.join(1)  # a push that is under way is not waited for: the device finishes it alone


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError:
        raise InputError(
            f"--port {port}", "cannot be listened on", "Choose another, or leave it out"
        ) from None
