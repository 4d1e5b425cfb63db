"""What nobody was told, for the page's banner: notices that were dropped, and alerts that no route takes."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from roomseer_deploy.dashboard.notices.compose import abridged
from roomseer_deploy.dashboard.notices.notice import TEST_RULE, Notice
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.history.days import DAY_S
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_deploy.site.routes_file import ROUTES_FILE

logger = logging.getLogger(__name__)

_MAX_QUOTED = 3
_MAX_KINDS_OF_ALERT = 20_000
"""A stolen device could make up rules without end."""


def how_many_notices(notices: Sequence[object], one: str, several: str) -> str:
    return f"A notice {one}" if len(notices) == 1 else f"{len(notices)} notices {several}"


def newest_quoted(texts: Sequence[str]) -> str:
    return abridged([f"“{text}”" for text in reversed(texts)], _MAX_QUOTED)


class _Drop(NamedTuple):
    route: str
    cause: str
    text: str | None
    """None once the history may no longer hold it."""
    queued_s: float
    dropped_s: float
    device: str | None


class Drops:
    """The notices that were given up on. Each is shown for as long as a notice may wait."""

    def __init__(self, history: HistoryWriter, timing: Timing) -> None:
        self._history, self._timing = history, timing
        self._drops = list(map(_Drop._make, history.read("SELECT * FROM dropped_notices ORDER BY rowid")))
        history.on_forgetting(self._forget_room)

    def add(self, route: str, notice: Notice, cause: str) -> None:
        """Call it inside a batch, like `expire`."""
        logger.warning('Route "%s": gave up on the notice %s: %s.', route, notice.key, cause)
        drop = _Drop(route, cause, notice.dated_text, notice.queued_s, time.time(), notice.device)
        self._drops.append(drop)
        self._history.write("INSERT INTO dropped_notices VALUES (?, ?, ?, ?, ?, ?)", *drop)

    def expire(self, now_s: float) -> None:
        shown_s, kept_s = now_s - self._timing.keep_notices_s, now_s - self._timing.keep_days * DAY_S
        drops = [
            drop._replace(text=None) if drop.queued_s < kept_s else drop
            for drop in self._drops
            if drop.dropped_s >= shown_s
        ]
        if drops != self._drops:
            self._drops = drops
            self._history.write("DELETE FROM dropped_notices WHERE dropped_s < ?", shown_s)
            self._history.write("UPDATE dropped_notices SET text = NULL WHERE queued_s < ?", kept_s)

    def warnings(self) -> Iterator[str]:
        groups: dict[tuple[str, str], list[_Drop]] = {}
        for drop in self._drops.copy():
            groups.setdefault((drop.route, drop.cause), []).append(drop)
        for (route, cause), drops in groups.items():
            texts = [drop.text for drop in drops if drop.text]
            which = f": {newest_quoted(texts)}" if texts else ""
            subject = how_many_notices(drops, "was", "were")
            yield f'{subject} dropped from the route "{route}", because {cause}{which}.'

    def _forget_room(self, device: str) -> None:
        self._drops = [drop for drop in self._drops if drop.device != device]


class RecentAlerts:
    """Which rules have lately fired in which rooms. Mending the routes thus ends the warning at once."""

    def __init__(self, history: HistoryWriter, timing: Timing) -> None:
        self._timing = timing
        query = "SELECT json_extract(payload, '$.rule'), device, max(received_s) FROM alerts"
        rows = history.read(f"{query} WHERE time_s > ? GROUP BY 1, 2", time.time() - timing.keep_notices_s)
        self._last_s: dict[tuple[str, str], float] = {(rule, device): last_s for rule, device, last_s in rows}
        history.on_forgetting(self._forget_room)

    def add(self, rule: str, device: str) -> None:
        if len(self._last_s) < _MAX_KINDS_OF_ALERT:
            self._last_s[rule, device] = time.time()

    def expire(self, now_s: float) -> None:
        oldest_s = now_s - self._timing.keep_notices_s
        self._last_s = {kind: last_s for kind, last_s in self._last_s.items() if last_s >= oldest_s}

    def warnings(self, is_wanted: Callable[[str, str], bool], titles: Mapping[str, str]) -> Iterator[str]:
        unrouted: dict[str, list[str]] = {}
        for rule, device in sorted(self._last_s.copy()):
            if rule != TEST_RULE and not is_wanted(device, rule):
                unrouted.setdefault(rule, []).append(titles.get(device, device))
        if kinds := [f'"{rule}" in {abridged(rooms, _MAX_QUOTED)}' for rule, rooms in unrouted.items()]:
            yield (
                f"No route takes these recent alerts: {abridged(kinds, _MAX_QUOTED, '; ')}. "
                f"In {ROUTES_FILE}, give them a route, or list them under [[page_only]]."
            )

    def _forget_room(self, device: str) -> None:
        self._last_s = {kind: last_s for kind, last_s in self._last_s.items() if kind[1] != device}
