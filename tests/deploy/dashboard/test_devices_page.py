"""The devices and the pushes in a browser. Real rollouts go to devices that say what they are told."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from roomseer_deploy.fleet import plans
from roomseer_deploy.fleet.push_record import PushRecord, records_topic
from roomseer_deploy.fleet.rollout import Rollout
from roomseer_deploy.fleet.session import surveyed
from roomseer_deploy.site.devices import add_devices
from roomseer_deploy.site.retained import read_retained
from roomseer_deploy.site.rooms import RoomRow
from roomseer_edge.core.errors import FailureError
from roomseer_edge.updates.instructions import BundleInstruction, Parcel
from support.dashboard import stamped
from support.fleet import QUIET, carry_out
from support.page import MARKUP, open_office, visit
from support.waiting import wait_until

PARCEL = Parcel(sha256="0" * 64, size_bytes=1, format_version=1, version="2027.2", serial=7)


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    with open_office(tmp_path_factory.mktemp("dashboard")) as office, pytest.MonkeyPatch.context() as patch:
        patch.setattr("roomseer_deploy.fleet.session.ANSWER_S", 0)
        patch.setattr("roomseer_deploy.fleet.push_record.HEARTBEAT_S", 0.05)
        add_devices(office.site, [RoomRow("Büro Süd", "list", {})])
        yield office


def report(office, name, probation_left_s=None, **progress):
    updates = {"bundle": progress, "probation_left_s": probation_left_s}
    office.rooms.say(name, "health", stamped(updates=updates))


def newest_push(office, shows):
    """Waits by the API, since the page asks only every few seconds."""
    address = f"{office.url}api/pushes"
    wait_until(lambda: any(map(shows, office.page.request.get(address).json()["pushes"][:1])))
    visit(office, "rooms")
    return visit(office, "devices").locator(".rollout").first


def test_a_push_without_a_record_shows_only_what_its_rooms_say(office):
    for name in ("busy", "covered", "empty", "gone"):
        instruction = BundleInstruction(site="hq", device=name, serial=7, parcel=PARCEL)
        office.rooms.say(name, "set/bundle", instruction.signed_by(office.site.signer()))
    report(office, "busy", serial=7, state="downloading", percent=40)
    report(office, "covered", serial=7, state="probation")
    report(office, "empty", serial=7, state="failed", reason=MARKUP)
    office.rooms.say("gone", "health", stamped(software="0.1.0", sensors={"camera": "ok"}, temperature_c=51))
    wait_until(lambda: "0.1.0" in office.page.request.get(f"{office.url}api/devices").text())
    wait_until(lambda: "Süd" in office.page.request.get(f"{office.url}api/devices").text())
    push = newest_push(office, lambda push: "failed" in push["stages"])
    stages = ["1 on probation", "1 under way", "1 waiting", "1 failed", "6 without it"]
    expect(push.locator("li")).to_have_text(stages)
    expect(push).to_contain_text(re.compile("4 of 10 rooms.*no record.*time left is not known in 1 room"))
    expect(push.locator(".pill")).to_have_count(0)
    for note in ("downloading, 40%", "waiting for the device to return", f"failed ({MARKUP})"):
        expect(office.page.locator("tbody")).to_contain_text(f"Models 2027.2: {note}")
    expect(office.page.locator("tbody").get_by_role("link", name="Büro Süd")).to_be_visible()
    expect(office.page.locator("tr", has_text="Offline").locator(".vital:not(:empty)")).to_have_text(
        ["0.1.0"]
    )


def test_a_push_says_that_it_goes_on_and_then_why_it_stopped(office):
    with surveyed(office.site) as fleet, ThreadPoolExecutor(1) as pool:
        office.rooms.state("buro-sud", occupied=False)
        report(office, "buro-sud")
        assert fleet.brokers.wait_until(lambda: fleet.devices["buro-sud"].is_online, 15)
        steps = plans.push_bundle(fleet, None, PARCEL.model_copy(update={"version": "2027.3"}), 0)
        serial, outcome = steps[0].instruction.serial, pool.submit(carry_out, fleet, steps, 600)
        try:
            report(office, "buro-sud", serial=serial, state="probation", probation_left_s=2520)
            push = newest_push(office, lambda push: push.get("canary") and push["probation_left_s"])
            expect(push.locator(".spread > *")).to_have_text(["Models 2027.3", "Going on"])
            expect(push).to_contain_text(re.compile(r"Sent to 1 of 10 rooms · Began \w+.* \d\d:\d\d CES?T"))
            expect(push).to_contain_text("Watching Büro Süd before going on, with 10 min left.")
            expect(push).to_contain_text(re.compile("first 1 h of sensing, a device goes back.* 42 min left"))
            expect(office.page.locator("tbody")).to_contain_text("Models 2027.3: on probation, 42 min left")
        finally:
            report(office, "buro-sud", serial=serial, state="reverted", reason=MARKUP)
        assert isinstance(outcome.exception(), FailureError)
    push = newest_push(office, lambda push: push["state"] == "stopped")
    expect(push).to_contain_text(f"Stopped at Büro Süd: reverted: {MARKUP}.")
    expect(push.locator("li")).to_have_text(["1 failed", "9 not sent"])
    widths = [push.locator(selector).bounding_box()["width"] for selector in (".stages .failed", ".stages")]
    assert widths[0] / widths[1] == pytest.approx(0.1, abs=0.02)


def test_a_rollback_is_called_one_and_clears_the_record_of_what_it_took_back(office):
    with surveyed(office.site) as fleet:
        carry_out(fleet, plans.push_settings(fleet, ["atrium", "lab"], 20))
        push = newest_push(office, lambda push: push["title"] == "Settings" and push["state"] == "finished")
        expect(push).to_contain_text("Sent to 2 of 2 chosen rooms, of the site's 10")
        carry_out(fleet, plans.roll_back_settings(fleet, None))
        carry_out(
            fleet, plans.push_bundle(fleet, ["gone"], PARCEL.model_copy(update={"sha256": "1" * 64}), 0)
        )
        carry_out(fleet, plans.roll_back_bundle(fleet, ["gone"]))
    newest_push(office, lambda push: push["title"].startswith("Rollback to") and push["state"] == "finished")
    titles = ["Rollback of settings", "Models 2027.3", "Models 2027.2"]
    expect(office.page.locator(".rollout h3")).to_have_text([re.compile("^Rollback to "), *titles])
    folder = records_topic("hq")
    assert len(read_retained(office.site.operator_addresses()[0], [f"{folder}+"], f"{folder}echo")) == 3


def test_an_interrupted_push_says_so(office):
    def interrupt(_):
        raise KeyboardInterrupt

    with surveyed(office.site) as fleet, pytest.raises(KeyboardInterrupt):
        (step,) = plans.push_settings(fleet, ["new"], 20)
        Rollout(fleet, [step.instruction], SimpleNamespace(**vars(QUIET) | {"say": interrupt})).run()
    push = newest_push(office, lambda push: push["state"] == "stopped")
    expect(push).to_contain_text("Stopped: its command was interrupted.")


def test_a_push_that_falls_silent_no_longer_goes_on(office, monkeypatch):
    monkeypatch.setattr("roomseer_deploy.dashboard.pushes.LOST_AFTER_S", 0.1)
    record = PushRecord(kind="bundle", serial=int(time.time() * 1000) + 1000, title=MARKUP, total=10)
    for name, payload in {"junk": "[", "killed": record.model_dump_json()}.items():
        assert office.rooms.client.may_write(records_topic("hq") + name, payload)
    push = newest_push(office, lambda push: push["state"] == "lost")
    expect(push.locator(".spread > *")).to_have_text([MARKUP, "Cut off"])
    office.page.get_by_role("button", name="Show all 6 pushes").click()
    expect(office.page.locator(".rollout")).to_have_count(6)
