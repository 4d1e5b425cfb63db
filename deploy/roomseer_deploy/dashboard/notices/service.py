"""Sends notices through Apprise: by e-mail, or to Teams, Slack, ntfy and the rest.

Apprise says only that it failed. Why is read from its log, which quotes URLs and so goes nowhere else.
"""

import logging
import re
import smtplib
import sys
import textwrap
import time
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from apprise import Apprise, AppriseAsset, NotifyFormat

from roomseer_deploy.dashboard.notices.compose import as_chat_text
from roomseer_deploy.dashboard.notices.notice import Notice
from roomseer_deploy.dashboard.notices.sender import ANSWER_S, Failure
from roomseer_edge.core.errors import InputError

_ASSET = AppriseAsset(
    app_id="roomseer",
    app_desc="roomseer",
    image_url_mask="",  # or each reader's chat would fetch an icon from GitHub
    image_url_logo="",
    interpret_emojis=False,
    http_redirects=False,  # a redirected POST would become a GET, and seem to succeed
)
_MAIL = "E-Mail"
_PLAIN = (_MAIL, "ntfy")
"""Services that show text as it is. Any other may be a chat."""
_MAX_SUBJECT = 150
_SIGNS_OF_DELIVERY = ("Sent ", "SMTP recipient ")
"""A single recipient is only said to be refused if the server has taken the mail for the others."""


@dataclass
class _Trace:
    """What Apprise logged during one attempt, and the errors that it was handling meanwhile."""

    lines: list[str] = field(default_factory=list)
    errors: list[BaseException] = field(default_factory=list)

    def failure(self) -> Failure:
        if any(line.startswith(_SIGNS_OF_DELIVERY) for line in self.lines):
            return replace(self._cause(), is_partial=True)
        return self._cause()

    def _cause(self) -> Failure:
        if status := re.search(r"error=(\d{3})", "\n".join(self.lines)):
            return Failure.of_status(int(status[1]))
        error = self.errors[0] if self.errors else None
        while error and error.__context__ and not isinstance(error, smtplib.SMTPResponseException):
            error = error.__context__
        if isinstance(error, smtplib.SMTPAuthenticationError):
            return Failure(f"it refuses the user name or the password ({error.smtp_code})")
        if isinstance(error, smtplib.SMTPResponseException):
            is_rejection = isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
            return Failure(f"it answers {error.smtp_code}", is_rejection=is_rejection)
        if isinstance(error, smtplib.SMTPRecipientsRefused):
            return Failure("it refuses a recipient")
        if isinstance(error, smtplib.SMTPNotSupportedError):
            return Failure("it does not offer the encryption or the login that the URL asks for")
        return Failure.of_error(error) if error else Failure("it does not take the notice")


_trace: ContextVar[_Trace | None] = ContextVar("trace", default=None)


def _divert(record: logging.LogRecord) -> bool:
    """A filter that lets nothing through."""
    if trace := _trace.get():
        if record.levelno >= logging.INFO:
            trace.lines.append(record.getMessage())
        if isinstance(error := sys.exc_info()[1], OSError):
            trace.errors.append(error)
    return False


logging.getLogger("apprise").addFilter(_divert)
logging.getLogger("apprise").setLevel(logging.DEBUG)
logging.getLogger("urllib3").setLevel(logging.CRITICAL)  # it quotes URLs too


class Service:
    """Sends a notice to the service of one Apprise URL."""

    def __init__(self, url: str, origin: object) -> None:
        if re.search(r"[\s,;]\w+://", url):  # Apprise would take the rest as a part of the first
            raise InputError(origin, "holds several URLs", "Give each a route of its own")
        plugin = Apprise.instantiate(url, _ASSET)
        if plugin is None:
            raise InputError(origin, *_mistake(url))
        if not getattr(plugin, "targets", True) and plugin.service_name in _PLAIN:
            raise InputError(origin, "names no valid recipient or topic", "Add one, with ?to=")
        # After its usual 4 s, a slow service would get the notice twice.
        plugin.socket_read_timeout = max(plugin.socket_read_timeout, ANSWER_S)
        self.url, self._plugin = url, plugin

    def send(self, notice: Notice) -> Failure | None:
        plugin, line = self._plugin, notice.line(time.time(), is_always_dated=True)
        if plugin.service_name not in _PLAIN:
            line = as_chat_text(line)
        title = _subject(line) if plugin.service_name == _MAIL else "roomseer"
        _trace.set(trace := _Trace())
        try:
            is_sent = plugin.notify(body=line, title=title, body_format=NotifyFormat.TEXT)
        except Exception as error:  # one service's plugin must not stop the dashboard
            return Failure(f"Apprise fails on it ({type(error).__name__})")
        finally:
            _trace.set(None)
        return None if is_sent else trace.failure()


def _subject(line: str) -> str:
    """In a header, "=?" would begin an encoded word."""
    return textwrap.shorten(line.replace("=?", "= ?"), _MAX_SUBJECT, placeholder=" …")


def _mistake(url: str) -> tuple[str, str]:
    """Its cause and its remedy. Only the scheme is no secret."""
    scheme = re.match(r"([A-Za-z][A-Za-z\d]{1,19})://", url)
    if scheme is None:
        return "does not begin with a scheme", "Write an Apprise URL, such as mailtos://… or ntfys://…"
    if scheme[1].lower() in ("http", "https"):
        return "is the address of no service that Apprise knows", "For roomseer's JSON, write `webhook =`"
    return f"is no {scheme[0]} URL that Apprise can use", "Check its scheme and its form in Apprise's manual"
