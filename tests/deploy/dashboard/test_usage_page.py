"""The Usage page and the export of occupancy, in a browser."""

import csv
import re
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from roomseer_deploy.dashboard.server import Endpoint, running_dashboard
from roomseer_deploy.site.devices import add_devices
from roomseer_deploy.site.rooms import read_rooms
from support.dashboard import BRISK, chromium, request
from support.sites import make_site
from support.usage import at, booking, calendar, record
from support.waiting import wait_until

MONDAY = date.today() - timedelta(days=date.today().weekday() + 7)
TITLE = "Büro <b>Süd</b>"


def times(*clocks):
    return [at(f"{MONDAY} {clock}") for clock in clocks]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """It needs no broker."""
    site = make_site(tmp_path_factory.mktemp("usage") / "site")
    (site.folder / "a.ics").write_text(
        calendar(booking(*times("09:00", "10:00")), booking(*times("14:00", "15:00")))
    )
    (site.folder / "rooms.csv").write_text(
        f"Room,Floor,Capacity,Calendar\n{TITLE},1,4,a.ics\nLab,2,,\nNew,2,,\n"
    )
    add_devices(site, read_rooms(site.folder / "rooms.csv"))
    record(
        site,
        "buro-b-sud-b",
        (*times("08:00", "09:00"), 0),
        (*times("09:00", "10:30"), 5),
        (*times("10:30", "18:00"), 0),
    )
    record(site, "lab", (*times("09:00", "10:00"), 1), (*times("11:00", "12:00"), 0))
    with running_dashboard(site, Endpoint(), BRISK) as dashboard:
        wait_until(
            lambda: (
                "yet to be read"
                not in request(dashboard.url, f"/api/usage?first={MONDAY}&last={MONDAY}").text
            )
        )
        yield dashboard.url


def test_the_page_answers_how_rooms_are_used_and_keeps_its_question_in_the_address(url, tmp_path):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 320, "height": 640})
        page.goto(f"{url}#/usage")
        rooms = page.locator(".ranking tbody th")
        expect(rooms).to_have_text(["Lab Floor 2", f"{TITLE} Floor 1", "New Floor 2"])
        expect(page.locator(".use")).to_have_text(["50%", "15%", "Not known"])
        expect(page.locator(".note").first).to_contain_text(f"kept only from {MONDAY}")
        monday = page.locator(".heat-map tbody tr").first.locator("td")
        expect(monday.nth(10)).to_have_attribute("title", "Mon 10:00: 50%")
        widths_px = monday.evaluate_all("cells => cells.map(cell => cell.offsetWidth)")
        assert 7 < min(widths_px) <= max(widths_px) < 12
        expect(monday.nth(7)).to_have_class("gap")
        expect(page.locator(".sizes tbody tr").first.locator("td")).to_have_text(
            [*["0%"] * 3, "100%", "0%", "100%"]
        )
        expect(page.locator(".no-shows li")).to_have_text(
            [re.compile(f"{TITLE}.*14:00 to 15:00 CES?T", re.DOTALL)]
        )
        assert page.evaluate("document.documentElement.scrollWidth") == 320

        page.select_option("[aria-label=Rooms]", label="Floor 2")
        expect(rooms).to_have_count(2)
        with page.expect_download() as download:
            page.click("text=Printable report")
        download.value.save_as(tmp_path / "report.html")
        page.fill("[name=last]", "2001-01-01")
        page.click("text=Show")
        expect(page.locator(".nothing")).to_contain_text("ends before it begins")
        page.go_back()
        expect(rooms).to_have_count(2)
        page.goto((tmp_path / "report.html").as_uri())
        expect(rooms).to_have_text(["Lab Floor 2", "New Floor 2"])


def test_the_export_has_a_row_for_each_gap_and_says_what_is_not_kept(url):
    def export(query):
        answer = request(url, f"/api/export/occupancy.csv?{query}")
        return answer.headers, [(row[1][11:16], row[4]) for row in csv.reader(answer.text.splitlines()[1:])]

    recorded = [("09:00", "occupied"), ("10:00", "unknown"), ("11:00", "empty")]
    assert export("room=lab")[1] == recorded
    headers, rows = export(f"room=lab&first={MONDAY}&last={MONDAY}")
    assert (
        rows == [("00:00", "unknown"), *recorded, ("12:00", "unknown")]
        and "Roomseer-Kept-From" not in headers
    )
    headers, rows = export("room=new&first=2020-01-01&last=2020-01-31")
    assert rows == [("00:00", "unknown")] and f"kept-only-from-{MONDAY}" in headers["Content-Disposition"]
