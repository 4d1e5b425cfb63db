"""What the dashboard remembers and tells, on a clock that the tests set."""

import json
import time
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from roomseer_deploy.dashboard.overview import Overview
from roomseer_edge.mqtt.connection import Received
from support.dashboard import stamped
from support.sites import make_site

BERLIN = ZoneInfo("Europe/Berlin")
NOW_S = datetime(2026, 6, 1, tzinfo=BERLIN).timestamp()
UNIT = Path(__file__).parents[3] / "systemd/roomseer-dashboard.service"


@pytest.fixture
def site(tmp_path):
    return make_site(tmp_path / "site", ["a"])


def test_a_room_whose_last_word_is_old_is_silent_and_not_empty(site):
    overview = Overview(site)
    overview.update_statuses(has_broker=True)
    assert overview.rooms["a"].status == "unseen"
    overview.take(Received("roomseer/hq/a/availability", b"online", True))
    state = json.dumps(stamped(time.time() - 600, occupied=False, people=0))
    overview.take(Received("roomseer/hq/a/state", state.encode(), True))
    overview.update_statuses(has_broker=True)
    summary = overview.rooms["a"].summary(time.time())
    assert (summary["status"], summary["occupancy"], summary["people"]) == ("silent", "unknown", None)
