"""A dashboard in headless Chromium, over a real Mosquitto."""

import time
from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

from playwright.sync_api import expect

from roomseer_deploy.dashboard.server import Endpoint, running_dashboard
from support.dashboard import BRISK, chromium, speaking_rooms, stamped
from support.sites import make_site, running_broker

expect.set_options(timeout=15_000)

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@contextmanager
def open_office(folder):
    """Signed in, with a room in each condition. No test may cause an error or a request to elsewhere."""
    names = ["atrium", "busy", "covered", "dormant", "empty", "gone", "lab", "new", "paused"]
    site = make_site(folder / "site", names)
    with (
        mock.patch.dict("os.environ", ROOMSEER_WEBHOOK=""),
        running_broker(site),
        speaking_rooms(site) as rooms,
        chromium() as browser,
    ):
        rooms.say("dormant", "state", stamped(time.time() - 600, occupied=False))
        with running_dashboard(site, Endpoint(require_token=True), BRISK) as dashboard:
            rooms.state("busy", occupied=True, people=3, activity="face_to_face")
            rooms.state("empty", occupied=False, people=0)
            rooms.state("covered", occupied=None)
            rooms.say("covered", "health", stamped(sensors={"camera": "covered"}, problems=[MARKUP]))
            rooms.state("paused", paused=True)
            rooms.state("gone", occupied=False)
            rooms.say("gone", "availability", "offline")
            page = browser.new_page(locale="en-GB", timezone_id="America/Los_Angeles")
            page.goto(dashboard.url)
            for token in ("a guess", dashboard.token_file.read_text().strip()):
                page.fill("#token", token)
                page.keyboard.press("Enter")
                page.wait_for_selector("text=That is not the token." if token == "a guess" else ".room")
            faults = []
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda line: line.type == "error" and faults.append(line.text))
            page.on(
                "request", lambda sent: sent.url.startswith((dashboard.url, "data:")) or faults.append(sent)
            )
            yield SimpleNamespace(site=site, rooms=rooms, page=page, url=dashboard.url)
            assert faults == [], faults
            page.close()


def visit(office, address):
    office.page.goto(f"{office.url}#/{address}")
    return office.page
