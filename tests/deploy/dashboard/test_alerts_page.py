"""The alerts in a browser."""

import csv
import json
import re
import time
from datetime import datetime, timezone

import pytest
from playwright.sync_api import expect

from roomseer_deploy.dashboard.payloads import Alert
from roomseer_deploy.history.database import open_history
from roomseer_deploy.history.verdicts import Verdict, read_verdicts, record_verdict
from roomseer_deploy.site.revocation import revoke
from support.dashboard import GLASS, request, stamped
from support.page import MARKUP, open_office, visit
from support.waiting import wait_until

DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 320, "height": 640}


@pytest.fixture(scope="module")
def whole_office(tmp_path_factory):
    with open_office(tmp_path_factory.mktemp("dashboard")) as office:
        yield office


@pytest.fixture
def office(whole_office):
    """With no alerts."""
    whole_office.page.unroute_all(behavior="ignoreErrors")
    whole_office.page.set_viewport_size(DESKTOP)
    visit(whole_office, "devices")
    with open_history(whole_office.site) as history:
        history.executescript("DELETE FROM alerts; DELETE FROM verdicts")
    return whole_office


def store(office, room, *ids, rule="glass_break", age_s=0, **fields):
    """Alerts that came at one moment. Each one's message is its id."""
    time_s = time.time() - age_s
    alerts = [Alert(id=each, message=each, rule=rule, event=GLASS, **fields) for each in ids]
    with open_history(office.site) as history:
        history.executemany(
            "INSERT INTO alerts VALUES (NULL, ?, ?, ?, ?, 0, ?)",
            [(room, alert.id, time_s, time_s, alert.model_dump_json()) for alert in alerts],
        )


def publish(office, room, alert_id, **fields):
    office.rooms.alert(room, alert_id, **fields)
    with open_history(office.site) as history:
        wait_until(lambda: history.execute("SELECT 1 FROM alerts WHERE id = ?", (alert_id,)).fetchone())


def hurry(page):
    page.evaluate("dispatchEvent(new Event('outdated'))")


def card(page, message):
    return page.locator(".alert", has=page.get_by_role("heading", name=re.compile(rf"^{message}(\s*Late)?$")))


def add_banners(page, warnings):
    def answer(route):
        route.fulfill(json=route.fetch().json() | {"warnings": warnings})

    page.route("**/api/site?*", answer)


def ask(office, path, body=None):
    token = (office.site.folder / "dashboard/token").read_text().strip()
    return request(office.url, f"/api/{path}", body, Authorization=f"Bearer {token}")


def test_a_verdict_is_given_by_keyboard_and_can_be_changed(office):
    publish(office, "atrium", "kept", message=MARKUP, sample=True, late=True)
    page = visit(office, "alerts")
    page.press("text=To review", "Enter")
    alert = page.locator(".alert", has_text="atrium")
    expect(alert.locator("h3")).to_have_text(MARKUP + "Late")
    expect(alert.locator(".meter")).to_have_text("Sounds: glass break93%")
    alert.locator("button.right").press("Enter")
    expect(alert.locator("button.right[aria-pressed=true]")).to_be_focused()
    expect(page.locator("#toast")).to_contain_text(f"Marked as right: “{MARKUP}” in atrium")
    assert read_verdicts(office.site)["atrium", "kept"] == Verdict(True)
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(alert).to_contain_text(re.compile("Statistics were kept.*Mute this rule in atrium for1 hour"))
    page.keyboard.press("Tab")
    page.keyboard.insert_text("Coffee grinder")
    page.keyboard.press("Enter")
    expect(alert.locator("input")).to_have_value("coffee grinder")
    assert read_verdicts(office.site)["atrium", "kept"] == Verdict(False, "coffee_grinder")


def test_a_delayed_alert_has_both_its_times_and_a_test_needs_no_verdict(office):
    happened_s = time.time() - 15 * 86_400
    publish(office, "busy", "old", message="old", sample=True, **stamped(happened_s))
    publish(office, "busy", "trial", message="trial", rule="test")
    page = visit(office, "alerts")
    days = [datetime.fromtimestamp(time_s, timezone.utc).day for time_s in (happened_s, time.time())]
    expect(card(page, "old")).to_contain_text(re.compile(r"Happened \D+{} .* arrived \D+{} ".format(*days)))
    expect(card(page, "trial")).to_contain_text("only a test")
    expect(card(page, "trial").locator("button")).to_have_count(0)
    expect(page.locator("#unreviewed")).to_have_text("1")
    card(page, "old").locator("button.wrong").click()
    expect(card(page, "old")).to_contain_text("have expired")
    expect(page.locator("#unreviewed")).to_be_hidden()


def test_filters_live_in_the_address_and_apply_to_the_export(office):
    store(office, "lab", "lab-alarm", "lab-judged", rule="alarm", age_s=3 * 86_400)
    store(office, "lab", "lab-glass")
    store(office, "former", "former-alarm", rule="alarm")
    record_verdict(office.site, "lab", "lab-judged", False)
    page = visit(office, "alerts?room=lab&verdict=unreviewed")
    messages = page.locator(".alert h3")
    expect(messages).to_have_text(["lab-glass", "lab-alarm"])
    page.get_by_label("Rule").select_option(label="Alarm")
    expect(messages).to_have_text(["lab-alarm"])
    page.get_by_label("Room").select_option(label="All rooms")
    expect(messages).to_have_text(["former-alarm", "lab-alarm"])
    assert page.url.endswith("#/alerts?verdict=unreviewed&rule=alarm")
    page.reload()
    expect(page.locator(".total")).to_have_text("2 alerts to review")
    page.go_back()
    expect(messages).to_have_text(["lab-alarm"])
    expect(page.get_by_label("Room")).to_have_value("lab")
    page.click("text=Export CSV")
    with page.expect_download() as download:
        page.click("text=Everything")
    assert [row["id"] for row in csv.DictReader(download.value.path().read_text().splitlines())] == [
        "lab-alarm"
    ]
    for query, count in {
        "room=former": 1,
        "verdict=wrong": 1,
        "room=&rule=&verdict=&first=&last=": 4,
    }.items():
        assert len(ask(office, f"export/alerts.csv?{query}").text.splitlines()) == 1 + count


def test_a_revoked_room_keeps_its_title_and_its_zone(office):
    folder = office.site.devices_folder / "new"
    (folder / "room.toml").write_text('title = "Büro Süd"', "utf-8")
    config = (folder / "device.toml").read_text()
    (folder / "device.toml").write_text(config.replace("Europe/Berlin", "Pacific/Kiritimati"))
    store(office, "new", "last words")
    store(office, "lab", "other")
    revoke(office.site, "new")
    page = visit(office, "alerts")
    page.get_by_label("Room").select_option("new")
    expect(page.locator(".alert a")).to_have_text(["Büro Süd (revoked)"])
    page.click("text=Export CSV")
    with page.expect_download() as download:
        page.click("text=Today")  # in Los Angeles, which is 21 or 22 hours behind
    assert "+14:00" in download.value.path().read_text()


def test_every_alert_that_is_counted_can_be_reached(office):
    store(office, "lab", *map(str, range(1010)), age_s=30 * 86_400)
    page = visit(office, "alerts?verdict=unreviewed")
    expect(page.locator("#unreviewed")).to_have_text("1010")
    page.locator("button.right").first.click()  # which shifts the pages of a list that counts rows
    for count in (100, 200, 400, 800, 1010):
        page.press("button.more", "Enter")
        page.wait_for_selector(f".alert:nth-child({count}):last-child")
    expect(page.locator("button.more")).to_be_hidden()
    page.click(".alert:last-child button.wrong")
    assert page.text_content(".alert.wrong h3") == "0"


@pytest.mark.parametrize("address, screen", [("alerts", DESKTOP), ("alerts", PHONE), ("rooms/busy", DESKTOP)])
def test_nothing_moves_the_alert_under_the_pointer(office, address, screen):
    store(office, "busy", "aimed-at", "above")
    page, warnings, news = office.page, ["One warning."], f"new-{address[0]}-{screen['width']}"
    page.set_viewport_size(screen)
    add_banners(page, warnings)
    visit(office, address)
    expect(page.locator("#banners p")).to_have_count(1)
    button = card(page, "aimed-at").locator("button.right")
    button.hover()
    place = button.bounding_box()

    def assert_still(sign, count):
        hurry(page)
        expect(page.locator(sign)).to_have_count(count)
        assert button.bounding_box() == pytest.approx(place, abs=0.5)

    warnings.clear()
    assert_still("#banners p", 0)
    warnings += ["Two", "warnings."]
    assert_still("#banners p", 2)
    record_verdict(office.site, "busy", "above", False)
    assert_still(".alert.wrong", 1)
    publish(office, "busy", news, message=news)
    assert_still(".news button:visible", 1)
    page.mouse.down()
    page.mouse.up()
    expect(button).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="1 new alert").click()
    expect(page.locator(".alert h3")).to_have_text([news, "above", "aimed-at"])
    expect(card(page, news)).to_be_in_viewport()


def test_an_alert_that_happened_long_ago_is_offered_and_a_flood_starts_the_list_again(office):
    store(office, "lab", *map(str, range(60)))
    page = visit(office, "alerts")
    expect(page.locator(".alert")).to_have_count(50)
    for ids, age_s, offer in (
        (["delayed"], 86_400, "1 new"),
        ([f"f{n}" for n in range(51)], 0, "over 50 new"),
    ):
        store(office, "lab", *ids, age_s=age_s)
        hurry(page)
        page.click(f"text=Show {offer}")
        expect(page.locator(".alert h3").first).to_have_text(ids[-1])


def test_undo_brings_back_the_earlier_verdict_and_label_or_none(office):
    store(office, "lab", "named", "fresh")
    record_verdict(office.site, "lab", "named", False, "kettle")
    page = visit(office, "alerts")
    card(page, "named").locator("button.right").click()
    page.click("#toast button")
    expect(page.locator("#toast")).to_contain_text("Back to wrong (really “kettle”): “named” in lab")
    card(page, "fresh").locator("button.wrong").click()
    expect(page.locator("#toast")).to_contain_text("Marked as wrong: “fresh” in lab")
    page.keyboard.press("Control+z")
    expect(page.locator("#toast")).to_contain_text("Back to no verdict")
    expect(page.locator(".alert.unreviewed h3")).to_have_text("fresh")
    expect(page.locator("#unreviewed")).to_have_text("1")
    assert read_verdicts(office.site) == {
        ("lab", "named"): Verdict(False, "kettle"),
        ("lab", "fresh"): Verdict(None),
    }


def test_on_a_phone_a_typed_name_and_a_mute_stay_in_sight(office):
    store(office, "empty", "door")
    office.page.set_viewport_size(PHONE)
    page = visit(office, "alerts")
    page.click("button.wrong")
    field = page.get_by_label("What was it really?")
    field.fill("Tür!")
    office.rooms.say("empty", "health", stamped(muted={"glass_break": 3600}))
    wait_until(lambda: json.loads(ask(office, "alerts").text)[0]["muted_until_s"])
    hurry(page)
    expect(page.locator(".alert")).to_contain_text("This rule is muted in empty")
    expect(field).to_have_value("Tür!")
    expect(field).to_be_focused()
    assert field.bounding_box()["width"] > 240
    field.fill("Schwere Tür")
    field.press("Enter")
    expect(field).to_have_value("schwere tür")
    assert read_verdicts(office.site)["empty", "door"] == Verdict(False, "schwere_tür")
    page.click("button.right")
    expect(field).to_be_hidden()
    page.route("**/mute", lambda route: route.fulfill(json={"warning": "It cannot be saved."}))
    page.click("text=Unmute")
    expect(page.locator("#toast")).to_have_text("Glass break is on again in empty. It cannot be saved.")
    page.evaluate("scrollTo(0, 0)")
    for part in ("#sign-out", "nav a >> nth=-1"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.emulate_media(media="print")
    expect(page.locator("header")).to_be_hidden()
    page.emulate_media(media="null")


@pytest.mark.parametrize(
    "path, body, words",
    [
        ("alerts?verdict=maybe", None, "“verdict” must be 'all', 'unreviewed', 'right' or 'wrong'."),
        ("alerts?limit=0", None, "“limit” must be 1 or more."),
        ("export/alerts.csv?first=2027-02-30", None, "“first” must be a real day, written as YYYY-MM-DD."),
        ("alerts/1/verdict", {}, "“is_right” is missing."),
        ("alerts/1/verdict", [], "The request must be a JSON object."),
        (
            "alerts/1/verdict",
            {"is_right": False, "label": "a/b"},
            "letters, digits and spaces, and no punctuation.",
        ),
    ],
)
def test_a_bad_request_is_explained(whole_office, path, body, words):
    answer = ask(whole_office, path, body)
    assert answer.status == 422 and json.loads(answer.text)["detail"].endswith(words)


def test_signing_out_leaves_nothing_on_the_page_and_ends_only_that_session(office):
    store(office, "lab", "secret", "other")
    with office.page.context.browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{office.url}#/rooms/lab")
        expect(page.locator("#token")).to_be_focused()
        blank = page.locator("body").text_content()
        add_banners(page, ["A warning."])
        page.fill("#token", (office.site.folder / "dashboard/token").read_text())
        page.keyboard.press("Enter")
        page.click("nav >> text=Alerts")
        card(page, "secret").locator("button.right").click()
        expect(page.locator("#toast")).to_contain_text("secret")
        (cookie,) = ("{name}={value}".format(**each) for each in context.cookies())
        assert request(office.url, "/api/alerts", Cookie=cookie).status == 200
        page.click("text=Sign out")
        page.wait_for_selector("#token")
        assert page.locator("body").text_content() == blank
        page.go_back()
        assert (page.locator("body").text_content(), page.title()) == (blank, "Sign in · roomseer")
        assert request(office.url, "/api/alerts", Cookie=cookie).status == 401
        page.unroute_all(behavior="ignoreErrors")
    expect(visit(office, "alerts").locator(".alert")).to_have_count(2)
    assert request(office.url, "/metrics").status == 401
