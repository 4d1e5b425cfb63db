"""What a route's courier needs of a webhook, a mail server or a chat."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Protocol

from roomseer_deploy.dashboard.notices.notice import Notice

ANSWER_S = 15.0
_REJECTIONS = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY)


@dataclass(frozen=True)
class Failure:
    """Why a notice was not taken. It quotes no error's message, since those may quote the URL."""

    cause: str
    retry_after_s: float = 0.0
    is_rejection: bool = False
    """The fault may lie with that one notice, which must not hold up the rest. Or it may not: Mattermost
    answers 400 to every notice while its database is away."""
    is_partial: bool = False
    """Some recipients have it, and would get it again at every retry."""

    @classmethod
    def of_status(cls, status: int, retry_after_s: float = 0.0) -> "Failure":
        return cls(f"it answers {status}", retry_after_s, status in _REJECTIONS)

    @classmethod
    def of_error(cls, error: object) -> "Failure":
        return cls(f"it cannot be reached ({type(error).__name__})")


class Sender(Protocol):
    """Sends a notice once."""

    url: str
    """A secret."""

    def send(self, notice: Notice) -> Failure | None: ...
