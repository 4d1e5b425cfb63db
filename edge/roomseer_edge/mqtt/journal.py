"""The alerts that the broker has taken, kept in case it or a consumer loses them."""

import json
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from roomseer_edge.core.errors import CommandError
from roomseer_edge.core.messages import Payload

MAX_DELIVERIES = 1000
KEPT_S = 31 * 86_400
PAGE_ALERTS = 20


@dataclass(frozen=True, slots=True)
class Delivery:
    """An alert as the broker took it."""

    alert_id: str
    topic: str
    payload: str
    taken_s: float
    """By the wall clock, since it must outlast a reboot."""


class Journal:
    """The last alerts that the broker has acknowledged, oldest first. The outbox stores it."""

    def __init__(self) -> None:
        self._deliveries: deque[Delivery] = deque(maxlen=MAX_DELIVERIES)
        self._topic: str | None = None

    def __iter__(self) -> Iterator[Delivery]:
        return iter(self._deliveries)

    @property
    def last(self) -> Delivery | None:
        return self._deliveries[-1] if self._deliveries else None

    @property
    def last_id(self) -> str | None:
        return self.last.alert_id if self.last else None

    def keep_only(self, topic: str) -> None:
        """The state folder may have served a device of another name, whose alerts are not this one's."""
        self._topic = topic
        self.inherit([])

    def add(self, topic: str, payload: str) -> None:
        if self._topic in (None, topic):
            self._deliveries.append(Delivery(str(json.loads(payload)["id"]), topic, payload, time.time()))

    def inherit(self, earlier: Iterable[Delivery]) -> None:
        own = [each for each in (*earlier, *self) if self._topic in (None, each.topic)]
        self._deliveries = deque(own, MAX_DELIVERIES)

    def clear(self) -> None:
        self._deliveries.clear()

    def expire(self) -> bool:
        """Returns whether anything was old enough to go."""
        count = len(self._deliveries)
        while self._deliveries and self._deliveries[0].taken_s < time.time() - KEPT_S:
            self._deliveries.popleft()
        return len(self._deliveries) < count

    def after(self, alert_id: object, or_since_s: float) -> list[Delivery]:
        """Those that followed an alert. If it is not here, those that were taken since a time."""
        deliveries, ids = list(self), [each.alert_id for each in self]
        if alert_id in ids:
            return deliveries[ids.index(alert_id) + 1 :]
        return [each for each in deliveries if each.taken_s >= or_since_s]

    def page(self, request: Payload) -> Payload:
        """The answer to `set/journal`. `last` is what to ask after next."""
        if not isinstance(within_s := request.get("or_within_s", KEPT_S), int | float):
            raise CommandError("Give or_within_s as a number of seconds.")
        since_s = time.time() - min(max(within_s, 0), KEPT_S)
        page = self.after(request.get("after"), since_s)[:PAGE_ALERTS]
        alerts = [json.loads(each.payload) for each in page]
        return {"alerts": alerts, "last": page[-1].alert_id if page else self.last_id}
