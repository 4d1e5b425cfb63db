"""A site's routes, a mail server on loopback, and a notifier with no dashboard round it."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from email import message_from_bytes, policy
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import tomlkit
from aiosmtpd.controller import Controller

from roomseer_deploy.dashboard.notices.notifier import Notifier
from roomseer_deploy.dashboard.payloads import Alert
from roomseer_deploy.dashboard.room import Room
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_deploy.site.routes_file import ROUTES_FILE
from roomseer_deploy.site.storage import write_private
from support.broker import free_port
from support.dashboard import BRISK

BERLIN = ZoneInfo("Europe/Berlin")


def write_routes(site, page_only=(), **routes):
    """A route that is given no destination gets a webhook at which nothing listens."""
    tables = [
        {"name": name} | ({} if "url" in keys else {"webhook": "http://127.0.0.1:1/s3cret"}) | keys
        for name, keys in routes.items()
    ]
    write_private(site.folder / ROUTES_FILE, tomlkit.dumps({"routes": tables, "page_only": list(page_only)}))


def through_apprise(hook, scheme="json"):
    return hook.url.replace("http", scheme, 1)


@contextmanager
def mail_server():
    """It knows every address but nobody@example.com."""
    mails = []

    class Handler:
        async def handle_RCPT(self, server, session, envelope, address, options):
            if address == "nobody@example.com":
                return "550 No such user"
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, server, session, envelope):
            mails.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    server = Controller(Handler(), "127.0.0.1", free_port(), server_hostname="localhost")
    server.start()
    try:
        yield SimpleNamespace(mails=mails, url=f"mailto://127.0.0.1:{server.port}?from=hq@example.com")
    finally:
        server.stop()


class Bench:
    """Stands in for the monitor."""

    def __init__(self, history, notifier):
        self.history, self.notifier = history, notifier

    def alert(self, room="a", alert_id="1", time_s=None, is_time_estimated=False, zone=BERLIN, **fields):
        alert = Alert(id=alert_id, **{"rule": "glass_break", "message": "Breaking glass"} | fields)
        room = Room(room, zone) if isinstance(room, str) else room
        with self.history.batch():
            self.notifier.add_alert(room, alert, time_s or time.time(), is_time_estimated)

    def watch(self, rooms=(), now_s=0, has_broker=True):
        with self.history.batch():
            self.notifier.watch(has_broker, rooms, now_s)

    def queued(self, route):
        with self.history.batch():
            rows = self.history.read("SELECT text FROM notices WHERE route = ? ORDER BY number", route)
        return [text for (text,) in rows]


@contextmanager
def notifying(site, timing=BRISK, is_sending=False):
    with closing(HistoryWriter(site, retry_s=0)) as history, ThreadPoolExecutor(1) as pool:
        notifier, stop = Notifier(site, history, timing), threading.Event()
        running = pool.submit(notifier.run if is_sending else threading.Event.wait, stop)
        try:
            yield Bench(history, notifier)
        finally:
            stop.set()
            running.result()
