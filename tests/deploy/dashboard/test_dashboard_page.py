"""The dashboard's page in headless Chromium, over a real Mosquitto."""

import re
import time
from datetime import datetime, timedelta
from types import SimpleNamespace
from unittest import mock
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import expect

from roomseer_deploy.dashboard.database import open_history
from roomseer_deploy.dashboard.server import Endpoint, running_dashboard
from roomseer_deploy.dashboard.verdicts import Verdict, read_verdicts
from roomseer_edge.updates.instructions import BundleInstruction, Parcel
from support.dashboard import BRISK, chromium, speaking_rooms, stamped
from support.fleet import running_device, write_bundle
from support.media import write_wav
from support.sites import make_site, running_broker
from support.waiting import wait_until

expect.set_options(timeout=15_000)

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    """Signed in, with a room in each condition. No test may cause an error or a request to elsewhere."""
    names = ["atrium", "busy", "covered", "dormant", "empty", "gone", "lab", "new", "paused"]
    site = make_site(tmp_path_factory.mktemp("dashboard") / "site", names)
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
            assert faults == []
            page.close()


def visit(office, address):
    office.page.goto(f"{office.url}#/{address}")
    return office.page


def test_rooms_at_a_glance(office):
    page = visit(office, "")
    conditions = {
        "dormant": "Silent",
        "gone": "Offline",
        "covered": "Unknown",  # these need attention
        "busy": "Occupied",
        "empty": "Empty",
        "new": "Not seen yet",
        "paused": "Paused",
    }
    expect(page.locator(".room")).to_contain_text([name + word for name, word in conditions.items()])
    expect(page.locator(".room", has_text="covered").first).to_contain_text(MARKUP)
    page.press(".tiles button:has-text('Empty')", "Enter")
    expect(page.locator(".room h2")).to_have_text(["empty"])
    page.press(".tiles button:has-text('Rooms')", "Enter")
    page.fill("[type=search]", "BUS")
    expect(page.locator(".room")).to_have_text(["busyOccupied3 people · Face to face"])
    page.fill("[type=search]", "")


def test_a_day_is_shown_in_the_rooms_time_zone_with_its_gaps(office):
    now = datetime.now(ZoneInfo("Europe/Berlin"))
    noon = now.replace(hour=12, minute=0, second=0, microsecond=0) - timedelta(days=3)
    noon_s = noon.timestamp()
    with open_history(office.site) as history:
        spans = [
            (noon_s - 3600, noon_s, "empty", 0, None),
            (noon_s, noon_s + 5400, "occupied", 4, "presentation"),
        ]
        history.executemany("INSERT INTO spans VALUES ('atrium', ?, ?, ?, ?, ?)", spans)
    page = visit(office, f"rooms/atrium/{noon.date() + timedelta(days=1)}")
    page.press("[aria-label='Previous day']", "Enter")
    totals = [
        "Occupied 1 h 30 min",
        "Empty 1 h",
        re.compile("Not known 2. h 30 min"),
        "Presentation 1 h 30 min",
    ]
    expect(page.locator(".legend li")).to_have_text(totals)
    expect(page.locator("[aria-label='Previous day']")).to_be_focused()
    for key in ("PageUp", "Home"):
        page.press(".plot", key)
        reading = "00:00 · Nothing is known" if key == "Home" else "4 people · Presentation · 12:00 to 13:30"
        expect(page.locator(".readout")).to_contain_text(reading)
    with page.expect_download() as download:
        page.press("text=Export CSV", "Enter")
    assert f'"atrium","{noon.isoformat()}"' in download.value.path().read_text()


def test_a_verdict_is_given_by_keyboard_and_can_be_changed(office):
    office.rooms.alert("atrium", "kept", message=MARKUP, sample=True, late=True)
    page = visit(office, "alerts")
    page.press("text=To review", "Enter")
    alert = page.locator(".alert", has_text="atrium")
    expect(alert.locator("h3")).to_have_text(MARKUP + "Late")
    expect(alert.locator(".meter")).to_have_text("Sounds: glass break93%")
    alert.locator("button.right").press("Enter")
    expect(alert.locator("button.right[aria-pressed=true]")).to_be_focused()
    assert read_verdicts(office.site)["atrium", "kept"] == Verdict(True)
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(alert).to_contain_text(re.compile("Statistics were kept.*Mute this rule in atrium for1 hour"))
    page.keyboard.press("Tab")
    page.keyboard.insert_text("Coffee grinder")
    page.keyboard.press("Enter")
    expect(alert.locator("input")).to_have_attribute("value", "coffee grinder")
    assert read_verdicts(office.site)["atrium", "kept"] == Verdict(False, "coffee_grinder")


def test_nothing_is_promised_of_an_expired_sample_and_a_test_cannot_be_muted(office):
    office.rooms.alert("busy", "old", sample=True, late=True, **stamped(time.time() - 15 * 86_400))
    office.rooms.alert("busy", "trial", rule="test")
    page = visit(office, "alerts")
    for rule, words, mutes in (("glass break", "have expired", 1), ("test", "only a test", 0)):
        alert = page.locator(".alert", has_text=re.compile(f"busy.*rule {rule}"))
        alert.locator("button.wrong").press("Enter")
        expect(alert).to_contain_text(words)
        expect(alert.locator("text=1 hour")).to_have_count(mutes)


def test_a_real_device_shows_live_scores_and_is_muted_where_nothing_was_kept(office, tmp_path):
    sound = write_wav(tmp_path / "hum.wav", np.random.default_rng(0).normal(0, 0.002, 160_000))
    bundle = write_bundle(
        tmp_path / "bundle.zip",
        "1",
    )
    with running_device(office.site, "lab", sound, bundle) as device:
        office.rooms.alert("lab", "unkept", sample=False)
        page = visit(office, "rooms/lab")
        page.press(".alert button.wrong", "Enter")
        expect(page.locator(".alert")).to_contain_text("No statistics were kept")
        expect(page.locator(".rules")).to_contain_text("No glass break so far")
        page.press("text=1 hour", "Enter")
        expect(page.locator(".rules")).to_contain_text("Glass breakMuted until")
        expect(page.locator(".alert")).to_contain_text("This rule is muted in lab")
        expect(page.locator(".sensing")).to_contain_text(re.compile(r"Level-\d+ dBFS.*%Live"))
        device.wait_for("health", lambda health: 3500 < health["muted"].get("glass_break", 0) <= 3600)
        page.press(".rules button", "Enter")
        expect(page.locator("#toast")).to_have_text("Glass break is on again in lab.")
        expect(page.locator(".rules")).not_to_contain_text("Muted")


def test_a_rollout_counts_the_devices_that_are_away(office):
    parcel = Parcel(sha256="0" * 64, size_bytes=1, format_version=1, version="2027.2")
    states = {"busy": {"state": "downloading", "percent": 40}, "empty": {"state": "failed", "reason": MARKUP}}
    for name in ("busy", "empty", "gone"):
        instruction = BundleInstruction(site="hq", device=name, serial=7, parcel=parcel)
        office.rooms.say(name, "set/bundle", instruction.signed_by(office.site.signer()))
    for name, progress in states.items():
        office.rooms.say(name, "health", stamped(updates={"bundle": {"serial": 7, **progress}}))
    wait_until(lambda: "failed" in office.page.request.get(f"{office.url}api/rooms/empty").text())
    page = visit(office, "devices")
    expect(page.locator(".rollout li")).to_have_text(["1 under way", "1 waiting", "1 failed"])
    for note in ("downloading, 40%", "waiting for the device to return", f"failed ({MARKUP})"):
        expect(page.locator("tbody")).to_contain_text(f"Models 2027.2: {note}")


def test_every_view_fits_a_phone(office):
    office.page.set_viewport_size({"width": 320, "height": 640})
    for address, content in {
        "": ".room",
        "rooms/covered": ".axis",
        "alerts": ".segments",
        "devices": "td",
    }.items():
        page = visit(office, address)
        page.locator(content).first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") == 320, address
