"""The Wi-Fi timer's command, against a stand-in for nmcli: a blocked profile comes up only when asked."""

import pytest

from roomseer_deploy.installer import wifi
from support.boards import Board

NETWORK_MANAGER = """
case "$*" in
*" device") cat "$ROOMSEER_ROOT/devices" ;;
*" connection") printf '%s\\n' home:802-11-wireless:yes:0 manual:802-11-wireless:no:200 \\
    wired:802-3-ethernet:yes:999 site:802-11-wireless:yes:100 ;;
*" up uuid "*)
    [ -e "$ROOMSEER_ROOT/reachable-$6" ] || { echo "Error: Secrets were required" >&2; exit 4; }
    echo wifi:connected >"$ROOMSEER_ROOT/devices" ;;
esac
"""


@pytest.fixture
def board(tmp_path, monkeypatch):
    board = Board(tmp_path)
    board.stand_in_for_this_machine(monkeypatch)
    (tmp_path / "hook").write_text(NETWORK_MANAGER)
    return board


def tried(board):
    (board.root / "calls").write_text("")
    wifi.reconnect()
    return [line.split()[-1] for line in board.read("calls").splitlines() if " up " in line]


def test_it_tries_what_autoconnect_would_until_the_router_is_back(board):
    (board.root / "devices").write_text("ethernet:unavailable\nwifi:disconnected\nwifi-p2p:disconnected\n")
    assert tried(board) == tried(board) == ["site", "home"]
    (board.root / "reachable-site").touch()
    assert tried(board) == ["site"]
    assert tried(board) == []


@pytest.mark.parametrize(
    "devices",
    [
        "wifi:connecting (configuring)",
        "wifi:unavailable",
        "wifi:connected\nwifi:disconnected",
        "ethernet:connected",
    ],
)
def test_it_disturbs_nothing_else(board, devices):
    (board.root / "devices").write_text(devices)
    assert tried(board) == []
