"""The rooms in a browser."""

import re
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import Dialog, expect

from roomseer_deploy.history.database import open_history
from support.dashboard import stamped
from support.fleet import running_device, write_bundle
from support.media import write_wav
from support.page import MARKUP, open_office, visit
from support.sites import site_command
from support.waiting import wait_until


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


def test_rooms_stand_on_their_floors_under_their_real_names(office):
    page = visit(office, "")
    expect(page.locator(".room", has_text="Last heard")).to_contain_text(re.compile(r"\d\d:\d\d CES?T"))
    expect(page.locator(".floor")).to_have_count(0)
    floors = {"busy": ("Büro Süd", "10"), "empty": ("Große Halle", "2"), "gone": (MARKUP, "-1")}
    floors["paused"] = "Foyer", "Ground"
    files = [office.site.devices_folder / name / "room.toml" for name in floors]
    for file, (title, floor) in zip(files, floors.values(), strict=True):
        file.write_text(f'title = "{title}"\nfloor = "{floor}"\ncapacity = 6\n', encoding="utf-8")
    in_order = ["Floor -1", MARKUP, "Ground", "Foyer", "Floor 2", "Große Halle", "Floor 10", "Büro Süd"]
    expect(page.locator(".rooms h2")).to_contain_text([*in_order, "Other rooms"])
    expect(page.locator(".urgent a")).to_have_text([MARKUP, "atrium", "dormant", "lab", "new", "covered"])
    for search, found in {"buro sud": "Büro Süd", "GROSSE": "Große Halle", "floor 10": "Büro Süd"}.items():
        page.fill("[type=search]", search)
        expect(page.locator(".room h2")).to_have_text([found])
    page.fill("[type=search]", "")
    page.click(".room:has-text('Büro Süd')")
    expect(page.locator(".heading").first).to_contain_text(re.compile("Büro Süd.*Floor 10 · 6 seats"))
    for file in files:
        file.unlink()


def test_a_deaf_rule_says_so_and_a_dark_room_is_no_fault(office):
    office.rooms.state("paused", camera="dark")
    office.rooms.say("paused", "health", stamped(sensors={"camera": "dark"}))
    page = visit(office, "")
    expect(page.locator(".room:not(.attention)", has_text="Too dark to see")).to_be_visible()
    sensors, rules = {"microphone": "failed"}, {"alarm": "no alarm so far"}
    office.rooms.say("paused", "health", stamped(software="0.1.0", sensors=sensors, rules=rules))
    visit(office, "rooms/paused")
    expect(page.locator(".rules li")).to_contain_text(["AlarmIt cannot hear", "Door slamOff"])
    expect(page.locator(".panel", has_text="Hearing now")).to_contain_text("the microphone has failed")


def test_a_day_is_shown_in_the_rooms_time_zone_with_its_gaps(office):
    now = datetime.now(ZoneInfo("Europe/Berlin"))
    noon = now.replace(hour=12, minute=0, second=0, microsecond=0) - timedelta(days=3)
    noon_s = noon.timestamp()
    with open_history(office.site) as history:
        spans = [
            (noon_s - 3600, noon_s, "empty", 0, None),
            (noon_s, noon_s + 5400, "occupied", 4, "presentation"),
            (noon_s + 24 * 3600 + 120, noon_s + 24 * 3600 + 200, "occupied", 1, "working"),
            (noon_s + 24 * 3600 + 203, noon_s + 24 * 3600 + 600, "occupied", 2, "working"),
        ]
        history.executemany("INSERT INTO spans VALUES ('atrium', ?, ?, ?, ?, ?)", spans)
    page = visit(office, f"rooms/atrium/{noon.date() + timedelta(days=1)}")
    expect(page.locator(".legend")).to_contain_text("Working")
    page.press(".plot", "Home")
    for _ in range(12):
        page.press(".plot", "PageUp")
    page.press(".plot", "ArrowRight")
    expect(page.locator(".readout")).to_contain_text(re.compile(r"2 people · Working · 1.:02 to 1.:10 CES?T"))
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


def test_a_day_that_cannot_be_shown_gets_a_message(office):
    messages = {"9999-01-01": "has not come yet", "1999-01-01": "no longer kept", "2027-02-30": "not a date"}
    for date, message in messages.items():
        page = visit(office, f"rooms/busy/{date}")
        expect(page.locator(".panel").first).to_contain_text(message)
        expect(page.locator(".plot")).to_be_hidden()
    page.click("text=Show today")
    expect(page.locator(".plot")).to_be_visible()
    page.fill("[type=date]", "2199-01-01")
    expect(page.locator(".panel").first).to_contain_text("has not come yet")


def test_alerts_of_earlier_days_are_counted_and_linked(office):
    office.rooms.alert("covered", "old", time=stamped(time.time() - 3 * 86_400)["time"])
    for address in ("rooms/covered", ""):
        link = visit(office, address).get_by_text("1 alert to review")
        expect(link).to_have_attribute("href", "#/alerts?room=covered&verdict=unreviewed")
    link.click()
    expect(office.page.locator(".alert")).to_have_count(1)


def test_an_alert_to_review_is_no_fault(office):
    office.rooms.alert("busy", "unjudged")
    page = visit(office, "")
    page.press(".tiles button:has-text('to review')", "Enter")
    expect(page.locator(".room:not(.attention) h2")).to_have_text(["busy"])
    page.press(".tiles button:has-text('Need attention')", "Enter")
    expect(page.locator(".room", has_text="busy")).to_have_count(0)
    page.press(".tiles button:has-text('Rooms')", "Enter")


def test_a_revoked_room_keeps_its_days_in_its_own_zone(office):
    path = office.site.device_config_path("empty")
    path.write_text(path.read_text().replace("Europe/Berlin", "Asia/Tokyo"))
    noon = datetime.now(ZoneInfo("Asia/Tokyo")).replace(hour=12, minute=0, second=0, microsecond=0)
    noon -= timedelta(days=2)
    with open_history(office.site) as history:
        span = noon.timestamp(), noon.timestamp() + 600
        history.execute("INSERT INTO spans VALUES ('empty', ?, ?, 'occupied', 1, NULL)", span)
    site_command(office.site.folder, "revoke", "empty")
    page = visit(office, "")
    page.click(".past a")
    expect(page.locator(".now .pill")).to_have_text("Revoked")
    page.fill("[type=date]", str(noon.date()))
    expect(page.locator(".legend")).to_contain_text("Occupied 10 min")
    with page.expect_download() as download:
        page.press("text=Export CSV", "Enter")
    assert f'"{noon.isoformat()}"' in download.value.path().read_text()
    with page.expect_download() as download:
        page.evaluate("location.href = 'api/export/occupancy.csv?room=empty&last=2020-01-31'")
    assert "kept-only-from" in download.value.suggested_filename


def test_zones_are_counted_only_while_the_room_is_online(office):
    page = visit(office, "rooms/dormant")
    for people in (2, 3):
        zones = {"desk": people, "door": 0, "sofa_east": None}
        office.rooms.state("dormant", occupied=True, zones=zones)
        expect(page.locator(".zones li")).to_have_text(
            [f"Desk{people} people", "DoorEmpty", "Sofa eastUnknown"]
        )
    wait_until(  # the export is in whole seconds, so a shorter span may give no row
        lambda: "dormant" in page.request.get(f"{office.url}api/export/zones.csv").text(),
        step=lambda: office.rooms.state("dormant", occupied=True, zones=zones),
    )
    office.rooms.say("dormant", "availability", "offline")
    expect(page.locator(".zones")).to_be_hidden()
    visit(office, "").click("text=Export CSV")
    with page.expect_download() as download:
        page.click(".menu section >> text=Everything")
    assert '"dormant","desk"' in download.value.path().read_text()


def test_only_a_retained_pause_waits_for_a_room_that_is_away(office):
    topic, pending = "roomseer/hq/gone/set/pause", office.page.locator(".pending")
    assert office.rooms.client.may_write(topic, "ON", False)
    page = visit(office, "rooms/gone")
    page.click(".pausing button:text-is('Pause')")
    expect(page.locator("#toast")).to_contain_text("has not confirmed the pause")
    expect(pending).to_contain_text("A pause waits on the broker")
    expect(page.locator(".pausing")).to_be_hidden()
    wait_until(lambda: topic in (office.site.folder / "dashboard/retained.json").read_text())
    assert page.request.post(f"{office.url}api/rooms/gone/pause", data={"paused": False}).status == 409
    office.rooms.say("gone", "set/pause", "")
    expect(pending).to_be_hidden()


def test_a_scheduled_pause_is_not_offered_an_end(office):
    office.rooms.state("paused", paused=True)
    office.rooms.say("paused", "health", stamped(paused="by schedule"))
    page = visit(office, "rooms/paused")
    expect(page.locator(".pending")).to_contain_text("It is paused by schedule")
    expect(page.locator(".pausing")).to_have_text("Keep paused")
    expect(page.locator(".privacy")).to_contain_text("not known")


def test_a_real_device_shows_live_scores_and_is_muted_and_paused(office, tmp_path):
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

        expect(page.locator(".privacy")).to_contain_text("It uses a microphone.")
        path = office.site.device_config_path("lab")
        path.write_text(path.read_text().replace("Europe/Berlin", "Asia/Tokyo"))
        page.click(".pausing button:text-is('Pause')")
        expect(page.locator("#toast")).to_have_text("lab is paused until somebody resumes it.")
        page.click("text=Differs from its settings")
        expect(page.locator(".differences")).to_contain_text("Asia/Tokyo")
        for answer in (Dialog.dismiss, Dialog.accept):
            expect(page.locator(".now .pill")).to_have_text("Paused")
            page.once("dialog", answer)
            page.click(".pausing button:text-is('Resume')")
        expect(page.locator("#toast")).to_have_text("lab is sensing again.")
        expect(page.locator(".pausing")).to_have_text("Pause")
        expect(page.locator(".pending")).to_be_hidden()
        assert [reply["paused"] for reply in device.on("reply/pause")] == [True, False]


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
    expect(visit(office, "rooms/covered").locator(".lanes")).to_be_visible()
