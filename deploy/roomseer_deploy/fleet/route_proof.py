"""The last step of `test-alert`: whether the dashboard got its alerts to people, route by route."""

import fcntl
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from roomseer_deploy.dashboard.notices import inquiry
from roomseer_deploy.dashboard.notices.routes import WEBHOOK, Routing, read_routing
from roomseer_deploy.dashboard.terms import recorded_terms
from roomseer_deploy.fleet.brokers import connected
from roomseer_deploy.history.database import lock_file
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.routes_file import ROUTES_FILE
from roomseer_edge.mqtt.connection import Connection, Received

ANSWER_S = 4.0
"""For a dashboard that this copy of the site expects."""
STRANGER_S = 1.5
"""For one that may be running from another copy."""
PROGRESS_S = 10.0
"""For any route to take its next notice."""
_ASK_EVERY_S = 0.25


class Finding(NamedTuple):
    """One line of the report."""

    line: str
    is_failure: bool = False


class RouteProof:
    """Asks the running dashboards about their routes, and compares them with this copy of the site."""

    def __init__(self, site: Site, routing: Routing, connection: Connection) -> None:
        self._site, self._doubts, self._connection = site, routing.doubts, connection
        self._configured = [route.name for route in routing.routes]
        self._answers: dict[str, inquiry.Answer] = {}

    def find_dashboards(self) -> None:
        """It also has them read their routes afresh."""
        self._ask({}, ANSWER_S if self._configured or _is_served(self._site) else STRANGER_S)

    def findings(self, alert_ids: Mapping[str, str]) -> list[Finding]:
        """`alert_ids` are by device."""
        has_late_answer = any(isinstance(event, Received) for event in self._connection.poll())
        if self._answers or has_late_answer:
            self._ask(alert_ids, PROGRESS_S)
        found = self._answered() if self._answers else self._unanswered()
        return [*found, *map(Finding, self._doubts)]

    def _ask(self, alert_ids: Mapping[str, str], patience_s: float) -> None:
        """Until every route has settled. Each change renews the patience."""
        question = inquiry.Question(id=secrets.token_hex(8), alerts=dict(alert_ids))
        awaited, self._answers = set(self._answers), {}
        changed_s, asked_s = time.monotonic(), -_ASK_EVERY_S
        while time.monotonic() < changed_s + patience_s and not self._has_settled(awaited):
            if time.monotonic() >= asked_s + _ASK_EVERY_S:
                asked_s = time.monotonic()
                self._connection.publish(inquiry.question_topic(self._site), question.model_dump_json())
            for message in self._connection.poll(_ASK_EVERY_S):
                if isinstance(message, Received) and question.id.encode() in message.payload:
                    answer = inquiry.Answer.model_validate_json(message.payload)
                    if _has_progressed(self._answers.get(answer.dashboard), answer):
                        changed_s = time.monotonic()
                    self._answers[answer.dashboard] = answer

    def _has_settled(self, awaited: set[str]) -> bool:
        have_answered = bool(self._answers) and awaited <= self._answers.keys()
        return have_answered and all(report.is_settled for report in self._reports())

    def _reports(self) -> list[inquiry.RouteReport]:
        return [report for answer in self._answers.values() for report in answer.routes]

    def _answered(self) -> list[Finding]:
        found, served = list(map(_finding, self._reports())), {report.name for report in self._reports()}
        cause = "the running dashboard does not have it. Is that run from another copy of the site?"
        found += [_failed(name, cause) for name in self._configured if name not in served]
        if any(answer.has_faulty_routes_file for answer in self._answers.values()):
            found.append(Finding("The dashboard cannot read its routes anew. Its page says why.", True))
        return found or [Finding(f"Nobody is notified: there is no route. Add one to {ROUTES_FILE}.")]

    def _unanswered(self) -> list[Finding]:
        names = list(self._configured)
        if (terms := recorded_terms(self._site)) and terms.has_webhook_variable and WEBHOOK not in names:
            names.append(WEBHOOK)
        if _is_served(self._site):
            cause = "the dashboard is running, but does not answer. See its page, or restart it"
            found = [_failed(name, cause) for name in names]
            return found or [Finding(f"No route could be checked: {cause}.", True)]
        found = [_failed(name, "no dashboard is running. Start `roomseer dashboard`") for name in names]
        return found or [Finding("Nobody is notified: there is no route, and no dashboard is running.")]


@contextmanager
def route_proof(site: Site) -> Iterator[RouteProof]:
    """Raise the test alerts inside."""
    routing, topics = read_routing(site), [inquiry.answer_topic(site)]
    with connected(site.operator_addresses()[0], topics) as connection:
        proof = RouteProof(site, routing, connection)
        proof.find_dashboards()
        yield proof


def _has_progressed(before: inquiry.Answer | None, now: inquiry.Answer) -> bool:
    """A queue that grows is no progress."""
    if before is None:
        return True
    pairs = zip(before.routes, now.routes, strict=False)
    return any(new.delivered > old.delivered or new.waiting < old.waiting for old, new in pairs)


def _finding(report: inquiry.RouteReport) -> Finding:
    if report.failure:
        return _failed(report.name, report.failure)
    if report.is_settled:
        outcome = "delivered" if report.meant else "not tried, since no test alert came from its rooms"
        return Finding(f"route {report.name}: {outcome}")
    cause = "it has not answered" if report.waiting else "the dashboard has not had the alert"
    return _failed(report.name, f"{cause} within {PROGRESS_S:g} s")


def _failed(route: str, cause: str) -> Finding:
    return Finding(f"route {route}: failed: {cause}", is_failure=True)


def _is_served(site: Site) -> bool:
    """Whether a dashboard holds the lock of this copy of the site."""
    try:
        with lock_file(site).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
