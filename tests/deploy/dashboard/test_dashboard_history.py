"""What the dashboard remembers and tells, on a clock that the tests set."""

import shutil
import subprocess
import time
from contextlib import closing
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from roomseer_deploy.dashboard.payloads import Alert, State
from roomseer_deploy.dashboard.recorder import Recorder
from roomseer_deploy.dashboard.room import Room
from roomseer_deploy.dashboard.server import Endpoint
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.history.alerts import find_alerts
from roomseer_deploy.history.database import history_file, open_history
from roomseer_deploy.history.days import DAY_S, spans_between, timeline
from roomseer_deploy.history.verdicts import Verdict, read_verdicts, record_verdict
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_edge.core.errors import InputError
from support.dashboard import stamped
from support.needs import need
from support.sites import make_site

BERLIN = ZoneInfo("Europe/Berlin")
NOW_S = datetime(2026, 6, 1, tzinfo=BERLIN).timestamp()
UNIT = Path(__file__).parents[3] / "systemd/roomseer-dashboard.service"


@pytest.fixture
def site(tmp_path):
    return make_site(tmp_path / "site", ["a"])


@pytest.fixture
def history(site):
    with open_history(site) as history:
        yield history


class PromptWriter(HistoryWriter):
    def write(self, *arguments, **options):
        with self.batch():
            super().write(*arguments, **options)


@pytest.fixture
def writer(site):
    with closing(PromptWriter(site, retry_s=0)) as writer:
        yield writer


def hear(recorder, times_s, stretch=None, **state):
    for time_s in times_s:
        recorder.record([Room("a", BERLIN, "online", State(**state), time_s, stretch)], time_s)


def spans(history):
    return [tuple(span)[:3] for span in spans_between(history, "a", 0, 2 * NOW_S)]


def test_heartbeats_make_one_span_and_silence_or_a_restart_makes_a_gap(history, writer):
    recorder = Recorder(writer, Timing())
    hear(recorder, range(0, 300, 30), occupied=True)
    hear(recorder, [300, 330], occupied=False)
    hear(recorder, [600, 630], occupied=False)
    hear(recorder, [640, 650], stretch="after an absence")
    hear(Recorder(writer, Timing()), [660, 670], occupied=False, paused=True)
    assert spans(history) == [
        (0, 300, "occupied"),
        (300, 330, "empty"),
        (600, 630, "empty"),
        (640, 650, "unknown"),
        (660, 670, "paused"),
    ]


def test_every_change_of_occupancy_is_recorded_but_a_flickering_count_only_by_the_step(history, writer):
    recorder = Recorder(writer, Timing())
    for time_s in range(0, 41, 2):
        hear(recorder, [time_s], occupied=time_s % 4 == 0)
    for time_s in range(41, 51):
        hear(recorder, [time_s], occupied=True, people=time_s)
    changes = [(time_s, time_s + 2, "empty" if time_s % 4 else "occupied") for time_s in range(0, 40, 2)]
    assert spans(history) == [*changes, (40, 45, "occupied"), (45, 50, "occupied")]


@pytest.mark.parametrize(
    ("day", "hours"),
    [(date(2026, 3, 29), [0, 1, *range(3, 24)]), (date(2026, 10, 25), [0, 1, 2, *range(2, 24)])],
)
def test_a_day_on_which_the_clocks_change_has_its_own_length(history, writer, day, hours):
    noon_s = int(datetime(day.year, day.month, day.day, 12, tzinfo=BERLIN).timestamp())
    hear(Recorder(writer, Timing()), range(noon_s - 3 * DAY_S, noon_s + DAY_S, 90), occupied=False)
    shown = timeline(history, "a", day, BERLIN)
    assert [tick["hour"] for tick in shown["hours"]] == hours
    assert sum(span["end_s"] - span["start_s"] for span in shown["spans"]) == 3600 * len(hours)


@pytest.mark.parametrize(
    ("offset_s", "is_synced", "is_believed"),
    [(-7200, True, True), (-7200, False, False), (-5, False, True), (7200, True, False), (-1e9, True, False)],
)
def test_an_alert_from_a_wrong_clock_gets_the_time_of_its_arrival(
    history, writer, offset_s, is_synced, is_believed
):
    alert = Alert(**stamped(NOW_S + offset_s, id="1", rule="r", clock_synced=is_synced))
    Recorder(writer, Timing()).add_alert("a", alert, NOW_S)
    (found,) = find_alerts(history)
    assert found["time_s"] == NOW_S + offset_s * is_believed
    assert found["is_time_estimated"] != is_believed


@pytest.mark.parametrize(("age_s", "is_news"), [(-1, True), (3600, False)])
def test_a_repeat_from_before_the_first_run_is_no_news(writer, age_s, is_news):
    alert = Alert(**stamped(time.time() - age_s, id="1", rule="r", repeat=True))
    assert bool(Recorder(writer, Timing()).add_alert("a", alert, time.time())) == is_news


def test_alerts_expire_but_their_verdicts_outlive_them(site, request):
    assert read_verdicts(site) == {} and not history_file(site).exists()
    writer = request.getfixturevalue("writer")
    now_s = time.time()
    record_verdict(site, "a", "old", True)
    record_verdict(site, "a", "old", False, "knock")
    with open_history(site) as history:
        recorder = Recorder(writer, Timing())
        for name, time_s in {"old": now_s, "new": now_s + 2 * DAY_S}.items():
            recorder.add_alert("a", Alert(id=name, rule="r"), time_s)
        recorder.expire(now_s + 63 * DAY_S)
        assert [alert["id"] for alert in find_alerts(history)] == ["new"]
    assert read_verdicts(site) == {("a", "old"): Verdict(False, "knock")}
    recorder.expire(now_s + 366 * DAY_S)
    assert read_verdicts(site) == {}


def test_the_history_is_private_and_a_newer_or_damaged_one_is_refused(site):
    record_verdict(site, "a", "1", True)
    path = history_file(site)
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert path.with_name(".gitignore").read_text() == "*\n"
    with open_history(site) as history:
        history.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer roomseer"):
        read_verdicts(site)
    path.write_text("spoilt " * 100)
    with pytest.raises(InputError, match="Move it away"):
        read_verdicts(site)


def test_only_loopback_goes_without_a_token():
    assert not any(Endpoint(host).needs_token for host in ("127.0.0.1", "::1", "localhost"))
    assert all(Endpoint(host).needs_token for host in ("0.0.0.0", "::", "", "192.0.2.1", "localhost.example"))


def test_the_unit_passes_systemd_analyze_without_a_word(tmp_path):
    need(shutil.which("systemd-analyze"), "systemd is not installed")
    copy = tmp_path / UNIT.name
    copy.write_text(UNIT.read_text().replace("/opt/roomseer-workstation/bin/roomseer", shutil.which("true")))
    result = subprocess.run(["systemd-analyze", "verify", copy], capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
