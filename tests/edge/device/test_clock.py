"""What counts as a clock that has been set since boot."""

import sys

import pytest

from roomseer_edge.config.device import Config
from roomseer_edge.device import clock
from roomseer_edge.device.clock import Clock, ClockSetting
from roomseer_edge.device.pause import pause_reason
from support.clocks import PHASE_LIMIT_US, TIME_ERROR, Board

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")


@pytest.fixture
def board(tmp_path, monkeypatch):
    return Board(tmp_path, monkeypatch)


@pytest.mark.parametrize(
    "set_it",
    [
        lambda board: board.synchronise(),
        lambda board: board.synchronise(state=TIME_ERROR),
        lambda board: board.lose_server(esterror_us=0),
        lambda board: clock.SET_BY_TIMESYNCD.touch(),
        lambda board: clock.SET_BY_HAND.touch(),
    ],
    ids=["synchronised", "chrony without rtcsync", "a day without its server", "timesyncd's file", "by hand"],
)
def test_pause_hours_wait_for_the_clock(board, tmp_path, set_it):
    config = Config(pause_hours="00:00-24:00", state_dir=tmp_path)
    assert pause_reason(config) == "until its clock has been set"
    assert pause_reason(Config(state_dir=tmp_path)) is None
    set_it(board)
    assert pause_reason(config) == "by schedule"


def test_a_clock_stays_set_through_a_restart_but_not_through_a_reboot(board, tmp_path):
    board.synchronise()
    ClockSetting(tmp_path).remember()
    board.lose_server(PHASE_LIMIT_US)
    assert ClockSetting(tmp_path).is_set
    board.reboot()
    assert not ClockSetting(tmp_path).is_set


def test_chrony_without_rtcsync_counts_as_synchronised(board):
    board.synchronise(state=TIME_ERROR)
    (own := Clock()).now()
    assert own.is_synced
