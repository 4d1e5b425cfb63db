"""Posts the queued notices, in order, until each is taken. The URL is a secret, and is never shown."""

import logging
import os
import random
import re
import threading
import time
import urllib.request
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError

from roomseer_deploy.dashboard.access import read_secret
from roomseer_deploy.dashboard.notices.queue import Notice, NoticeQueue
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.history.database import history_file
from roomseer_deploy.site.folder import Site
from roomseer_edge import __version__
from roomseer_edge.core.errors import InputError

logger = logging.getLogger(__name__)

URL_VARIABLE = "ROOMSEER_WEBHOOK"
ANSWER_S = 15.0
MAX_RETRY_AFTER_S = 3600.0
_POLL_S = 0.1
_REJECTIONS = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY)
"""The fault may lie with that one notice, which must not hold up the rest. Or it may not: Mattermost answers
400 to every notice while its database is away."""
_TRIES_BEFORE_OVERTAKING = 3


def webhook_url(site: Site) -> str | None:
    path = history_file(site).with_name("webhook")
    url = os.environ.get(URL_VARIABLE, "").strip()
    if not url and not path.exists():
        return None
    source, url = (URL_VARIABLE, url) if url else (path, read_secret(path))
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?([/?][!-~]*)?", url, re.ASCII):
        raise InputError(source, "is not a webhook's URL", "Write https://HOST/PATH alone, with no user name")
    return url


@dataclass(frozen=True)
class _Failure:
    cause: str
    retry_after_s: float = 0.0
    is_rejection: bool = False


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirected POST would become a GET, and seem to succeed."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Webhook:
    """Delivers the queued notices to a URL, and retries with a growing delay."""

    def __init__(self, notices: NoticeQueue, url: str, timing: Timing) -> None:
        self.notices, self._url, self._timing = notices, url, timing
        self._opener = urllib.request.build_opener(_NoRedirects)
        self.fault: str | None = None
        """Why the last attempt failed."""

    def run(self, stop: threading.Event) -> None:
        failures, wait_s = 0, 0.0
        while not stop.wait(wait_s):
            if (notice := self.notices.first()) is None:
                wait_s = _POLL_S
            elif (failure := self._deliver(notice)) and not self._gets_past(notice, failure, failures + 1):
                failures += 1
                wait_s = max(self._backoff_s(failures), failure.retry_after_s)
            else:
                failures, wait_s = 0, 0.0

    def _deliver(self, notice: Notice) -> _Failure | None:
        failure = self._post(notice.key, notice.body)
        self._report(failure)
        if not failure:
            self.notices.remove(notice)
        return failure

    def _gets_past(self, notice: Notice, failure: _Failure, tries: int) -> bool:
        """Whether a failed notice has left the queue. If a later one is taken, it gets a last try."""
        if not failure.is_rejection or tries < _TRIES_BEFORE_OVERTAKING:
            return False
        later = self.notices.later(tries - _TRIES_BEFORE_OVERTAKING)
        if later is None or self._deliver(later):
            return False
        if (again := self._deliver(notice)) is None:
            return True
        if again.is_rejection:
            logger.warning("Webhook: gave up on the notice %s.", notice.key)
            self.notices.remove(notice)
        return again.is_rejection

    def _backoff_s(self, failures: int) -> float:
        doubled_s = self._timing.first_retry_s * 2.0 ** min(failures - 1, 20)
        return min(doubled_s, self._timing.max_retry_s) * random.uniform(0.5, 1)

    def _post(self, key: str, body: str) -> _Failure | None:
        headers = {
            "Content-Type": "application/json",
            "Idempotency-Key": key,
            "User-Agent": f"roomseer/{__version__}",
        }
        try:
            self._opener.open(
                urllib.request.Request(self._url, body.encode(), headers), None, ANSWER_S
            ).close()
        except HTTPError as refusal:
            with refusal:
                wait_s = _retry_after_s(refusal.headers.get("Retry-After", ""))
                return _Failure(f"it answers {refusal.code}", wait_s, refusal.code in _REJECTIONS)
        except (OSError, HTTPException, ValueError) as error:  # their messages may quote the URL
            return _Failure(f"it cannot be reached ({type(getattr(error, 'reason', error)).__name__})")
        return None

    def _report(self, failure: _Failure | None) -> None:
        fault = failure.cause if failure else None
        if fault != self.fault:
            logger.warning("Webhook: %s.", fault or "it takes notices again")
        self.fault = fault


def _retry_after_s(header: str) -> float:
    """It holds seconds or a date."""
    try:
        wait_s = (
            int(header) if header.isdecimal() else parsedate_to_datetime(header).timestamp() - time.time()
        )
    except (ValueError, OverflowError):
        return 0.0
    return min(wait_s, MAX_RETRY_AFTER_S)
