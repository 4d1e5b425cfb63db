"""The rooms in a browser."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import expect

from roomseer_deploy.history.database import open_history
from support.fleet import running_device, write_bundle
from support.media import write_wav
from support.page import MARKUP, open_office, visit


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    with open_office(tmp_path_factory.mktemp("dashboard")) as office:
        yield office


def test_rooms_at_a_glance(office):
    page = visit(office, "")
    conditions = {
        "dormant": "Silent",
        "gone": "Offline",
        "new": "Not seen yet",
        "covered": "Unknown",  # these need attention
        "busy": "Occupied",
        "empty": "Empty",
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
