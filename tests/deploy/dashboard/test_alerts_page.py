"""The alerts in a browser."""

import re
import time

import pytest
from playwright.sync_api import expect

from roomseer_deploy.history.verdicts import Verdict, read_verdicts
from support.dashboard import stamped
from support.page import MARKUP, open_office, visit


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    with open_office(tmp_path_factory.mktemp("dashboard")) as office:
        yield office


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
