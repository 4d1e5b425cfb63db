"""How a device finds out which of its alerts a broker has forgotten.

After each alert it retains that alert's id on the broker. A broker that crashes goes back to its last save,
with its subscribers' queues and its retained messages alike. So the id that it hands back on the next link is
that of the last alert which it still has. A broker that has lost nothing gets no repeats.
"""

import json
import logging
from collections.abc import Callable

from roomseer_edge.mqtt.journal import Journal

logger = logging.getLogger(__name__)

UNMARKED_S = 3600.0
"""How far back to repeat for a broker that has no bookmark. By default, Mosquitto saves every half hour."""
_PROBE = "?"

Offer = Callable[[str, str, bool], None]
"""Publishes a payload on a whole topic, retained or not."""


def bookmark_topic(site: str, device: str) -> str:
    """Outside `roomseer/`, since it is no concern of those who subscribe to all of that."""
    return f"roomseer-bookmarks/{site}/{device}"


class Bookmark:
    """Keeps the bookmark on the broker, and repeats the alerts that lie beyond it."""

    def __init__(self, topic: str, journal: Journal, offer: Offer, subscribe: Callable[[str], None]) -> None:
        self.topic = topic
        self.is_awaited = False
        """Meanwhile new alerts wait, so that they do not overtake the repeats."""
        self._journal, self._offer, self._subscribe = journal, offer, subscribe
        self._is_subscribed = False
        self._alert_id: str | None = None
        """What the broker has."""

    def ask(self) -> None:
        """Call it on each new link. It tries its rights first, as some brokers hang up on a subscription."""
        self._alert_id, self._is_subscribed, self.is_awaited = None, False, self._journal.last is not None
        if self.is_awaited:
            self._offer(self.topic, _PROBE, False)

    def note_taken(self) -> None:
        """MQTT never says that nothing is retained, but a later message is answered after whatever is."""
        if self.is_awaited and not self._is_subscribed:
            self._is_subscribed = True
            self._subscribe(self.topic)
            self._offer(self.topic, _PROBE, False)

    def read(self, retained: bytes) -> None:
        self._alert_id = retained.decode(errors="replace")

    def advance(self) -> None:
        """Call it whenever nothing on its topic is unanswered. A link keeps the repeats ahead of it."""
        last = self._journal.last
        if self.is_awaited and last:
            lost = self._journal.after(self._alert_id, or_since_s=last.taken_s - UNMARKED_S)
            for delivery in lost:
                repeat = json.loads(delivery.payload) | {"late": True, "repeat": True}
                self._offer(delivery.topic, json.dumps(repeat), False)
            if lost:
                logger.info("Alerts that the broker may have lost are sent again: %d.", len(lost))
        self.is_awaited = False
        if last and last.alert_id != self._alert_id:
            self._alert_id = last.alert_id
            self._offer(self.topic, last.alert_id, True)
