"""The installer and the network helper, in a folder that stands in for a Pi."""

import json
import os
import shutil
import subprocess
import time

import pytest

from roomseer_deploy.flash import pi_os
from roomseer_deploy.flash.boot_partition import MountedPartition
from roomseer_deploy.flash.cards import Flasher
from roomseer_deploy.flash.room_setup import RoomSetup
from roomseer_deploy.installer import network, proof, releases, setup, system
from roomseer_deploy.installer.network import NetworkSettings
from roomseer_edge.config.device import Config
from support.boards import HERE, Board, use_stand_in_software
from support.needs import need
from support.pi_images import boot_files, make_boot_folder
from support.sites import make_site

SSID, PASSWORD = 'Café "O\'Neil" $HOME\\;', " pä$s 'w\"ord\\n #1 "
CARD, HOME = "boot/firmware/roomseer", "var/lib/roomseer-setup"
PROFILE = network.PROFILE.lstrip("/")


@pytest.fixture
def board(tmp_path, monkeypatch):
    """With a freshly flashed card. The installer can also be called in this process."""
    use_stand_in_software(monkeypatch, tmp_path)
    monkeypatch.setitem(pi_os._RELEASES_BY_GCC, b"12", ("Bookworm", HERE))
    cells = {"wifi_ssid": SSID, "wifi_password": PASSWORD, "wifi_country": "DE", "time_server": "ntp.example"}
    site, board = make_site(tmp_path / "site", ["room-101"], **cells), Board(tmp_path / "pi")
    (tmp_path / "bundle").write_text("models")
    make_boot_folder(board.boot, boot_files("bookworm"))
    room = RoomSetup.read(site, "room-101", tmp_path / "bundle")
    room.note_as_flashed(site, [Flasher(site).write(MountedPartition(board.boot), room).host_key])
    board.stand_in_for_this_machine(monkeypatch)
    return board


def assert_installed(board):
    config = Config.read(board.root / "etc/roomseer/device.toml")
    assert config.bundle.read_text() == "models" and config.broker_address()
    assert config.key_file.stat().st_mode & 0o777 == 0o640
    assert (board.root / "usr/local/bin/roomseer").exists()
    assert (board.root / PROFILE).read_bytes() == NetworkSettings(SSID, PASSWORD).keyfile()
    assert "systemd." not in board.read("boot/firmware/cmdline.txt")
    assert not (board.root / CARD).exists() and not (board.root / HOME / "kit").exists()


def test_the_first_boot_outlasts_a_missing_network_and_logs_no_secret(board):
    (board.root / "same clusters").hardlink_to(board.root / CARD / "private/network.json")
    (board.root / "etc/rpi-issue").touch()
    assert board.installer(CARD, "take-card").returncode == 0
    assert set((board.root / "same clusters").read_bytes()) == {0}

    (board.root / "fail-apt-get").touch()
    assert board.installer(HOME, "finish").returncode == 1
    assert "restart --no-block roomseer.service" in board.read("calls")
    assert "disable roomseer-setup" not in board.read("calls")
    (board.root / "fail-apt-get").unlink()
    assert board.installer(HOME, "finish").returncode == 0

    assert_installed(board)
    assert subprocess.check_output([board.root / "usr/local/bin/roomseer"]) == b"a stand-in\n"
    assert board.read("etc/hostname") == "room-101\n" and "raspberrypi" not in board.read("etc/hosts")
    assert board.read("etc/timezone") == "Europe/Berlin\n"
    assert "NTP=ntp.example" in board.read("etc/systemd/timesyncd.conf.d/roomseer.conf")
    assert (board.root / PROFILE).stat().st_mode & 0o777 == 0o600
    assert "PasswordAuthentication no" in board.read("etc/ssh/sshd_config.d/00-roomseer.conf")
    calls, log = board.read("calls"), board.read("boot/firmware/roomseer.log")
    assert "disable --now userconfig" in calls and "install libportaudio2 python3-picamera2" in calls
    assert "apt-get is out of order" in log and "Done" in log
    assert "'w\"ord" not in log + calls


def test_a_power_cut_at_any_step_is_survived(board, monkeypatch):
    """Each boot gets one change to the disk further than any boot before it."""

    class PowerCut(BaseException):
        pass

    seen = set()

    def cut_once_after(name, action):
        def act(*arguments, **options):
            result = action(*arguments, **options)
            if (step := (name, str(arguments[0]), str(arguments[1:]) if name == "run" else "")) not in seen:
                seen.add(step)
                raise PowerCut
            return result

        return act

    done = subprocess.CompletedProcess([], 0, "", "")
    monkeypatch.setattr(proof, "prove", lambda: None)
    monkeypatch.setattr(subprocess, "run", cut_once_after("run", lambda *_, **__: done))
    monkeypatch.setattr(system, "write_atomically", cut_once_after("write", system.write_atomically))
    monkeypatch.setattr(system, "sync_folder", cut_once_after("sync", lambda _: None))
    monkeypatch.setattr(shutil, "copytree", cut_once_after("copy", shutil.copytree))
    monkeypatch.setattr(shutil, "copyfile", cut_once_after("copy", shutil.copyfile))
    monkeypatch.setattr(os, "fsync", lambda _: None)
    for _ in range(200):
        try:
            if "systemd.run=" in board.read("boot/firmware/cmdline.txt"):
                setup.take_card()
            else:
                setup.finish()
                break
        except PowerCut:
            continue
    assert 40 < len(seen) < 190
    assert_installed(board)


def test_a_damaged_card_says_so_in_its_log(board):
    (board.root / CARD / "private/etc/bundle.zip").write_text("mangled")
    assert board.installer(CARD, "take-card").returncode == 1
    assert "bundle.zip is damaged" in board.read("boot/firmware/roomseer.log")


def test_what_macos_leaves_on_a_card_is_ignored(board):
    for file in list((board.root / CARD).rglob("*")):
        file.with_name(f"._{file.name}").write_bytes(b"\0\5\x16\7\0\2\0\0Mac OS X")
    setup.finish()
    assert_installed(board)
    assert not list(board.root.rglob("._*"))


def test_an_unforeseen_failure_reaches_the_cards_log(board):
    (board.root / CARD / "kit.json").write_text("{")
    assert board.installer(CARD, "take-card").returncode == 1
    assert "JSONDecodeError" in board.read("boot/firmware/roomseer.log")


def test_it_is_not_done_until_the_bundle_has_run(board):
    def finish_with(doctor):
        (board.root / "doctor").write_text(doctor)
        return board.installer(HOME, "finish").returncode, board.read("boot/firmware/roomseer.log")

    def finding(check, verdict, detail):
        return {"check": check, "verdict": verdict, "detail": detail, "remedy": ""}

    setup.take_card()
    status, log = finish_with("print('Assertion failed', file=sys.stderr, flush=True); os._exit(134)")
    assert status == 1 and "cannot run the bundle: Assertion failed" in log
    status, log = finish_with(f"print(json.dumps({[finding('bundle', 'failed', 'too new')]}))")
    assert status == 1 and "bundle: too new" in log
    assert "Done" not in log and "disable roomseer-setup" not in board.read("calls")
    no_camera = [finding("camera", "failed", "no cable"), finding("bundle", "ok", "it runs")]
    status, log = finish_with(f"print(json.dumps({no_camera})); sys.exit(1)")
    assert status == 0 and "camera: no cable" in log and "Done" in log


def test_a_card_gets_a_console_a_wifi_timer_and_the_memory_controller(board):
    assert "cgroup_enable=memory" in board.read("boot/firmware/cmdline.txt")  # from its very first boot
    (board.root / "etc/rpi-issue").touch()
    setup.finish()
    assert board.read("boot/firmware/cmdline.txt").split().count("cgroup_enable=memory") == 1
    calls = board.read("calls")
    assert "enable --now --no-block getty@tty1" in calls
    assert calls.index("start --no-block roomseer-wifi.timer") < calls.index("apt-get")


def test_a_stale_clock_is_advanced_before_apt_runs(board, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1.7e9)
    setup.finish()
    calls = board.read("calls")
    assert calls.index("date --set=@") < calls.index("Acquire::Check-Date=false")


@pytest.mark.parametrize("has_gpu", [False, True])
def test_a_gpu_runtime_of_the_system_is_not_shadowed(board, monkeypatch, has_gpu):
    if has_gpu:
        (board.root / "system/onnxruntime_gpu-1.dist-info").mkdir(parents=True)
        monkeypatch.syspath_prepend(board.root / "system")
    release = releases.unpack(board.root / CARD, "one")
    assert any(release.glob("lib/*/site-packages/onnxruntime/cpu.txt")) != has_gpu


@pytest.mark.parametrize(("ssid", "password"), [(SSID, PASSWORD), ("1;2;", "\\s\\\\[wifi]=#")])
def test_network_managers_parser_reads_the_profile_intact(ssid, password):
    script = """if True:
        import gi, json, sys
        gi.require_version("NM", "1.0")
        from gi.repository import GLib, NM
        file = GLib.KeyFile()
        file.load_from_bytes(GLib.Bytes(sys.stdin.buffer.read()), 0)
        profile = NM.keyfile_read(file, "/", 0)
        assert profile.verify() and profile.verify_secrets()
        ssid = profile.get_setting_wireless().get_ssid().get_data().decode()
        print(json.dumps([ssid, profile.get_setting_wireless_security().get_psk()]))
    """
    keyfile = NetworkSettings(ssid, password).keyfile()
    result = subprocess.run(["/usr/bin/python3", "-c", script], input=keyfile, capture_output=True)
    is_absent = b"No module named 'gi'" in result.stderr or b"Namespace NM not" in result.stderr
    need(not is_absent, "python3-gi and gir1.2-nm-1.0 are not installed")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == [ssid, password]


def ask(board, **values):
    (board.root / "var/lib/roomseer/network.json").write_text(json.dumps({"version": 1, "id": "a1"} | values))
    network.serve()
    return board.read("run/roomseer-network/applied").splitlines()


def test_a_network_change_replaces_the_profile_and_a_reboot_changes_nothing(board):
    network.apply(NetworkSettings(SSID, PASSWORD, "DE", "ntp.example"))
    assert ask(board, wifi_ssid="new", wifi_password="new password", wifi_country="FR") == ["a1"]
    assert [file.read_bytes() for file in (board.root / PROFILE).parent.iterdir()] == [
        NetworkSettings("new", "new password").keyfile()
    ]
    assert "regdom=FR" in board.read("etc/modprobe.d/roomseer-wifi.conf")
    assert not (board.root / "etc/systemd/timesyncd.conf.d/roomseer.conf").exists()
    network.serve()
    assert board.read("calls").count("connection up") == 2


@pytest.mark.parametrize(
    "values",
    [
        {"wifi_ssid": "a", "wifi_password": "two lines\n[connection]"},
        {"wifi_ssid": "a", "wifi_password": "short"},
        {"wifi_ssid": "é" * 17},
        {"wifi_ssid": ["a"]},
        {"wifi_ssid": "\ud800"},
        {"wifi_country": "DE\n"},
        {"time_server": "-a b"},
        {"version": 2},
    ],
)
def test_the_helper_refuses_bad_values_without_quoting_them(tmp_path, monkeypatch, values):
    board = Board(tmp_path)
    board.stand_in_for_this_machine(monkeypatch)
    identity, error = ask(board, **values)
    assert identity == "a1" and "short" not in error
    assert not board.read("calls") and not (board.root / PROFILE).exists()


@pytest.mark.parametrize("kind", ["link", "pipe", "folder", "huge", "nested"])
def test_the_helper_reads_only_a_small_plain_file(tmp_path, monkeypatch, kind):
    board, request = Board(tmp_path), tmp_path / "var/lib/roomseer/network.json"
    board.stand_in_for_this_machine(monkeypatch)
    valid = json.dumps({"version": 1, "id": "a1", "wifi_ssid": "a"})
    (tmp_path / "elsewhere").write_text(valid)
    {
        "link": lambda: request.symlink_to(tmp_path / "elsewhere"),
        "pipe": lambda: os.mkfifo(request),
        "folder": request.mkdir,
        "huge": lambda: request.write_text(valid + " " * network.MAX_REQUEST_BYTES),
        "nested": lambda: request.write_text("[" * 4000),
    }[kind]()
    network.serve()
    assert board.read("run/roomseer-network/applied").startswith("\n") and not board.read("calls")
