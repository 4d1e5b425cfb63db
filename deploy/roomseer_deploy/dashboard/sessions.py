"""The browsers that are signed in."""

import hmac
import secrets
import time
from pathlib import Path

from roomseer_deploy.history.days import DAY_S
from roomseer_deploy.site.storage import make_private_folder

SESSION_S = 30 * DAY_S


class Sessions:
    """The open sessions of browsers.

    Each is an empty file, so that it outlasts a restart, and can be ended on a full disk.
    Its name is the cookie's hash under the token. That gives no cookie away, and a new token ends them all.
    """

    def __init__(self, folder: Path, token: str) -> None:
        self._folder, self._key = folder, token.encode()

    def begin(self) -> str:
        """Returns the cookie's value."""
        make_private_folder(self._folder)
        for path in self._folder.iterdir():
            if not _is_current(path):
                path.unlink(missing_ok=True)
        cookie = secrets.token_urlsafe()
        self._path(cookie).touch(0o600)
        return cookie

    def is_open(self, cookie: str) -> bool:
        return _is_current(self._path(cookie))

    def end(self, cookie: str) -> None:
        self._path(cookie).unlink(missing_ok=True)

    def _path(self, cookie: str) -> Path:
        return self._folder / hmac.new(self._key, cookie.encode(errors="replace"), "sha256").hexdigest()


def _is_current(path: Path) -> bool:
    try:
        return time.time() < path.stat().st_mtime + SESSION_S
    except FileNotFoundError:
        return False
