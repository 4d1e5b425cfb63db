"""Notices: the messages that the dashboard posts to its webhook.

Each is queued in the same batch that records the alert or the silence that it reports.
"""

import hashlib
import json
import re
import secrets
import time
from collections.abc import Mapping
from datetime import datetime, timezone

from roomseer_deploy.dashboard.notices.queue import Notice, NoticeQueue
from roomseer_deploy.dashboard.payloads import Alert
from roomseer_deploy.dashboard.room import Room
from roomseer_deploy.history.alerts import LATE_S
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_edge.core.messages import Payload, iso_time

BODY_VERSION = 1
_BROKER = "the broker"
"""No device's name holds a space."""
_MAX_NAMED = 20
_LOOKALIKES = str.maketrans("@<>[]`*~&#|\\", "\uff20\u2039\u203a()'\u2217\u223c\uff06\uff03\u00a6\u29f5")


def as_chat_text(text: str) -> str:
    """It can ping nobody and link to nothing. Chats differ in their escapes, so it uses lookalikes."""
    text = re.sub(r"(?<=\S)\.(?=[^\s\d.])", "\u2024", text.translate(_LOOKALIKES))
    return re.sub(r":(?=[^\s\d])", "\u2236", text)


class Notices:
    """Queues a notice for each alert, and when a device or the broker goes silent or comes back."""

    def __init__(self, history: HistoryWriter, queue: NoticeQueue, site_name: str, patience_s: float) -> None:
        self._history, self._site_name, self._patience_s = history, site_name, patience_s
        self._notices = queue
        self._told_silent = {device for (device,) in history.read("SELECT device FROM silences")}
        self._changed_s: dict[str, float] = {}
        """Since when each has been otherwise than the webhook was told."""

    def add_alert(self, room: Room, alert: Alert, time_s: float, is_time_estimated: bool) -> None:
        is_late = alert.late or time.time() - time_s > LATE_S
        text = f"Alert in {room.name}: {as_chat_text(alert.message or alert.rule)}"
        if is_late:
            raised = f"{datetime.fromtimestamp(time_s, room.zone):%a %d %b %H:%M %Z}"
            text += " (delivered late)" if is_time_estimated else f" (delivered late; raised {raised})"
        key = hashlib.sha256(f"{self._site_name}/{room.name}/{alert.id}".encode()).hexdigest()[:32]
        details = alert.model_dump(mode="json") | {"late": is_late}
        self._queue(key, text, {"kind": "alert", "devices": [room.name], "alert": details}, time_s)

    def watch(self, has_broker: bool, is_silent: Mapping[str, bool], now_s: float) -> None:
        """Without the broker nothing is known of the devices, and their waits begin again."""
        observed = {_BROKER: not has_broker, **(is_silent if has_broker else {})}
        self._changed_s = {
            name: self._changed_s.get(name, now_s)
            for name, silent in observed.items()
            if silent != (name in self._told_silent)
        }
        waited_s = {name: now_s - since_s for name, since_s in self._changed_s.items()}
        if waited_s.pop(_BROKER, -1) >= self._patience_s:
            self._tell([_BROKER], not has_broker)
        for silent in (True, False):
            waits_s = {name: wait_s for name, wait_s in waited_s.items() if observed[name] == silent}
            if max(waits_s.values(), default=-1) >= self._patience_s:
                # Those that one fault took down are noticed up to a minute apart, and share a notice.
                together = [name for name, wait_s in waits_s.items() if wait_s >= self._patience_s / 2]
                self._tell(sorted(together), silent)

    def _tell(self, names: list[str], is_silent: bool) -> None:
        change = "INSERT INTO silences VALUES (?)" if is_silent else "DELETE FROM silences WHERE device = ?"
        self._told_silent ^= set(names)
        for name in names:
            self._history.write(change, name)
            del self._changed_s[name]
        if names == [_BROKER]:
            kind, names = "broker_lost" if is_silent else "broker_back", []
            text = "The dashboard has lost its broker" if is_silent else "The dashboard has its broker again"
        else:
            kind = "silent" if is_silent else "back"
            more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
            text = (
                f"{'Gone silent' if is_silent else 'Reporting again'}: {', '.join(names[:_MAX_NAMED])}{more}"
            )
        self._queue(secrets.token_hex(16), text, {"kind": kind, "devices": names}, time.time())

    def _queue(self, key: str, text: str, fields: Payload, time_s: float) -> None:
        # Under one name, since a chat gives its own meaning to such keys as `type` and `channel`.
        stamp = iso_time(datetime.fromtimestamp(time_s, timezone.utc))
        about = {"v": BODY_VERSION, "id": key, "site": self._site_name, "time": stamp, **fields}
        body = json.dumps({"text": f"{self._site_name} · {text}", "roomseer": about})
        self._notices.add(Notice(key, body, time.time()))
