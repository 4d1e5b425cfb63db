"""What the rest of the dashboard sees of its notices."""

import threading
from collections.abc import Collection

from roomseer_deploy.dashboard.notices.compose import Notices
from roomseer_deploy.dashboard.notices.queue import NoticeQueue
from roomseer_deploy.dashboard.notices.webhook import Webhook, webhook_url
from roomseer_deploy.dashboard.payloads import Alert
from roomseer_deploy.dashboard.room import UNSEEN, Room
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.messages import ONLINE


class Notifier:
    """Queues notices, and delivers them. The monitor calls `add_alert` and `watch` inside a batch."""

    def __init__(self, site: Site, history: HistoryWriter, timing: Timing) -> None:
        queue = NoticeQueue(history, timing.keep_notices_s)
        self._webhook = Webhook(queue, url, timing) if (url := webhook_url(site)) else None
        self._notices = Notices(history, queue, site.name, timing.patience_s)

    def add_alert(self, room: Room, alert: Alert, time_s: float, is_time_estimated: bool) -> None:
        if self._webhook:
            self._notices.add_alert(room, alert, time_s, is_time_estimated)

    def watch(self, has_broker: bool, rooms: Collection[Room], now_s: float) -> None:
        if self._webhook:
            is_silent = {room.name: room.status != ONLINE for room in rooms if room.status != UNSEEN}
            self._notices.watch(has_broker, is_silent, now_s)

    def warnings(self) -> list[str]:
        """Sentences for the page's banner."""
        if not (self._webhook and self._webhook.fault):
            return []
        return [f"The webhook is failing: {self._webhook.fault}. Waiting: {len(self._webhook.notices)}."]

    def waiting(self) -> dict[str, int]:
        """How many notices each route has yet to take."""
        return {"webhook": len(self._webhook.notices)} if self._webhook else {}

    def run(self, stop: threading.Event) -> None:
        if self._webhook:
            self._webhook.run(stop)
        stop.wait()
