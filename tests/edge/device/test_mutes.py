"""A mute against restarts, reboots, wrong clocks and a full disk. No run is closed, as after `kill -9`."""

import errno
import os
from datetime import datetime, timezone
from types import SimpleNamespace

import pytest

from roomseer_edge.config.rules import DEFAULT_RULES
from roomseer_edge.device import mutes
from roomseer_edge.device.clock import ClockSetting
from roomseer_edge.pipeline.alerts import Alerts
from support.clocks import Board

HOUR_S, WEEK_S = 3600, 7 * 86_400


class Bench(Board):
    def __init__(self, folder, monkeypatch):
        super().__init__(folder, monkeypatch)
        self._folder, self.uptime_s, self.wall_s = folder, 5000, 1_800_000_000
        monkeypatch.setattr(mutes, "seconds_since_boot", lambda: self.uptime_s)
        self.synchronise()
        self.restart()

    def restart(self, rules=("alarm",)):
        clock = SimpleNamespace(now=lambda: datetime.fromtimestamp(self.wall_s, timezone.utc))
        self.mutes = mutes.Mutes(self._folder, clock, ClockSetting(self._folder))
        self._alerts = Alerts([DEFAULT_RULES[name] for name in rules])

    def power_cut(self, clock_moves_s):
        """The service is back 60 s after the boot."""
        self.reboot()
        self.uptime_s, self.wall_s = 60, self.wall_s + clock_moves_s
        self.restart()

    def left_s(self, after_s=0):
        self.uptime_s, self.wall_s = self.uptime_s + after_s, self.wall_s + after_s
        self.mutes.apply(self._alerts, 0.0)
        return self._alerts.mutes_s(0.0).get("alarm", 0)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    bench = Bench(tmp_path, monkeypatch)
    bench.mutes.set("alarm", HOUR_S)
    return bench


def fill_disk(monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", refuse)


@pytest.mark.parametrize("jump_s", [0, WEEK_S, -WEEK_S])
def test_within_a_boot_it_ends_on_time_whatever_the_clock_does(bench, jump_s):
    bench.wall_s += jump_s
    bench.restart()
    assert [bench.left_s(100), bench.left_s(3499), bench.left_s(1)] == [3500, 1, 0]


@pytest.mark.parametrize(("clock_moves_s", "until_set_s"), [(600, 3000), (-WEEK_S, 3540), (WEEK_S, 0)])
def test_after_a_reboot_it_is_exact_once_the_clock_is_set(bench, clock_moves_s, until_set_s):
    bench.power_cut(clock_moves_s)
    assert bench.left_s() == until_set_s
    bench.wall_s += 600 - clock_moves_s
    bench.synchronise()
    assert bench.left_s() == 3000
    bench.wall_s -= WEEK_S
    assert bench.left_s() == 3000


def test_it_runs_out_through_reboots_whose_clock_is_never_set(bench):
    left_s = []
    for _ in range(4):
        left_s.append(bench.left_s(1000))
        bench.power_cut(-WEEK_S)
    assert left_s == [2600, 1540, 480, 0]


def test_it_follows_a_clock_that_is_put_right_after_the_command(bench):
    bench.wall_s += WEEK_S
    bench.left_s()
    bench.power_cut(600)
    assert bench.left_s() == 3000


def test_it_outlasts_settings_that_lack_its_rule(bench):
    bench.restart(rules=["glass_break"])
    bench.left_s(600)
    bench.restart()
    assert bench.left_s() == 3000


def test_with_a_full_disk_it_holds_says_so_and_is_saved_when_there_is_room(bench, monkeypatch):
    with monkeypatch.context() as patch:
        fill_disk(patch)
        bench.mutes.set("alarm", 2 * HOUR_S)
        assert bench.left_s() == 2 * HOUR_S
        assert "No space left" in bench.mutes.problems[0]
    bench.left_s(600)
    assert not bench.mutes.problems
    bench.restart()
    assert bench.left_s() == 2 * HOUR_S - 600


def test_one_that_was_ended_on_a_full_disk_does_not_come_back(bench, monkeypatch):
    fill_disk(monkeypatch)
    bench.mutes.set("alarm", 0)
    bench.restart()
    assert bench.left_s() == 0


def test_a_damaged_file_mutes_nothing(bench, tmp_path):
    (tmp_path / "mutes.json").write_bytes(b"\0" * 40)
    bench.restart()
    assert bench.left_s() == 0
