"""Delivers one route's notices, in order, until each is taken or given up on."""

import logging
import random
import threading
import time
from collections.abc import Iterator

from roomseer_deploy.dashboard.notices.losses import Drops, how_many_notices, newest_quoted
from roomseer_deploy.dashboard.notices.notice import Notice
from roomseer_deploy.dashboard.notices.queue import NoticeQueue
from roomseer_deploy.dashboard.notices.sender import Failure, Sender
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.fleet.board import MAX_DEVICES
from roomseer_deploy.history.writer import HistoryWriter

logger = logging.getLogger(__name__)

_POLL_S = 0.1
_TRIES_BEFORE_OVERTAKING = 3


class Courier:
    """A route's queue and its retries, on a thread of its own. Call `add` and `expire` inside a batch.

    The queue outlasts its route, so that a slip in the routes' file loses nothing.
    """

    def __init__(self, route: str, history: HistoryWriter, drops: Drops, timing: Timing) -> None:
        self.route, self.notices = route, NoticeQueue(history, route)
        self.tests: dict[str, str | None] = {}
        """By key, the latest test alerts that have had their try: why each failed, or None."""
        self._history, self._drops, self._timing = history, drops, timing
        self._sender: Sender | None = None
        self._fault: str | None = None
        self._is_hurried = False

    def use(self, sender: Sender | None) -> None:
        """None if the route has been removed. A new destination is tried at once."""
        if _destination(sender) != _destination(self._sender):
            self._sender, self._fault, self._is_hurried = sender, None, True

    def add(self, notice: Notice) -> None:
        """Somebody is waiting for a test, so it cuts the pause between retries short."""
        self.notices.add(notice)
        self._is_hurried |= notice.is_test

    def expire(self, now_s: float) -> None:
        cause = "it was not taken in time" if self._sender else "that was removed"
        while (notice := self.notices.first()) and notice.queued_s < now_s - self._timing.keep_notices_s:
            self._drop(notice, cause)

    def warnings(self) -> Iterator[str]:
        if not self._sender and (texts := [each.dated_text for each in self.notices if not each.is_test]):
            yield (
                f'{how_many_notices(texts, "is", "are")} undelivered, because the route "{self.route}" '
                f"was removed, and will be dropped unless it is put back: {newest_quoted(texts)}."
            )
        elif self._sender and self._fault and self.notices:
            yield f'The route "{self.route}" is failing: {self._fault}. Waiting: {len(self.notices)}.'

    def run(self, stop: threading.Event) -> None:
        failures, retry_at_s = 0, 0.0
        while not stop.is_set():
            sender = self._sender
            if not (sender and self.notices and (self._is_hurried or time.monotonic() >= retry_at_s)):
                stop.wait(_POLL_S)
            elif failure := self._try_first(sender, failures + 1):
                failures += 1
                retry_at_s = time.monotonic() + max(self._backoff_s(failures), failure.retry_after_s)
            else:
                failures, retry_at_s = 0, 0.0

    def _try_first(self, sender: Sender, tries: int) -> Failure | None:
        """If that fails, so have the tests that were waiting behind it."""
        with self._history.batch():
            self._is_hurried, waiting = False, list(self.notices)
        failure = self._deliver(sender, waiting[0]) if waiting else None
        if failure is None or self._gets_past(sender, waiting[0], failure, tries):
            return None
        for notice in waiting:
            self._note_test(notice, failure.cause)
        return failure

    def _deliver(self, sender: Sender, notice: Notice) -> Failure | None:
        """None if it has left the queue."""
        failure = sender.send(notice)
        if failure and not failure.is_partial:
            self._report(failure.cause)
            return failure
        self._report(None)
        with self._history.batch():
            if failure:
                self._drop(notice, "only some of its recipients were reached")
            else:
                self.notices.remove(notice)
                self._note_test(notice, None)
        return None

    def _gets_past(self, sender: Sender, notice: Notice, failure: Failure, tries: int) -> bool:
        """Whether a failed notice has left the queue. If a later one is taken, it gets a last try."""
        if not failure.is_rejection or tries < _TRIES_BEFORE_OVERTAKING:
            return False
        with self._history.batch():
            later = self.notices.later(tries - _TRIES_BEFORE_OVERTAKING)
        if later is None or self._deliver(sender, later):
            return False
        if (again := self._deliver(sender, notice)) is None:
            return True
        if again.is_rejection:
            self._report(None)
            with self._history.batch():
                self._drop(notice, f"{again.cause}, and takes others")
        return again.is_rejection

    def _drop(self, notice: Notice, cause: str) -> None:
        self._note_test(notice, cause)
        if self.notices.remove(notice) and not notice.is_test:
            self._drops.add(self.route, notice, cause)

    def _note_test(self, notice: Notice, cause: str | None) -> None:
        if notice.is_test and self.tests.get(notice.key, "") is not None:
            self.tests[notice.key] = cause
            if len(self.tests) > MAX_DEVICES:
                del self.tests[next(iter(self.tests))]

    def _backoff_s(self, failures: int) -> float:
        doubled_s = self._timing.first_retry_s * 2.0 ** min(failures - 1, 20)
        return min(doubled_s, self._timing.max_retry_s) * random.uniform(0.5, 1)

    def _report(self, fault: str | None) -> None:
        if fault != self._fault:
            logger.warning('Route "%s": %s.', self.route, fault or "it takes notices again")
        self._fault = fault


def _destination(sender: Sender | None) -> tuple[type, str] | None:
    """A chat's address can be given as a `webhook` or as a `url`, and is then sent different bodies."""
    return (type(sender), sender.url) if sender else None
