"""How `test-alert` asks a dashboard what became of its alerts.

It asks through the broker, since the dashboard may run elsewhere, and with routes that only it knows.
"""

from collections.abc import Callable
from contextlib import suppress

from pydantic import BaseModel, Field

from roomseer_deploy.dashboard.payloads import AlertId, Text
from roomseer_deploy.fleet.board import MAX_DEVICES
from roomseer_deploy.site.folder import Site
from roomseer_edge.mqtt.connection import Connection, Received
from roomseer_edge.updates.chunks import shelf_topic

_POLL_S = 0.1


class Question(BaseModel):
    """What became of these test alerts?"""

    id: str
    alerts: dict[str, AlertId] = Field(max_length=MAX_DEVICES)
    """By device."""


class RouteReport(BaseModel):
    """How far one route has got with the test alerts."""

    name: Text
    meant: int
    """How many of them are from its rooms."""
    delivered: int
    waiting: int
    """Notices of any kind."""
    failure: Text | None

    @property
    def is_settled(self) -> bool:
        return bool(self.failure) or self.delivered == self.meant


class Answer(BaseModel):
    """One dashboard's answer. Devices could read it, so it holds no secret."""

    id: str
    dashboard: str
    routes: list[RouteReport]
    has_faulty_routes_file: bool


def question_topic(site: Site) -> str:
    """Beside the bundles, where only the operator can write and no subscriber to reports is disturbed."""
    return f"{shelf_topic(site.name)}routes/question"


def answer_topic(site: Site) -> str:
    return f"{shelf_topic(site.name)}routes/answer"


def answer_questions(site: Site, connection: Connection, answer: Callable[[Question], Answer]) -> None:
    """Those that have come, after a short wait for one."""
    for message in connection.poll(_POLL_S):
        if isinstance(message, Received):
            with suppress(ValueError):
                question = Question.model_validate_json(message.payload)
                connection.publish(answer_topic(site), answer(question).model_dump_json())
