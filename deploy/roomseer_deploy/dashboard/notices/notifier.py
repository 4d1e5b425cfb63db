"""What the rest of the dashboard sees of its notices."""

import secrets
import threading
import time
from collections.abc import Collection
from concurrent.futures import Future, wait
from contextlib import closing

from roomseer_deploy.dashboard.notices import inquiry
from roomseer_deploy.dashboard.notices.compose import Composer, alert_key
from roomseer_deploy.dashboard.notices.courier import Courier
from roomseer_deploy.dashboard.notices.faults import FaultWatch, Observation
from roomseer_deploy.dashboard.notices.losses import Drops, RecentAlerts
from roomseer_deploy.dashboard.notices.route_book import RouteBook
from roomseer_deploy.dashboard.notices.routes import Route, Routing
from roomseer_deploy.dashboard.notices.sender import ANSWER_S
from roomseer_deploy.dashboard.payloads import Alert
from roomseer_deploy.dashboard.room import Room
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_deploy.site.folder import Site
from roomseer_edge.mqtt.connection import Connection


class Notifier:
    """Queues notices for their routes, and delivers them.

    The monitor calls `add_alert` and `watch` inside a batch, so a notice is recorded with what it reports.
    """

    def __init__(self, site: Site, history: HistoryWriter, timing: Timing) -> None:
        self._site, self._history, self._timing = site, history, timing
        self._id = secrets.token_hex(8)
        self._book = RouteBook(site, timing.reread_routes_s)
        self._composer = Composer(site.name, site.zone)
        self._drops, self._recent = Drops(history, timing), RecentAlerts(history, timing)
        self._titles: dict[str, str] = {}
        self._couriers = {
            name: Courier(name, history, self._drops, timing)
            for (name,) in history.read("SELECT DISTINCT route FROM notices")
        }
        self._watches: dict[str, FaultWatch] = {}
        self._routing = Routing()
        self._follow_book()
        with history.batch():
            self._expire()

    def add_alert(self, room: Room, alert: Alert, time_s: float, is_time_estimated: bool) -> None:
        notice = self._composer.alert(room, alert, time_s, is_time_estimated)
        known_s = None if is_time_estimated and alert.late else time_s
        self._recent.add(alert.rule, room.name)
        for route in self._routing.routes:
            if route.takes_alert(room.name, alert.rule, known_s, room.zone):
                self._couriers[route.name].add(notice)

    def watch(self, has_broker: bool, rooms: Collection[Room], now_s: float) -> None:
        """`now_s` is by the monotonic clock."""
        self._expire()
        self._titles = {room.name: room.title for room in rooms}
        seen = Observation(has_broker, rooms)
        for route in self._routing.routes:
            for notice in self._watches[route.name].notices(route, seen, now_s):
                self._couriers[route.name].add(notice)

    def warnings(self) -> list[str]:
        """Sentences for the page's banner."""
        return [
            *filter(None, [self._book.fault]),
            *(warning for courier in self._couriers.values() for warning in courier.warnings()),
            *self._drops.warnings(),
            *self._routing.doubts,
            *self._recent.warnings(self._routing.accounts_for, self._titles),
        ]

    def waiting(self) -> dict[str, int]:
        """How many notices each route has yet to take."""
        return {name: len(courier.notices) for name, courier in self._couriers.items()}

    def run(self, stop: threading.Event) -> None:
        runs: dict[str, Future[None]] = {}
        address, topics = self._site.operator_addresses()[0], [inquiry.question_topic(self._site)]
        with closing(Connection(address, topics, is_quiet=True)) as connection:
            while not stop.is_set():
                self._follow_book()
                for name in self._couriers.keys() - runs.keys():
                    runs[name] = _started(self._couriers[name], stop)
                for ended in filter(Future.done, runs.values()):
                    ended.result()
                inquiry.answer_questions(self._site, connection, self._answer)
        wait(runs.values(), ANSWER_S)  # so that what is on its way is recorded as taken

    def _follow_book(self) -> None:
        self._book.refresh()
        if (routing := self._book.routing) is self._routing:
            return
        history, timing = self._history, self._timing
        senders = {route.name: route.sender for route in routing.routes}
        with history.batch():
            for name in senders.keys() - self._watches.keys():
                self._watches[name] = FaultWatch(name, history, self._composer, timing.patience_s)
                if name not in self._couriers:  # in a new dict, since the page may be reading the old one
                    self._couriers = self._couriers | {name: Courier(name, history, self._drops, timing)}
            for name, courier in self._couriers.items():
                courier.use(senders.get(name))
            self._routing = routing

    def _expire(self) -> None:
        now_s = time.time()
        for courier in self._couriers.values():
            courier.expire(now_s)
        self._drops.expire(now_s)
        self._recent.expire(now_s)

    def _answer(self, question: inquiry.Question) -> inquiry.Answer:
        self._follow_book()  # whoever tests has often just edited
        return inquiry.Answer(
            id=question.id,
            dashboard=self._id,
            routes=[self._report(route, question) for route in self._routing.routes],
            has_faulty_routes_file=bool(self._book.fault),
        )

    def _report(self, route: Route, question: inquiry.Question) -> inquiry.RouteReport:
        courier = self._couriers[route.name]
        tried = courier.tests.copy()
        meant = [each for each in question.alerts.items() if route.choice.has_device(each[0])]
        causes = [tried[key] for each in meant if (key := alert_key(self._site.name, *each)) in tried]
        return inquiry.RouteReport(
            name=route.name,
            meant=len(meant),
            delivered=causes.count(None),
            waiting=len(courier.notices),
            failure=next(filter(None, causes), None),
        )


def _started(courier: Courier, stop: threading.Event) -> Future[None]:
    """On a daemon thread, unlike a pool's, so that a service that never ends its answer holds up no exit."""
    ended: Future[None] = Future()

    def run() -> None:
        try:
            courier.run(stop)
        except Exception as error:
            ended.set_exception(error)
        else:
            ended.set_result(None)

    threading.Thread(target=run, name=f"route {courier.route}", daemon=True).start()
    return ended
