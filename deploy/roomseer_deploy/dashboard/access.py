"""Access control for the dashboard.

It admits a browser on this computer, or whoever has the token, and never a page from another web site.
"""

import hmac
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from roomseer_deploy.dashboard.sessions import Sessions
from roomseer_deploy.site.storage import read_private, write_private
from roomseer_deploy.web_server import Refusal
from roomseer_edge.core.errors import InputError

SIGN_IN = "/api/session"
SIGN_OUT = f"{SIGN_IN}/end"
GUARDED = ("/api/", "/metrics")
COOKIE = "roomseer_session"
MIN_TOKEN_LENGTH = 20
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


@dataclass(frozen=True, repr=False)
class Token:
    """The dashboard's secret, and the browsers that have signed in with it."""

    secret: str
    sessions: Sessions

    def matches(self, text: str) -> bool:
        return hmac.compare_digest(text.encode(errors="replace"), self.secret.encode())


def read_or_make_token(path: Path) -> Token:
    if not path.exists():
        write_private(path, secrets.token_urlsafe(24) + "\n")
    token = read_private(path)
    if not re.fullmatch(rf"[!-~]{{{MIN_TOKEN_LENGTH},200}}", token):
        cause = f"does not hold a token of {MIN_TOKEN_LENGTH} to 200 ASCII characters"
        raise InputError(path, cause, "Delete it, and a new one is made")
    return Token(token, Sessions(path.with_name("sessions"), token))


@dataclass(frozen=True, repr=False)
class Gate:
    """Decides whether a request may pass, by its host, its origin and the token if there is one."""

    token: Token | None

    def refusal(
        self, method: str, path: str, headers: Mapping[str, str], cookies: Mapping[str, str]
    ) -> Refusal | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        # Another site's name may be made to point here. With a token that gains nothing: it has no cookie.
        is_local = _LOOPBACK_HOST.fullmatch(host) and not any(name in headers for name in _PROXY_HEADERS)
        if self.token is None and not is_local:
            return HTTPStatus.FORBIDDEN, "Open it as localhost, or start it with --require-token."
        if not path.startswith(GUARDED):
            return None  # the page itself holds no data
        is_foreign = origin not in (None, f"http://{host}", f"https://{host}")
        if is_foreign or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return HTTPStatus.FORBIDDEN, "Requests from other sites are refused."
        if method != "GET" and headers.get("content-type", "").partition(";")[0] != "application/json":
            return HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send JSON."  # which another site's form cannot send
        if self.token is None or path == SIGN_IN or self.token.sessions.is_open(cookies.get(COOKIE, "")):
            return None
        if self.token.matches(headers.get("authorization", "").removeprefix("Bearer ")):
            return None
        return HTTPStatus.UNAUTHORIZED, "The token is needed."
