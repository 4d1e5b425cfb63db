"""Time the dashboard in headless Chromium, with a month of history and live messages from every room.

python -m benchmarks.dashboard [--rooms N] [--screenshots DIR]

The rooms are simulated: on weekdays each is used from 8 to 18 h, and its state changes every two minutes or
so. Live, one room in ten changes its state every second, and the others send their heartbeats. One room in
five has three zones. The command, the broker and the browser are real. At the end a room is forgotten.
"""

import json
import os
import random
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import psutil

from benchmarks.common import command_line
from roomseer_deploy.dashboard.payloads import Alert
from roomseer_deploy.dashboard.recorder import Recorder
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.history.database import history_file, open_history
from roomseer_deploy.history.days import DAY_S
from roomseer_deploy.history.forgetting import forget_room
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_deploy.site.devices import add_devices
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.room_details import room_details
from roomseer_deploy.site.rooms import read_rooms
from roomseer_deploy.usage.tally import Retention, tally
from roomseer_edge.config.rules import DEFAULT_RULES
from roomseer_edge.core.messages import Payload, topic_prefix
from roomseer_edge.mqtt.connection import Connection
from roomseer_edge.pipeline.alert_wording import event_sentence
from roomseer_edge.updates.instructions import BundleInstruction, Parcel
from support.command import COMMAND
from support.dashboard import chromium, request, speaking_rooms, stamped
from support.sites import make_site, running_broker

DAYS, REPEATS, INGEST_S = 30, 9, 15
ZONE = ZoneInfo("Europe/Berlin")
RETENTION = Retention(Timing.keep_days, Timing.keep_months)
PEOPLE = {"working": (1, 2), "phone_call": (1, 1), "face_to_face": (2, 4), "presentation": (4, 7)}
EVENTS = ("door_slam", "door_slam", "glass_break", "alarm")
SENSOR_RULES = {name: f"{name.partition('_')[0]} is ok" for name in DEFAULT_RULES if name not in EVENTS}
PAINTED = """([selector, count]) => new Promise(done => requestAnimationFrame(function look() {
    document.querySelectorAll(selector).length >= count ? setTimeout(done) : requestAnimationFrame(look);
}))"""


def listed_site(folder: Path, rooms: int, calendar: str = "") -> Site:
    """Its rooms come from a list, with real names, floors and capacities, and perhaps one shared calendar."""
    site, calendar_file = make_site(folder), "bookings.ics" if calendar else ""
    (folder / "bookings.ics").write_text(calendar)
    rows = (f"Büro {101 + n},{1 + n // 8},{(4, 6, 8, 12)[n % 4]},{calendar_file}\n" for n in range(rooms))
    (folder / "rooms.csv").write_text("Room,Floor,Capacity,Calendar\n" + "".join(rows))
    add_devices(site, read_rooms(folder / "rooms.csv"))
    return site


def simulated_spans(now_s: float, days: int = DAYS) -> Iterator[tuple[float, float, str, int, str]]:
    time_s = now_s - days * DAY_S
    while time_s < now_s:
        local = datetime.fromtimestamp(time_s, ZONE)
        is_used = local.weekday() < 5 and 8 <= local.hour < 18 and random.random() < 0.8
        end_s, activity = min(time_s + random.uniform(1200, 4800), now_s), random.choice(list(PEOPLE))
        if not is_used and random.random() > 0.03:  # or else the device was away
            yield time_s, end_s, "empty", 0, "nobody"
        people = random.randint(*PEOPLE[activity])
        while is_used and time_s < end_s:
            start_s, time_s = time_s, min(time_s + random.uniform(20, 220), end_s)
            yield start_s, time_s, "occupied", max(people - (random.random() < 0.2), 1), activity
        time_s = end_s


def has_zones(number: int) -> bool:
    return number % 5 == 0


def simulated_zones(people: int) -> dict[str, int]:
    return {"table": people - people // 3, "whiteboard": people // 3, "door": 0}


def simulated_alert() -> Payload:
    kind, score = random.choice(EVENTS), round(random.uniform(0.7, 0.99), 2)
    event = {"type": kind, "confidence": score, "evidence": {f"sounds.{kind}": score}, "bundle": "2027.1"}
    fields = {
        "rule": kind,
        "message": event_sentence(kind, None),
        "event": event,
        "late": random.random() < 0.1,
    }
    return {"id": f"{random.getrandbits(64):x}", "sample": random.random() < 0.5, **fields}


def fill_history(site: Site) -> str:
    """Returns a line on its size."""
    now_s = time.time()
    with closing(HistoryWriter(site, retry_s=0)) as writer:
        recorder = Recorder(writer, Timing())
        for room, _ in product(site.device_names, range(DAYS)):
            time_s = now_s - random.uniform(0, DAYS * DAY_S)
            recorder.add_alert(room, Alert(**stamped(time_s, **simulated_alert())), time_s)
    with open_history(site) as history:
        for number, room in enumerate(site.device_names):
            rows = [(room, *span) for span in simulated_spans(now_s)]
            history.executemany("INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?)", rows)
            if has_zones(number):
                zone_rows = ((*row[:3], json.dumps(simulated_zones(row[4]))) for row in rows)
                history.executemany("INSERT INTO zone_spans VALUES (?, ?, ?, ?)", zone_rows)
        reviewed = "SELECT device, id, number % 4 > 0, NULL, time_s FROM alerts WHERE number % 200 > 0"
        history.execute(f"INSERT INTO verdicts {reviewed}")
        spans, alerts = (
            history.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in ("spans", "alerts")
        )
        history.commit()
        began_s = time.perf_counter()
        for room in site.device_names:
            tally(history, room_details(site, room), RETENTION, now_s)
        summing_s = time.perf_counter() - began_s
    size = f"{spans} spans, {alerts} alerts, {history_file(site).stat().st_size / 1e6:.0f} MB"
    return f"history: {size}; summing it, with no totals yet: {summing_s:.0f} s"


def live_state(number: int) -> Payload:
    if number % 23 == 7:
        return stamped(paused=True)
    if number % 29 == 5:
        return stamped(camera="covered")
    if number % 5 in (1, 3):
        return stamped(occupied=False, people=0, activity="nobody")
    activity = random.choice(list(PEOPLE))
    people = random.randint(*PEOPLE[activity])
    zones = simulated_zones(people) if has_zones(number) else {}
    return stamped(occupied=True, people=people, activity=activity, zones=zones)


def live_health(number: int) -> Payload:
    progress = [{"state": "downloading", "percent": 40}, {"state": "probation"}, *[{"state": "active"}] * 4]
    return stamped(
        sensors={"camera": "covered" if number % 29 == 5 else "ok", "microphone": "ok"},
        scores={"speech": round(random.uniform(0.6, 0.9), 2), "typing": 0.18, "ambient": 0.07},
        rules={kind: f"no {kind} so far" for kind in EVENTS} | SENSOR_RULES,
        updates={"bundle": {"serial": 0} if number % 31 == 9 else {"serial": 1, **progress[number % 6]}},
        bundle="2027.1",
        software="0.1.0",
        level_dbfs=random.randint(-50, -30),
        fps=10,
        cpu_percent=random.randint(30, 60),
        temperature_c=random.randint(45, 60),
        outbox_depth=0,
    )


def feed(site: Site, stop: threading.Event, sent: list[int]) -> None:
    signer, names = site.signer(), site.device_names
    parcel = Parcel(sha256="0" * 64, size_bytes=1, format_version=1, version="2027.1")
    with closing(Connection(site.operator_addresses()[0])) as connection:
        connection.wait_for_first_attempt()

        def say(room: str, topic: str, payload: str | bytes) -> None:
            connection.publish(topic_prefix(site.name, room) + topic, payload, retain=True)
            sent[0] += 1

        for number, room in enumerate(names):
            say(room, "availability", "offline" if number % 31 == 9 else "online")
            instruction = BundleInstruction(site=site.name, device=room, serial=1, parcel=parcel)
            say(room, "set/bundle", instruction.signed_by(signer))
        second = 0
        while not stop.wait(1 - time.time() % 1):
            for number, room in enumerate(names):
                is_heard = number % 31 != 9
                if not second or (is_heard and (number % 10 == 0 or (number + second) % 30 == 0)):
                    say(room, "state", json.dumps(live_state(number)))
                if not second or (is_heard and (number == 0 or (number + second) % 60 == 0)):
                    say(room, "health", json.dumps(live_health(number)))
            connection.poll()
            second += 1


def report_time(
    name: str, action: Callable[[], object], prepare: Callable[[], object] = lambda: None
) -> None:
    times_ms = []
    for _ in range(REPEATS):
        prepare()
        began_s = time.perf_counter()
        action()
        times_ms.append(1000 * (time.perf_counter() - began_s))
    print(f"{name}: median {statistics.median(times_ms):.0f} ms, worst {max(times_ms):.0f} ms", flush=True)


def measure_ingest(pid: int, sent: list[int]) -> None:
    process, before = psutil.Process(pid), sent[0]
    share = process.cpu_percent(INGEST_S) / 100
    rate, memory_mb = (sent[0] - before) / INGEST_S, process.memory_info().rss / 1e6
    print(f"ingest: {rate:.0f} messages a second take {share:.1%} of a core and {memory_mb:.0f} MB")


def measure_api(url: str, room: str) -> None:
    def get(path: str) -> str:
        answer = request(url, f"/api/{path}")
        assert answer.status == 200, answer.text
        return str(answer.text)

    for path in (
        "site",
        "rooms",
        "devices",
        "alerts",
        *(f"rooms/{room}{part}" for part in ("", "/day", "/privacy")),
    ):
        report_time(f"GET {path}", lambda path=path: get(path))
    week = f"first={datetime.fromtimestamp(time.time() - 6 * DAY_S, ZONE).date()}"
    for export in ("alerts.csv", f"occupancy.csv?room={room}", f"occupancy.csv?{week}", f"zones.csv?{week}"):
        began_s, rows = time.perf_counter(), get(f"export/{export}").count("\n") - 1
        print(f"export of {export}: {rows} rows in {time.perf_counter() - began_s:.1f} s")


def measure_page(page: Any, url: str, site: Site) -> None:
    """Each time runs until the result is painted, and includes the driver's own delays."""
    room, rooms = site.device_names[0], len(site.device_names)

    def until(selector: str, count: int = 1) -> None:
        page.evaluate(PAINTED, [selector, count])

    def visit(address: str, selector: str) -> None:
        page.evaluate("address => { location.hash = address }", address)
        until(selector)

    def home() -> None:
        visit("#/", ".room")

    def search(text: str) -> None:
        page.fill("[type=search]", text)
        until(".room")

    def day_before() -> None:
        shown = page.input_value("[type=date]")
        page.press("[aria-label='Previous day']", "Enter")
        until(f"[type=date]:not([value='{shown}'])")

    def judge() -> None:
        verdict = "wrong" if page.locator(".alert:first-child.right").count() else "right"
        page.press(f".alert:first-child button.{verdict}", "Enter")
        until(f".alert:first-child.{verdict}")

    report_time("page load", lambda: (page.goto(url), until(".room")), lambda: page.goto("about:blank"))
    report_time("search", lambda: search(room), lambda: search(""))
    report_time("clearing the search", lambda: search(""), lambda: search(room))
    report_time(
        "showing all rooms",
        lambda: (page.press(".more", "Enter"), until(".room", rooms)),
        lambda: (visit("#/alerts", ".alert"), home()),
    )
    report_time("opening a room", lambda: visit(f"#/rooms/{room}", ".lane path"), home)
    report_time("the day before", day_before)
    report_time("opening the devices", lambda: visit("#/devices", "tbody tr"), home)
    report_time("opening the alerts", lambda: visit("#/alerts", ".alert"), home)
    report_time("a verdict", judge)
    with speaking_rooms(site) as speaker:

        def raise_alert() -> None:
            speaker.say(room, "alerts", stamped(**simulated_alert()))
            page.click(".news button")
            until(".alert:first-child.unreviewed")

        report_time("a new alert, from the broker to the page", raise_alert, judge)


def measure_forgetting(site: Site, room: str) -> None:
    began_s, cpu_s, records = time.perf_counter(), time.thread_time(), forget_room(site, room)
    took_s, cpu_s = time.perf_counter() - began_s, time.thread_time() - cpu_s
    print(f"forgetting a room: {records} records in {took_s:.1f} s, {cpu_s:.1f} s of CPU")


def take_screenshots(browser: Any, url: str, room: str, folder: Path) -> None:
    weekday = next(
        day.date()
        for ago in range(1, 8)
        if (day := datetime.fromtimestamp(time.time() - ago * DAY_S, ZONE)).weekday() < 5
    )
    views = {"rooms": "", "room": f"rooms/{room}/{weekday}", "alerts": "alerts", "devices": "devices"}
    for width, height, scheme in ((1280, 860, "light"), (390, 1100, "dark")):
        page = browser.new_page(viewport={"width": width, "height": height}, color_scheme=scheme)
        for name, address in views.items():
            page.goto(f"{url}#/{address}")
            page.wait_for_timeout(1000)
            page.screenshot(path=folder / f"{name}-{width}.png")
        page.close()


@contextmanager
def serving(site: Site) -> Iterator[tuple[str, int]]:
    """The command's address and process id."""
    command = [*COMMAND, "dashboard", "--site", site.folder, "--port", "0"]
    environment = os.environ | {"ROOMSEER_WEBHOOK": ""}  # simulated alerts must not reach a real chat
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as dashboard:
        try:
            yield dashboard.stdout.readline().split()[-1], dashboard.pid
        finally:
            dashboard.terminate()


@contextmanager
def live_dashboard(site: Site) -> Iterator[tuple[str, int, list[int]]]:
    """The command's address and process id once it has heard every room, and the count of their messages."""
    stop, sent = threading.Event(), [0]
    with running_broker(site), serving(site) as (url, pid):
        try:
            threading.Thread(target=feed, args=(site, stop, sent)).start()
            while '"unseen"' in (rooms := request(url, "/api/rooms").text) or '"silent"' in rooms:
                time.sleep(1)
            time.sleep(3)
            yield url, pid, sent
        finally:
            stop.set()


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--rooms", type=int, default=500, help="for timing, over 60")
    parser.add_argument("--screenshots", type=Path, metavar="DIR", help="take these instead of timing it")
    arguments = parser.parse_args()
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        site = listed_site(Path(folder) / "hq", arguments.rooms)
        print(fill_history(site))
        room = site.device_names[0]
        with live_dashboard(site) as (url, pid, sent):
            if not arguments.screenshots:
                measure_ingest(pid, sent)
                measure_api(url, room)
            with chromium() as browser:
                if arguments.screenshots:
                    take_screenshots(browser, url, room, arguments.screenshots)
                else:
                    measure_page(browser.new_page(), url, site)
                    measure_forgetting(site, room)


if __name__ == "__main__":
    main()
