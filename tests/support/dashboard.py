"""Stand-ins round a dashboard: devices that say what they are told to, a webhook's server, and a browser."""

import json
import os
import queue
import shutil
import threading
import time
from contextlib import contextmanager
from datetime import datetime, timezone
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

from roomseer_deploy.dashboard.server import Endpoint, running_dashboard
from roomseer_deploy.dashboard.timing import Timing
from roomseer_edge.core.messages import topic_prefix
from support.needs import need
from support.sites import logged_in

BRISK = Timing(step_s=0.05, first_retry_s=0.02)
GLASS = {"type": "glass_break", "confidence": 0.9, "evidence": {"sounds.glass_break": 0.93}, "bundle": "1"}


def stamped(time_s=None, **fields):
    when = datetime.fromtimestamp(time_s or time.time(), timezone.utc)
    return {"v": 1, "time": when.isoformat(), "clock_synced": True, **fields}


class Rooms:
    """Speaks for every device of a site, through the operator's account."""

    def __init__(self, site, client):
        self._site, self.client = site, client

    def say(self, room, topic, payload):
        content = json.dumps(payload) if isinstance(payload, dict) else payload
        is_retained = topic.startswith(("availability", "state", "health", "set/"))
        assert self.client.may_write(topic_prefix(self._site.name, room) + topic, content, is_retained)

    def state(self, room, **fields):
        self.say(room, "availability", "online")
        self.say(room, "state", stamped(**fields))

    def alert(self, room, alert_id, **fields):
        usual = {"id": alert_id, "rule": "glass_break", "message": "Breaking glass", "event": GLASS}
        self.say(room, "alerts", stamped(**usual | fields))


@contextmanager
def speaking_rooms(site):
    with logged_in(site.operator_addresses()[0]) as client:
        yield Rooms(site, client)


def serving(office, timing=BRISK, **options):
    return running_dashboard(office.site, Endpoint(**options), timing)


def request(url, path, body=None, **headers):
    """A POST if there is a body. Underscores in the headers' names stand for hyphens."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection = HTTPConnection(urlsplit(url).netloc, timeout=30)
    if body is None:
        connection.request("GET", path, headers=headers)
    else:
        connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"} | headers)
    response = connection.getresponse()
    answer = SimpleNamespace(status=response.status, headers=response.headers, text=response.read().decode())
    connection.close()
    return answer


def fetch(url, path):
    answer = request(url, path)
    assert answer.status == 200, answer.text
    return json.loads(answer.text)


@contextmanager
def webhook_server():
    """It answers with the (status, headers) that are put in `answers`, and otherwise by `status_of`."""
    hook = SimpleNamespace(posts=[], answers=queue.SimpleQueue(), status_of=lambda body: 200)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, headers = (hook.status_of(body), {}) if hook.answers.empty() else hook.answers.get()
            key = self.headers["Idempotency-Key"]
            hook.posts.append(SimpleNamespace(body=body, key=key, status=status, time_s=time.monotonic()))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        hook.url = f"http://127.0.0.1:{server.server_port}/hooks/s3cret"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield hook
        finally:
            server.shutdown()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    need(program, "Chromium is not installed")
    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=program, args=[*flags, "--no-proxy-server"], chromium_sandbox=os.geteuid() != 0
        )
        yield browser
        browser.close()
