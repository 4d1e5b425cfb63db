"""Time the Usage page and `roomseer report`, over a year of history.

python -m benchmarks.usage [--rooms N] [--screenshots DIR]

The rooms are simulated, as in `benchmarks.dashboard`, and each has five bookings a weekday. Ten rooms' spans
and calendars go through the product, and the other rooms get copies of their totals and bookings.
"""

import random
import tempfile
import threading
import time
from dataclasses import astuple, replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.common import command_line
from benchmarks.dashboard import PAINTED, RETENTION, ZONE, listed_site, report_time, serving, simulated_spans
from roomseer_deploy.history.database import history_file, open_history
from roomseer_deploy.history.days import DAY_S, HOUR_S
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.room_details import room_details
from roomseer_deploy.usage.calendars import CalendarReader, reading_of
from roomseer_deploy.usage.tally import tally
from support.command import roomseer
from support.dashboard import chromium, request
from support.sites import running_broker
from support.usage import booking, calendar

DAYS, ORIGINALS = 366, 10


def simulated_calendar() -> str:
    midnight = datetime.now(ZONE).replace(hour=0, minute=0, second=0, microsecond=0)
    days = (midnight - timedelta(days=ago) for ago in range(DAYS))
    starts = (
        day.replace(hour=hour) for day in days if day.weekday() < 5 for hour in random.sample(range(8, 18), 5)
    )
    return calendar(*(booking(start.timestamp(), start.timestamp() + HOUR_S / 2) for start in starts))


def simulated_site(folder: Path, rooms: int) -> Site:
    site, now_s = listed_site(folder, rooms, simulated_calendar()), time.time()
    details = [room_details(site, name) for name in site.device_names]
    originals = details[:ORIGINALS]
    with open_history(site) as history:
        for room in originals:
            spans = ((room.name, *span) for span in simulated_spans(now_s, DAYS))
            history.executemany("INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?)", spans)
    began_s = time.perf_counter()
    CalendarReader(site, threading.Event()).refresh(dict.fromkeys(originals, now_s - 500 * DAY_S))
    print(f"reading a year's calendar: {(time.perf_counter() - began_s) / len(originals):.1f} s")
    with open_history(site) as history:
        for room in originals:
            tally(history, room, RETENTION, now_s - 600)
        for number, room in enumerate(details[ORIGINALS:]):
            original = originals[number % ORIGINALS]
            for table, columns in {
                "totals": "block, records",
                "bookings": "block, records",
                "tallies": "until_s",
                "spans": "start_s, end_s, occupancy, people, activity",
            }.items():
                copy = f"INSERT INTO {table} SELECT ?, {columns} FROM {table} WHERE device = ?"
                history.execute(copy, (room.name, original.name))
            reading = astuple(replace(reading_of(history, original), device=room.name))
            history.execute("INSERT INTO calendars VALUES (?, ?, ?, ?, ?, ?, ?)", reading)
    print(f"history: {history_file(site).stat().st_size / 1e6:.0f} MB")
    return site


def measure(browser: Any, url: str, site: Site) -> None:
    first, last = date.today() - timedelta(days=364), date.today()
    year, page = f"first={first}&last={last}", browser.new_page()
    report_time("GET usage, for a year", lambda: request(url, f"/api/usage?{year}"))
    report_time(
        "page load, for a year",
        lambda: (page.goto(f"{url}#/usage?{year}"), page.evaluate(PAINTED, [".ranking", 1])),
        lambda: page.goto("about:blank"),
    )
    options = "--site", site.folder, "--first", first, "--last", last
    report_time("report --json, for a year", lambda: roomseer("report", *options, "--json"))
    report_time("report, for a year", lambda: roomseer("report", *options, cwd=site.folder))


def take_screenshots(browser: Any, url: str, site: Site, folder: Path) -> None:
    for width, scheme in ((1280, "light"), (390, "dark")):
        page = browser.new_page(viewport={"width": width, "height": 860}, color_scheme=scheme)
        page.goto(f"{url}#/usage")
        page.wait_for_selector(".ranking")
        page.screenshot(path=folder / f"usage-{width}.png", full_page=True)
    roomseer("report", "--site", site.folder, "--out", folder / "report.html")
    page.goto((folder / "report.html").absolute().as_uri())
    page.pdf(path=folder / "report.pdf", format="A4")


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--rooms", type=int, default=500)
    parser.add_argument("--screenshots", type=Path, metavar="DIR", help="take these instead of timing it")
    arguments = parser.parse_args()
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        site = simulated_site(Path(folder) / "hq", arguments.rooms)
        with running_broker(site), serving(site) as (url, _), chromium() as browser:
            if arguments.screenshots:
                take_screenshots(browser, url, site, arguments.screenshots)
            else:
                measure(browser, url, site)


if __name__ == "__main__":
    main()
