"""`upgrade` of a device that the first release installed, with both releases' real code and installers."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from roomseer_deploy.flash import ssh, wheels
from roomseer_deploy.installer import proof
from roomseer_deploy.site.folder import Site
from roomseer_edge.mqtt.connection import Received
from support.boards import Board, Service, use_own_ssh_settings
from support.in_process import roomseer
from support.pi_images import make_boot_folder
from support.sensors import FAKE_LIBRARIES
from support.sites import logged_in, running_broker
from support.waiting import free_port, wait_until

RELEASE = "612db3a"
PACKAGES = ("cli", "deploy", "edge", "export", "trainer")
DEVICE_PYTHON = f"{sys.executable} -I -S"
RELEASED_COMMAND = f"""
import os, pathlib
from roomseer_cli.main import main
from roomseer_deploy.flash import ssh, wheels
ssh._PYTHON = {DEVICE_PYTHON!r}
wheels.dependency_wheels = lambda target: [pathlib.Path(os.environ["LIBRARIES"])]
main()
"""


@pytest.fixture
def released_code(tmp_path):
    command = ["git", "-C", Path(__file__).parents[3], "archive", RELEASE, "systemd", *PACKAGES]
    if not shutil.which("git") or (archive := subprocess.run(command, capture_output=True)).returncode:
        pytest.skip(f"git, or the commit {RELEASE}, is absent")
    (tmp_path / "released").mkdir()
    subprocess.run(["tar", "-xf", "-", "-C", tmp_path / "released"], input=archive.stdout, check=True)
    return tmp_path / "released"


@pytest.fixture
def libraries(tmp_path, monkeypatch):
    """Instead of downloaded wheels, one that lends a device this Python's libraries and stand-in sensors."""
    folders = [FAKE_LIBRARIES, sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]
    wheel = tmp_path / "libraries-1-py3-none-any.whl"
    wheel.write_bytes(wheels.zipped({"libraries.pth": "\n".join(map(str, folders)).encode()}))
    monkeypatch.setattr(wheels, "dependency_wheels", lambda target: [wheel])
    monkeypatch.setattr(ssh, "_PYTHON", DEVICE_PYTHON)
    return wheel


@pytest.fixture
def released(released_code, libraries):
    """Runs the release's `roomseer`."""

    def run(*arguments):
        path = os.pathsep.join(str(released_code / name) for name in PACKAGES)
        environment = os.environ | {"PYTHONPATH": path, "LIBRARIES": str(libraries)}
        command = [sys.executable, "-c", RELEASED_COMMAND, *map(str, arguments)]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, input="")
        assert result.returncode == 0, result.stderr

    return run


def wait_for_state(site, is_wanted):
    """The retained state, or else the first later one, that `is_wanted`."""
    states = []

    def receive():
        messages = [each for each in consumer.connection.poll() if isinstance(each, Received)]
        states.extend(filter(is_wanted, (json.loads(message.payload) for message in messages)))

    with logged_in(site.consumer_address(), ["roomseer/office/a/state"]) as consumer:
        wait_until(lambda: states, timeout_s=60, step=receive)
    return states[0]


def test_a_released_device_can_be_upgraded_and_can_go_back(
    released, released_code, tmp_path, monkeypatch, caplog
):
    key, board = use_own_ssh_settings(monkeypatch, tmp_path), Board(tmp_path / "pi")
    in_site, starter = ("--site", tmp_path / "site"), released_code / "edge/roomseer_edge/bundle/starter.zip"
    broker = f"mqtts://127.0.0.1:{free_port()}"
    released("site", "init", "--broker", broker, "--account-port", free_port(), *in_site)
    released("site", "add", "a", *in_site)
    site = Site.open(tmp_path / "site")
    (tmp_path / "cards.json").write_text(json.dumps({"USB": 0.001}))

    with (
        running_broker(site),
        board.sshd(key) as port,
        Service.running(board, FAKE_CARDS=str(tmp_path / "cards.json")) as service,
    ):
        released("flash", "a", "--ssh", f"somebody@127.0.0.1:{port}", "--bundle", starter, *in_site)
        old, installed = board.release, board.read("etc/roomseer/device.toml")
        make_boot_folder(board.boot, {"cmdline.txt": b"rootwait\n"})
        for mark in ("etc/rpi-issue", "etc/ssh/roomseer_host_key", "fail-apt-get"):  # a card, kept from apt
            (board.root / mark).touch()
        with site.device_config_path("a").open("a") as config:
            config.write("zones = { door = [0.0, 0.0, 0.5, 1.0] }\n")
        roomseer("push", "--settings", *in_site)

        (board.root / "kill-installer").touch()
        assert "failed" in roomseer("upgrade", "--trial", 1, *in_site, status=1)
        wait_until(lambda: len(service.started) == 3, timeout_s=60)
        assert f"releases/{old}/installer.pyz revert" in board.read("calls")
        assert board.release == old and not (board.root / "opt/roomseer/fallback").exists()
        assert "its alert arrived" in roomseer("test-alert", *in_site)
        before = wait_for_state(site, lambda state: state["zones"])

        assert "upgraded" in roomseer("upgrade", "--trial", 1, *in_site)
        after = wait_for_state(
            site, lambda state: state["stream"] != before["stream"] and state["occupied"] is not None
        )

        board.stand_in_for_this_machine(monkeypatch)
        with caplog.at_level("INFO"):
            proof.prove()

    assert "passes its self-tests" in caplog.text and "frames a second" in caplog.text
    assert board.read("boot/firmware/cmdline.txt") == "rootwait cgroup_enable=memory\n"
    assert "getty@tty1" in board.read("calls")
    assert "start --no-block roomseer-wifi.timer" in board.read("calls")
    assert (board.root / "etc/systemd/system/roomseer-wifi.timer").exists()
    new = board.release
    assert service.started == [old, new, old, new] and new != old
    assert [path.name for path in board.root.glob("opt/roomseer/releases/*")] == [new]
    assert board.read("etc/roomseer/device.toml") == installed
    assert before["zones"].keys() == {"door"}
    assert (after["camera"], after["microphone"], after["zones"]) == ("ok", "ok", {"door": 0})
    assert after["sound"]
    assert "Traceback" not in board.read("journal")
