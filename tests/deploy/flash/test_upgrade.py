"""`flash --ssh` and `upgrade`, through a real sshd into folders that stand in for devices."""

import json
from contextlib import ExitStack

import pytest

from roomseer_deploy.flash import running
from roomseer_deploy.flash.software import Software
from roomseer_deploy.flash.ssh import ADDRESS_FILE, RemoteError
from roomseer_deploy.flash.upgrade import upgrade
from roomseer_deploy.installer import releases, trial
from roomseer_deploy.installer.system import StepError
from roomseer_edge.config.device import Config
from support.boards import HERE, Board, use_own_ssh_settings, use_stand_in_software
from support.in_process import roomseer
from support.sites import make_site
from support.waiting import free_port, wait_until

TRIAL_S = 0.02


@pytest.fixture
def site(tmp_path, monkeypatch):
    use_stand_in_software(monkeypatch, tmp_path)
    wifi = {"wifi_ssid": "office", "wifi_password": "a secret word", "wifi_country": "DE"}
    return make_site(tmp_path / "the 100% site", ["a", "b", "c"], **wifi)


@pytest.fixture
def install(site, tmp_path, monkeypatch):
    key = use_own_ssh_settings(monkeypatch, tmp_path)
    (tmp_path / "bundle").write_text("models")
    with ExitStack() as servers:

        def install(name, *marks):
            board = Board(tmp_path / name)
            for mark in marks:
                (board.root / mark).touch()
            board.address = f"somebody@127.0.0.1:{servers.enter_context(board.sshd(key))}"
            running.install(site, name, tmp_path / "bundle", board.address)
            return board

        yield install


def states(site, *names):
    return {outcome.device: outcome.state for outcome in upgrade(site, names, TRIAL_S)}


def test_a_jetson_is_installed_without_touching_its_connection(site, install, tmp_path):
    board = install("a", "etc/nv_tegra_release")
    assert Config.read(board.root / "etc/roomseer/device.toml").source == "jetson"
    assert site.device_config("a").source == "jetson"
    assert board.read("home/roomseer-admin/.ssh/authorized_keys").strip() == site.ssh_public_key
    assert "psk=a\\ssecret" in board.read("etc/NetworkManager/system-connections/roomseer.nmconnection")
    calls = board.read("calls")
    assert "gstreamer1.0-tools gstreamer1.0-plugins-base nvidia-l4t-gstreamer" in calls
    assert "picamera2" not in calls and "getty" not in calls
    assert not [word for word in ("connection up", "iw ", "hostname", "ssh.service") if word in calls]

    with pytest.raises(RemoteError):  # a mistyped address must not take another room's device
        running.install(site, "b", tmp_path / "bundle", board.address)
    assert Config.read(board.root / "etc/roomseer/device.toml").device == "a"


def test_a_machine_without_apt_keeps_trying_and_can_be_reached(site, install, tmp_path):
    with pytest.raises(RemoteError, match="tried again"):
        install("a", "fail-apt-get")
    assert "start --no-block roomseer-setup" in (tmp_path / "a/calls").read_text()
    assert states(site, "a") == {"a": "up to date"}


def test_an_upgrade_stops_at_a_failed_canary_and_keeps_what_a_device_holds(
    site, install, tmp_path, monkeypatch
):
    a, b = install("a"), install("b")
    site.device_config_path("c").with_name(ADDRESS_FILE).write_text(f"127.0.0.1:{free_port()}")
    (a.root / "var/lib/roomseer/outbox").write_text("an alert")
    old, settings = a.release, a.read("etc/roomseer/device.toml")

    use_stand_in_software(monkeypatch, tmp_path, "fails")
    assert states(site, "c", "a", "b") == {"c": "unreachable", "a": "failed", "b": "not tried"}
    assert a.release == b.release == old

    use_stand_in_software(monkeypatch, tmp_path, "All is well.\n")
    assert states(site, "a", "b") == {"a": "upgraded", "b": "upgraded"}
    assert a.release == b.release != old and len(list(a.root.glob("opt/roomseer/releases/*"))) == 1
    assert (a.read("var/lib/roomseer/outbox"), a.read("etc/roomseer/device.toml")) == ("an alert", settings)

    # Another machine that answers at b's address is not b.
    site.device_config_path("b").with_name(ADDRESS_FILE).write_text(a.address.partition("@")[2])
    lines = roomseer("upgrade", "--site", site.folder, status=1).splitlines()
    assert lines[0] == "b  unreachable  Host key verification failed."  # and is not lost among the offline
    assert lines[1].startswith("a  up to date") and lines[2].startswith("1 unreachable: c.")


def test_unreachable_rooms_are_summed_up_in_one_line(site):
    for name in site.device_names:
        site.device_config_path(name).with_name(ADDRESS_FILE).write_text(f"127.0.0.1:{free_port()}")
    (line,) = roomseer("upgrade", "--site", site.folder, status=1).splitlines()
    assert line.startswith("3 unreachable: a, b and c. a: ") and "refused" in line


def test_a_device_goes_back_by_itself_when_the_installer_dies(site, install, tmp_path, monkeypatch):
    board = install("a")
    old = board.release
    (board.root / "hook").write_text(
        '[ "$name $*" != "systemctl restart roomseer.service" ] || kill -9 $PPID'
    )
    use_stand_in_software(monkeypatch, tmp_path, "newer")
    assert states(site, "a") == {"a": "failed"}
    wait_until(lambda: not (board.root / "opt/roomseer/fallback").exists())
    assert board.release == old


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("All is well.", "restarts", "stopped during its trial"),
        ("All is well.", "The camera is lost.", "new problem: The camera is lost"),
        ("No microphone.", "No microphone. The broker refuses.", "new problem"),
        ("No microphone.", "There is no microphone.", None),
    ],
)
def test_a_release_stays_only_if_it_fares_no_worse(tmp_path, monkeypatch, before, after, cause):
    def kit(folder, service_state):
        use_stand_in_software(monkeypatch, tmp_path, service_state)
        for name, content in Software.gather(HERE).kit().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder

    board = Board(tmp_path / "pi")
    (board.root / "programs/systemd-run").unlink()
    (board.root / "programs/systemd-run").symlink_to("/bin/true")
    board.stand_in_for_this_machine(monkeypatch)
    releases.make_current(releases.unpack(kit(tmp_path / "old", before), "old"))
    new = kit(tmp_path / "new", after)
    if cause:
        with pytest.raises(StepError, match=cause):
            trial.upgrade(new, TRIAL_S)
    else:
        trial.upgrade(new, TRIAL_S)
    assert board.release == ("old" if cause else json.loads((new / "kit.json").read_text())["release"])
    assert not (board.root / "opt/roomseer/fallback").exists()
