"""A room's statement and door notice rest on its device's report, and on nothing else."""

import json
import re
from types import SimpleNamespace

import pytest

from roomseer_deploy.dashboard.terms import DashboardTerms, record_terms
from roomseer_deploy.fleet.device import Device, Report
from roomseer_deploy.privacy.sheet import Sheet
from roomseer_deploy.privacy.statement import statement
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.routes_file import ROUTES_FILE
from roomseer_deploy.site.storage import write_private
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.device.running import Running, report_of
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.tasks.registry import TASKS, read_sensors, wanted_tasks
from support.dashboard import chromium, stamped
from support.sites import make_site

MARKUP = "<script>alert(1)</script>\x1b[2J"
LEFT_HALF = [0, 0, 0.5, 1]


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.delenv("ROOMSEER_WEBHOOK", raising=False)
    return make_site(tmp_path / "site", ["a", "b"])


def running(site, **changes):
    """What room a reports when it runs its settings with these changes."""
    config = site.device_config("a").overridden(**changes)
    tasks = wanted_tasks(config)
    sensors = read_sensors(tasks, config) - ({"microphone"} if config.microphone is False else set())
    return Running.of(config, sensors, {task: ["some_class"] for task in tasks}).model_dump(mode="json")


def report(**fields):
    return Report.model_validate_json(json.dumps(stamped(software="1") | fields))


def said(site, health, name="a"):
    return " ".join(each for section in statement(site, name, health).sections for each in section.sentences)


def test_every_task_is_described():
    assert all(task.description for task in TASKS.values())


def test_it_says_what_the_device_reports_and_how_the_settings_differ(site):
    assert statement(site, "a", report(running=running(site))).differences == []

    limits = {"privacy_masks": {"window": LEFT_HALF}, "pause_hours": "sat-sun", "rotation": 90}
    rules = [{"name": "alarm", "hours": "mon"}, {"name": "crowd", "state": "people", "above": 4}]
    health = report(running=running(site, tasks=["presence"], rules=rules, **limits), paused="by schedule")
    text = said(site, health)
    for sentence in (
        "It uses a camera. It uses no microphone.",
        "About 50% of the picture is blanked before any analysis: window.",
        "closed at these times: sat-sun (Europe/Berlin). When it reported, it was paused by schedule.",
        "crowd (people above 4)",
    ):
        assert sentence in text
    assert statement(site, "a", health).differences == [
        "The device does not use the sensor microphone, which the settings ask for.",
        "The device does not use the tasks faces, sounds, activity and events, which the settings ask for.",
        "The device uses the privacy mask window, which the settings leave out.",
        "The device uses the rule crowd, which the settings leave out.",
        "The device has the rule alarm otherwise than the settings say.",
        "The device's pause hours are sat-sun, but the settings say none.",
        "The device's rotation is 90 degrees, but the settings say 0 degrees.",
    ]


@pytest.mark.parametrize(
    ("tasks", "told", "untold"),
    [
        (["presence"], "no microphone.*no alert on what happens in the room", "glass break"),
        (["presence", "events"], r"no microphone.*start and end \(arrival, departure", "knock|glass break"),
        (["sounds", "events"], "no camera.*knock.*these rules: glass break and alarm", "arrival"),
    ],
)
def test_it_names_no_sensor_event_or_rule_that_the_tasks_leave_idle(site, tasks, told, untold):
    config = site.device_config("a").overridden(tasks=tasks)
    recording = SimpleNamespace(has_video=True, has_sound=True)
    health = report(running=report_of(Pipeline(Bundle.read(STARTER_PATH), tasks, recording, "s", config)))
    assert re.search(told, said(site, health))
    assert not re.search(untold, said(site, health))


def test_settings_that_cannot_be_read_are_no_difference(site):
    device = Device("a", report(running=running(site)))
    site.device_config_path("a").write_text("tasks = [")
    (room,) = Sheet(site, [device]).rooms
    assert (room.marks, room.statement.differences) == (["offline", "not compared"], [])
    assert "were not compared" in room.statement.source


def test_a_report_holds_no_secret_and_no_task_without_a_sensor(site):
    camera, rule = "rtsp://user:secret@camera/", {"name": "alarm", "message": "Call secret"}
    reported = running(site, source=camera, wifi_ssid="secret", microphone=False, rules=[rule])
    assert "secret" not in json.dumps(reported)
    assert reported["tasks"] == {"faces": [], "presence": [], "events": ["some_class"]}


def test_activity_and_speaker_are_listed_only_for_a_room_that_is_both_seen_and_heard(site):
    tasks = ["faces", "sounds", "presence", "speaker", "activity"]
    for microphone in (True, False):
        stated = statement(site, "a", report(running=running(site, tasks=tasks, microphone=microphone)))
        heading = "What it works out and publishes" if microphone else "What is switched off"
        (section,) = (each for each in stated.sections if each.heading == heading)
        text = " ".join(section.sentences).lower()
        assert TASKS["activity"].description in text and TASKS["speaker"].description in text


@pytest.mark.parametrize(
    ("health", "basis", "reason"),
    [
        (Report(), "never seen", "No report has come"),
        (report(), "not reported", "Upgrade it."),
        (report(running={"sensors": 7}), "not reported", "too long, or damaged"),
    ],
)
def test_nothing_is_filled_in_from_the_settings(site, health, basis, reason):
    stated = statement(site, "a", health)
    assert (stated.basis, stated.differences) == (basis, [])
    assert reason in stated.source
    assert not re.search("It uses|pause hours|keeps no", said(site, health))
    notice = Sheet(site, [Device("a", health)]).door_notices_as_html()
    assert "take it that a camera and a microphone are on" in notice
    assert "recognises nobody" not in notice


def test_retention_and_readers_are_those_in_force(site):
    assert re.search("No dashboard has run.*By default, one keeps .* for 62 days", said(site, Report()))
    assert "may not hold" not in said(site, Report())
    assert "up to 90 days" in said(site, Report())
    assert "persistent_client_expiration 90d" in (site.broker_folder / "mosquitto.conf").read_text()

    record_terms(site, DashboardTerms(keep_days=7, keep_months=None, needs_token=False))
    route = '[[routes]]\nname = "guards"\nwebhook = "http://127.0.0.1/secret"\nrooms = "b"\n'
    write_private(site.folder / ROUTES_FILE, route)
    write_private(site.broker_folder / "acl", "topic read #\n")
    text = said(site, Report(), "b")
    for words in ("alerts for 7 days", "every user of its computer", 'the route "guards"', "may not hold"):
        assert words in text
    assert "secret" not in text
    assert "notifies nobody" in said(site, Report(), "a")

    write_private(site.folder / ROUTES_FILE, "[[routes")
    foreign = Site(site.folder, site.settings.model_copy(update={"existing_broker": True}))
    text = said(foreign, Report())
    assert "the file of routes cannot be read" in text
    assert "cannot be checked from here" in text
    assert "reads alerts alone" not in text


def test_the_sheet_describes_like_rooms_once(site):
    usual, limited = report(running=running(site)), report(running=running(site, tasks=["presence"]))
    for second, descriptions in ((usual, 1), (limited, 2)):
        html = Sheet(site, [Device("a", usual), Device("b", second)]).as_html()
        assert (html.count("It uses a camera."), html.count("holds here too")) == (
            descriptions,
            2 - descriptions,
        )


def test_the_fullest_notice_fits_one_page_and_what_a_device_sends_stays_text(site):
    write_private(site.devices_folder / "a/room.toml", f'title = "{"Büro Süd 会議室 <b> " * 20}"\n')
    masks = {f"window_{number}": LEFT_HALF for number in range(40)}
    settings = {"privacy_masks": masks, "zones": masks, "pause_hours": "; ".join(["mon 12:00-13:00"] * 40)}
    fullest = running(site, **settings) | {"keeps_samples": True}
    fullest["tasks"] = {name: ["some_class"] * 30 * task.publishes_labels for name, task in TASKS.items()}
    odd = running(site) | {"tasks": {MARKUP: [MARKUP]}, "pause_hours": MARKUP, "rules": {MARKUP: MARKUP}}
    devices = [
        Device("a", report(running=fullest)),
        Device("b", report(running=odd, paused=MARKUP, time="9999-12-31T23:59:59Z")),
    ]
    sheet = Sheet(site, devices)
    for html in (sheet.as_html(), sheet.door_notices_as_html()):
        assert "&lt;script&gt;" in html
        assert not re.search("<script|<b> |\x1b", html)
    with chromium() as browser:
        page = browser.new_page()
        page.set_content(sheet.door_notices_as_html())
        for paper in ("A4", "Letter"):
            assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == len(devices)
        page.close()
