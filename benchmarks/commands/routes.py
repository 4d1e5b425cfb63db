"""The dashboard's routes and `roomseer report`, over `benchmarks.dashboard`'s month of history."""

import random
from datetime import date, timedelta

from benchmarks.commands.stopwatch import Stopwatch
from benchmarks.dashboard import DAYS, fill_history, listed_site, live_dashboard

ROOMS = 20
MONTH = f"first={date.today() - timedelta(days=DAYS)}&last={date.today()}"
PATHS = (
    *("/", "/healthz", "/metrics", "/api/site", "/api/devices", "/api/pushes"),
    *(f"/api/rooms{path}" for path in ("", "/ROOM", "/ROOM/day", "/ROOM/privacy")),
    *(f"/api/alerts{path}" for path in ("", "/numbered?number=1", "/count", "/choices")),
    *(f"/api/usage{path}" for path in ("/rooms", "?MONTH", ".html?MONTH", ".csv?MONTH")),
    *(f"/api/export/{table}.csv?MONTH" for table in ("alerts", "occupancy", "zones")),
)
"""Those that take GET. Pausing needs a device, and is timed with the fleet."""


def time_dashboard(watch: Stopwatch) -> None:
    random.seed(0)
    site = listed_site(watch.folder / "site", ROOMS * watch.times)
    fill_history(site)
    with live_dashboard(site) as (url, pid, _):
        for path in PATHS:
            address = path.replace("ROOM", site.device_names[0]).replace("MONTH", MONTH)
            watch.request(f"GET {path}", pid, url, address)
        watch.request("POST /api/alerts/1/verdict", pid, url, "/api/alerts/1/verdict", {"is_right": True})
        watch.roomseer(f"report, {ROOMS} rooms", "report", "--site", site.folder)
    start = "dashboard", "--port", 0, "--site", site.folder
    watch.roomseer(f"dashboard, {ROOMS} rooms, started and stopped", *start, is_endless=True)
