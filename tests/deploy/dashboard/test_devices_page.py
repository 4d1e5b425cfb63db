"""The devices in a browser."""

import pytest
from playwright.sync_api import expect

from roomseer_edge.updates.instructions import BundleInstruction, Parcel
from support.dashboard import stamped
from support.page import MARKUP, open_office, visit
from support.waiting import wait_until


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    with open_office(tmp_path_factory.mktemp("dashboard")) as office:
        yield office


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
