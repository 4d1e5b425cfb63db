"""What the dashboard remembers and tells, on a clock that the tests set."""

import json
from contextlib import closing
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from roomseer_deploy.dashboard.access import read_or_make_token
from roomseer_deploy.dashboard.notices.compose import Notices, as_chat_text
from roomseer_deploy.dashboard.notices.queue import NoticeQueue
from roomseer_deploy.dashboard.notices.webhook import webhook_url
from roomseer_deploy.history.database import history_file, open_history
from roomseer_deploy.history.days import DAY_S
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_deploy.site.storage import write_private
from roomseer_edge.core.errors import InputError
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


def make_notices(writer):
    return Notices(writer, NoticeQueue(writer, DAY_S), "hq", patience_s=120)


def told(history):
    notices = [json.loads(body)["roomseer"] for (body,) in history.execute("SELECT body FROM notices")]
    return [(notice["kind"], *notice["devices"]) for notice in notices]


def test_silence_is_told_once_an_episode_even_across_a_restart(history, writer):
    def live_through(times_s, is_silent):
        notices = make_notices(writer)
        for time_s in times_s:
            notices.watch(True, {"a": is_silent(time_s)}, time_s)

    live_through(range(0, 600, 5), lambda time_s: 100 < time_s < 200 or 300 < time_s < 400)
    assert told(history) == []
    live_through(range(600, 1200, 5), lambda time_s: not 900 < time_s < 930)
    live_through(range(1200, 1800, 5), lambda time_s: time_s < 1500)
    assert told(history) == [("silent", "a"), ("back", "a")]


def test_one_fault_is_one_notice_whether_it_takes_the_broker_or_many_rooms(history, writer):
    notices, names = make_notices(writer), [f"r{number:02}" for number in range(40)]
    for time_s in range(0, 1500, 5):
        is_silent = {name: 100 < time_s < 630 or time_s > 1000 + number for number, name in enumerate(names)}
        notices.watch(not 100 < time_s < 600, is_silent, time_s)
    assert told(history) == [("broker_lost",), ("broker_back",), ("silent", *names)]


def test_a_devices_text_can_neither_ping_nor_link_in_a_chat():
    text = as_chat_text("<!channel> @here [a](https://example.com) www.example.com ~town `x` &lt;")
    assert not set(text) & set("<>@[]`~&") and "://" not in text and ".com" not in text
    assert (
        as_chat_text("Event: glass_break at 9:30, 1.5 m away.") == "Event: glass_break at 9:30, 1.5 m away."
    )


def test_secrets_are_refused_if_weak_or_open_and_never_quoted(site, monkeypatch):
    monkeypatch.delenv("ROOMSEER_WEBHOOK", raising=False)
    assert webhook_url(site) is None
    path = history_file(site).with_name("webhook")
    write_private(path, "ftp://127.0.0.1/s3cret")
    with pytest.raises(InputError, match="not a webhook's URL") as refusal:
        webhook_url(site)
    assert "s3cret" not in str(refusal.value)
    path.chmod(0o644)
    with pytest.raises(InputError, match="chmod 600"):
        webhook_url(site)
    write_private(path.with_name("token"), "1234")
    with pytest.raises(InputError, match="Delete it"):
        read_or_make_token(path.with_name("token"))
