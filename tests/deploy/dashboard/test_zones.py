"""Zone counts, from a device's state to zones.csv."""

import csv
from contextlib import closing

from roomseer_deploy.dashboard.payloads import MAX_ZONES, State
from roomseer_deploy.dashboard.recorder import Recorder
from roomseer_deploy.dashboard.room import Room
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.history.database import open_history
from roomseer_deploy.history.days import DAY_S
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_deploy.site.room_details import room_details
from roomseer_deploy.usage.tally import Retention, tally
from support.dashboard import request, serving
from support.usage import BERLIN, at

NOON_S = at("2026-06-01 12:00")


def hear(site, states):
    """By the seconds after noon. Room b is heard too, and has no zones."""
    with closing(HistoryWriter(site, retry_s=0)) as writer:
        recorder = Recorder(writer, Timing())
        for after_s, fields in states.items():
            heard = {"a": State(occupied=True, **fields), "b": State(occupied=True, zones={})}
            rooms = [Room(name, BERLIN, "online", state, NOON_S + after_s) for name, state in heard.items()]
            recorder.record(rooms, NOON_S + after_s)


def test_the_export_covers_each_zones_whole_time_and_expires_with_occupancy(office):
    hear(
        office.site,
        {
            0: {"zones": {"desk": 1, "-door": 0}},
            2: {"zones": {"desk": 9, "-door": 0}},  # within the step
            30: {"zones": {"desk": 2, "-door": 0}},
            60: {"zones": {"desk": None, "-door": 0}},
            90: {"zones": {"desk": 5, "-door": 5}, "paused": True},
            120: {"zones": {"desk": 0}},
            150: {"zones": {"desk": 0}},
            600: {"zones": {"desk": 0}},
            630: {"zones": {"desk": 0}},
        },
    )
    with serving(office, Timing(keep_days=36_500)) as dashboard:
        text = request(dashboard.url, "/api/export/zones.csv?first=2026-06-01&last=2026-06-01").text
    header, *rows = csv.reader(text.removeprefix("\ufeff").splitlines())
    assert header == ["room", "zone", "start", "end", "seconds", "occupancy", "people"]
    assert rows[1] == [
        "a",
        "'-door",
        *(f"2026-06-01T12:0{each}+02:00" for each in ("0:00", "1:30")),
        "90",
        "empty",
        "0",
    ]
    assert [(int(row[4]), *row[5:]) for row in rows if row[1] == "desk"] == [
        (DAY_S / 2, "unknown", ""),
        (30, "occupied", "1"),
        (30, "occupied", "2"),
        (60, "unknown", ""),
        (30, "empty", "0"),
        (450, "unknown", ""),
        (30, "empty", "0"),
        (DAY_S / 2 - 630, "unknown", ""),
    ]
    assert sum(int(row[4]) for row in rows) == 2 * DAY_S
    with open_history(office.site) as history:
        for days, is_kept in ((61, True), (63, False)):
            tally(history, room_details(office.site, "a"), Retention(62, 13), NOON_S + days * DAY_S)
            assert bool(history.execute("SELECT * FROM zone_spans").fetchall()) == is_kept


def test_a_device_cannot_make_up_zones_without_end():
    state = State(occupied=True, zones={"x" * 65: 1, "<b>": 1} | {f"desk-{n}": 1 for n in range(1000)})
    assert list(state.zones) == [f"desk-{n}" for n in range(MAX_ZONES)] and state.occupancy == "occupied"
