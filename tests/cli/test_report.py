"""`roomseer report`, from a list of rooms with floors, capacities and calendars."""

import csv
import json
import threading
from datetime import date, timedelta
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from roomseer_deploy.history.database import history_file
from roomseer_deploy.site.room_details import room_details
from support.in_process import printed, refusal, roomseer
from support.sites import make_site
from support.usage import at, booking, calendar, record

WEEK = ("--first", "2026-03-02", "--last", "2026-03-08")
MONDAY_S, HOUR_S = at("2026-03-02"), 3600


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = make_site(tmp_path / "site")
    monkeypatch.chdir(site.folder)
    return site


def add(site, text):
    sheet = site.folder.parent / "lists/rooms.csv"
    sheet.parent.mkdir(exist_ok=True)
    sheet.write_text(text)
    return roomseer("site", "add", "--csv", sheet)


def hours(start, end):
    return MONDAY_S + start * HOUR_S, MONDAY_S + end * HOUR_S


def figures(*arguments):
    return {room.pop("room"): room for room in json.loads(roomseer("report", *arguments, "--json"))}


def test_a_week_as_json_csv_and_html(site):
    guest = "ATTENDEE;CN=Quentin:mailto:quentin@example.com"
    events = [f"{booking(*hours(start, start + 1))}|{guest}" for start in (9, 14, 33)]
    (site.folder.parent / "sud.ics").write_text(calendar(*events))
    add(site, 'Room;Floor;Capacity;Calendar\nBüro Süd;1.0;4 seats;../sud.ics\n"=<b>Hall";;n/a;\nLab;2;8;\n')
    record(site, "buro-sud", (*hours(0, 9), 0), (*hours(9, 11.5), 5), (*hours(11.5, 24), 0))
    record(site, "b-hall", (*hours(8, 13), "occupied"), (*hours(13, 18), "paused"), (*hours(130, 131), 3))

    columns = ["occupied_share", "known_share", "peak_people", "capacity", "bookings", "no_shows"]
    rows = {
        "b-hall": [1, 0.1, 3, None, None, None],
        "buro-sud": [0.25, 0.2, 5, 4, 3, 1],
        "lab": [None, 0, None, 8, None, None],
    }
    assert list(figures(*WEEK).items()) == [
        (name, dict(zip(columns, row, strict=True))) for name, row in rows.items()
    ]
    assert figures(*WEEK, "--hours", "mon 09:00-14:00", "buro-sud")["buro-sud"]["occupied_share"] == 0.5
    table = list(csv.reader(roomseer("report", *WEEK, "--csv").splitlines()))
    assert table[1][-2] == "'=<b>Hall" and table[2] == [
        "buro-sud",
        "0.25",
        "0.2",
        "5",
        "4",
        "3",
        "1",
        "Büro Süd",
        "1",
    ]

    page = (site.folder / roomseer("report", *WEEK).split()[-1]).read_text()
    assert "=&lt;b&gt;Hall" in page and "Mon 02 Mar 14:00 to 15:00 CET" in page
    kept = b"".join(path.read_bytes() for path in site.folder.rglob("*") if path.is_file())
    assert b"Layoffs" not in kept and b"Quentin" not in kept


def test_a_month_is_the_last_by_default_and_a_range_beyond_the_history_says_so(site):
    add(site, "Room\nlab\n")
    assert "has no history" in refusal("report")
    record(site, "lab", (*hours(0, 24), 0))
    output, errors = printed("report", "--month", "2026-03", "--json")
    assert json.loads(output)[0]["known_share"] == pytest.approx(1 / 22, abs=1e-6)
    assert "kept only from 2026-03-02" in errors
    assert (
        "kept only from 2026-03-02"
        in (site.folder / roomseer("report", "--month", "2026-03").split()[-1]).read_text()
    )
    assert printed("report", *WEEK, "--out", "week.json")[1] == ""
    assert json.loads((site.folder / "week.json").read_text())[0]["known_share"] == 0.2
    last_month = f"{date.today().replace(day=1) - timedelta(days=1):%Y-%m}-01"
    assert last_month in roomseer("report", "--month") and last_month in roomseer("report")


def test_slight_use_is_not_drawn_as_none(site):
    record(site, "lab", (*hours(9, 9.05), 1), (*hours(9.05, 11), 0))
    page = (site.folder / roomseer("report", *WEEK).split()[-1]).read_text()
    assert '"shade-1" title="Mon 09:00: 5%"' in page and '"shade-0" title="Mon 10:00: 0%"' in page


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--month", "March"], "is not a month"),
        (["--first", "02.03.2026"], "is not a date"),
        (["--first", "2026-03-02", "--last", "2026-03-01"], "ends before it begins"),
        (["--first", "0001-01-01"], "too long"),
        (["--month", "2026-03", "--first", "2026-03-02"], "needs one period"),
        (["--hours", "mon 08:30-17:00"], "whole hours"),
        (["lap"], "Write lab"),
    ],
)
def test_a_question_that_has_no_answer_is_refused(site, arguments, cause):
    record(site, "lab", (*hours(0, 24), 0))
    assert cause in refusal("report", *arguments)


def test_a_changing_feed_neither_loses_nor_doubles_a_booking_and_its_address_stays_secret(
    site, tmp_path, monkeypatch
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    feed = tmp_path / "s3cret.ics"
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        add(site, f"Room,Calendar\nlab,http://127.0.0.1:{server.server_port}/{feed.name}\n")
        record(site, "lab", (*hours(0, 24), 0))
        output, errors = printed("report", *WEEK, "--json")
        assert (
            json.loads(output)[0]["bookings"] is None
            and "lab: its calendar answers with status 404." in errors
        )
        for start in (9, 14):
            moved_series = f"{booking(*hours(start + 2, start + 3))}|RRULE:FREQ=WEEKLY"
            feed.write_text(calendar(booking(*hours(start, start + 1)), moved_series))
            no_shows = figures(*WEEK)["lab"]["no_shows"]
        assert no_shows == 3
        server.shutdown()
    output, errors = printed("report", *WEEK, "--json")
    assert json.loads(output)[0]["no_shows"] == 3 and "cannot be reached" in errors
    assert "s3cret" not in errors and b"s3cret" not in history_file(site).read_bytes()


def test_a_rooms_details_follow_its_list(site):
    def details():
        room = room_details(site, "buro-sud")
        return room.title, room.floor, room.capacity, room.calendar

    (site.folder / ".gitignore").write_text("/secrets/\n")
    add(site, "Room,Floor,Capacity,Calendar\nBu\u0308ro  Süd,Ground,6,webcal://127.0.0.1/a.ics\n")
    assert details() == ("Büro Süd", "Ground", 6, "https://127.0.0.1/a.ics")
    assert "*.[iI][cC][sS]" in (site.folder / ".gitignore").read_text().split()
    assert roomseer("site", "add", "buro-sud").startswith("unchanged")
    assert add(site, "Room,Capacity,Calendar\nBüro Süd,8,\n").startswith("updated")
    assert details() == ("Büro Süd", "Ground", 8, None)


def test_a_push_is_asked_for_only_when_the_device_has_something_to_learn(site, caplog):
    add(site, "Room\nLab\n")
    assert add(site, "Room,Floor\nLab,2\n").startswith("updated")
    assert "push --settings" not in caplog.text
    add(site, "Room,Rotation\nLab,180\n")
    assert "push --settings" in caplog.text


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("Capacity", "6-8", "not a number of people"),
        ("Capacity", "1.000", "not a number of people"),
        ("Calendar", "lost.ics", "no calendar file 'lost.ics'"),
        ("Calendar", "ftp://127.0.0.1/s3cret.ics", "address cannot be used"),
        ("Calendar", "<https://127.0.0.1/s3cret.ics>", "address cannot be used"),
        pytest.param(
            "Calendar", f"calendar.example/{'s3cret' * 50}", "address cannot be used", id="no scheme"
        ),
    ],
)
def test_a_doubtful_cell_is_refused_before_anything_is_written(site, column, cell, cause):
    (site.folder / "rooms.csv").write_text(f"Room,{column}\nhall,\nlab,{cell}\n")
    line = refusal("site", "add", "--csv", "rooms.csv")
    assert "row 3" in line and cause in line and "s3cret" not in line and not site.device_names
