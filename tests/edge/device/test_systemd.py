import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from roomseer_edge.device import systemd
from roomseer_edge.device.systemd import Notifier
from support.needs import need

UNIT = Path(__file__).parents[3] / "systemd" / "roomseer.service"
PROGRAM = "/opt/roomseer/current/bin/roomseer"


@pytest.fixture
def told(tmp_path, monkeypatch, request):
    """Gives what systemd has been told since the last call."""
    address = getattr(request, "param", str(tmp_path / "notify"))
    monkeypatch.setenv("NOTIFY_SOCKET", address)
    monkeypatch.setenv("WATCHDOG_USEC", "60000000")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address.replace("@", "\0"))
        manager.setblocking(False)

        def drain():
            try:
                return [manager.recv(4096).decode(), *drain()]
            except BlockingIOError:
                return []

        yield drain


@pytest.mark.parametrize("told", [f"@roomseer-test-{os.getpid()}"], indirect=True, ids=["abstract"])
def test_an_abstract_socket_hears_of_the_start(told):
    notifier = Notifier()
    notifier.ready()
    assert told() == ["READY=1", "WATCHDOG_USEC=60000000"]


def test_the_watchdog_is_fed_well_in_time_but_not_for_every_frame(told, monkeypatch):
    notifier = Notifier()
    for frame in range(300):
        monkeypatch.setattr(systemd.time, "monotonic", lambda frame=frame: frame / 10)
        notifier.feed()
    assert told() == ["WATCHDOG=1"] * 5


def test_long_work_before_readiness_extends_the_start(told):
    with Notifier().busy(600):
        assert told() == ["EXTEND_TIMEOUT_USEC=600000000"]
    assert told() == []


def test_long_work_loosens_the_watchdog_until_the_last_of_it_ends_or_fails(told):
    notifier = Notifier()
    notifier.ready()
    with pytest.raises(ZeroDivisionError), notifier.busy(600):
        with notifier.busy(300):
            pass
        assert told()[2:] == ["WATCHDOG_USEC=600000000"] * 3
        raise ZeroDivisionError
    assert told() == ["WATCHDOG_USEC=60000000"]


def test_a_status_stays_one_assignment(told):
    Notifier().status("Lobby \udc80\nSTOPPING=1")
    assert told() == ["STATUS=Lobby ? STOPPING=1"]


def test_a_manager_that_does_not_read_holds_nothing_up(told):
    notifier = Notifier()
    for _ in range(2000):
        notifier.status("sensing")
    assert 0 < len(told()) < 2000


def test_a_manager_that_is_absent_is_no_error(told, monkeypatch, tmp_path):
    monkeypatch.setenv("WATCHDOG_USEC", "soon")
    for address in ("", str(tmp_path / "gone"), "/" + "x" * 200):
        monkeypatch.setenv("NOTIFY_SOCKET", address)
        notifier = Notifier()
        with notifier.busy():
            notifier.ready()
        notifier.feed()
    assert told() == []


def verify(text, folder):
    need(shutil.which("systemd-analyze"), "systemd is not installed")
    copy = folder / UNIT.name
    copy.write_text(text.replace(PROGRAM, shutil.which("true")))
    result = subprocess.run(["systemd-analyze", "verify", copy], capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr


def test_the_unit_passes_systemd_analyze_without_a_word(tmp_path):
    assert verify(UNIT.read_text(), tmp_path) == (0, "")
    assert "WatchdogSecs" in verify(UNIT.read_text().replace("WatchdogSec", "WatchdogSecs"), tmp_path)[1]


def test_the_unit_hides_no_sensor_dumps_no_core_and_never_gives_up():
    lines = [line for line in UNIT.read_text().splitlines() if line[:1].isalpha()]
    settings = dict(line.split("=", 1) for line in lines)
    harmful = {"PrivateDevices", "DeviceAllow", "ProtectClock", "PrivateTmp", "DynamicUser", "ProcSubset"}
    assert not settings.keys() & {*harmful, "MemoryDenyWriteExecute"}
    assert "AF_NETLINK" in settings["RestrictAddressFamilies"]
    assert {"Restart=always", "StartLimitIntervalSec=0", "LimitCORE=0", "CoredumpFilter=0"} <= set(lines)
