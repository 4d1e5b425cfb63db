"""Posts notices as roomseer's own JSON. The URL is a secret, and is never shown."""

import json
import os
import re
import time
import urllib.request
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from urllib.error import HTTPError

from roomseer_deploy.dashboard.notices.compose import as_chat_text
from roomseer_deploy.dashboard.notices.notice import Notice
from roomseer_deploy.dashboard.notices.sender import ANSWER_S, Failure
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.routes_file import WEBHOOK_FILE
from roomseer_deploy.site.storage import read_private
from roomseer_edge import __version__
from roomseer_edge.core.errors import InputError

URL_VARIABLE = "ROOMSEER_WEBHOOK"
MAX_RETRY_AFTER_S = 3600.0


def url_from_environment() -> str:
    return os.environ.get(URL_VARIABLE, "").strip()


def site_webhook(site: Site) -> "Webhook | None":
    """The one that is set up apart from the routes' file."""
    if url := url_from_environment():
        return Webhook(url, URL_VARIABLE)
    path = site.folder / WEBHOOK_FILE
    return Webhook(read_private(path), path) if path.exists() else None


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirected POST would become a GET, and seem to succeed."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Webhook:
    """Sends a notice to a URL, as a line for a chat and its facts for a program."""

    def __init__(self, url: str, origin: object) -> None:
        if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?([/?][!-~]*)?", url, re.ASCII):
            remedy = "Write https://HOST/PATH alone, with no user name"
            raise InputError(origin, "is not a webhook's URL", remedy)
        self.url = url
        self._opener = urllib.request.build_opener(_NoRedirects)

    def send(self, notice: Notice) -> Failure | None:
        headers = {
            "Content-Type": "application/json",
            "Idempotency-Key": notice.key,
            "User-Agent": f"roomseer/{__version__}",
        }
        try:
            request = urllib.request.Request(self.url, _body(notice, time.time()), headers)
            self._opener.open(request, None, ANSWER_S).close()
        except HTTPError as refusal:
            with refusal:
                return Failure.of_status(refusal.code, _retry_after_s(refusal.headers.get("Retry-After", "")))
        except (OSError, HTTPException, ValueError) as error:
            return Failure.of_error(getattr(error, "reason", error))
        return None


def _body(notice: Notice, now_s: float) -> bytes:
    about = notice.about
    if "alert" in about:
        about = about | {"alert": about["alert"] | {"late": notice.is_late(now_s)}}
    # Under one name, since a chat gives its own meaning to such keys as `type` and `channel`.
    return json.dumps({"text": as_chat_text(notice.line(now_s)), "roomseer": about}).encode()


def _retry_after_s(header: str) -> float:
    """It holds seconds or a date."""
    try:
        wait_s = (
            int(header) if header.isdecimal() else parsedate_to_datetime(header).timestamp() - time.time()
        )
    except (ValueError, OverflowError):
        return 0.0
    return min(wait_s, MAX_RETRY_AFTER_S)
