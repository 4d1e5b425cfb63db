"""How a device finds out which of its alerts a broker has forgotten.

After each alert it retains that alert's id on the broker. A broker that crashes goes back to its last save,
with its subscribers' queues and its retained messages alike. So the id that it hands back on the next link is
that of the last alert which it still has. A dropped connection or an orderly restart causes no repeat.
"""

import json
import logging
from collections.abc import Callable

from roomseer_edge.core.messages import BOOKMARK, SCHEMA_VERSION, SET, Command
from roomseer_edge.mqtt.journal import Journal

logger = logging.getLogger(__name__)

UNMARKED_S = 3600.0
"""How far back to repeat for a broker that has no bookmark. By default, Mosquitto saves every half hour."""

Offer = Callable[[str, str, bool], None]
"""Publishes a payload on a whole topic, retained or not."""


class Bookmark:
    """Keeps the bookmark on the broker, and repeats the alerts that lie beyond it."""

    def __init__(self, prefix: str, journal: Journal, offer: Offer) -> None:
        self.topic = f"{prefix}{SET}/{BOOKMARK}"
        self.is_awaited = False
        """Meanwhile new alerts wait, so that they do not overtake the repeats."""
        self._journal, self._offer = journal, offer
        self._alert_id: object = None
        """What the broker has."""

    def forget(self) -> None:
        """A new link has begun."""
        self._alert_id = None

    def ask(self) -> None:
        """MQTT never says that nothing is retained, but a message sent now is answered after whatever is."""
        self.is_awaited = self._journal.last is not None
        if self.is_awaited:
            self._offer(self.topic, _payload(None), False)

    def read(self, command: Command) -> None:
        if command.is_replay:
            self._alert_id = command.fields.get("alert")

    def advance(self) -> None:
        """Call it whenever nothing on its topic is unanswered. A link keeps the repeats ahead of it."""
        last = self._journal.last
        if self.is_awaited and last:
            lost = self._journal.after(self._alert_id, or_since_s=last.taken_s - UNMARKED_S)
            for delivery in lost:
                repeat = json.loads(delivery.payload) | {"late": True, "repeat": True}
                self._offer(delivery.topic, json.dumps(repeat), False)
            if lost:
                logger.info("The broker may have lost %d alerts, which are sent again.", len(lost))
        self.is_awaited = False
        if last and last.alert_id != self._alert_id:
            self._alert_id = last.alert_id
            self._offer(self.topic, _payload(last.alert_id), True)


def _payload(alert_id: str | None) -> str:
    return json.dumps({"v": SCHEMA_VERSION, "alert": alert_id})
