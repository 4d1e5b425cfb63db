"""Does a flashed card become a working device in a clean Debian root, under the real systemd?

python -m benchmarks.first_boot CLIP [--release NAME] [--arch NAME] [--roots DIR]

The image is a stand-in with a real partition table and a FAT of 512 MiB. Its boot partition is copied to
/boot/firmware of a root from debootstrap, which then boots in a container: without a network, with a power
cut, and at last with a network. Bookworm starts the installer by firstrun.sh, and Trixie by cloud-init. Then
the installed command processes a clip, and upgrades are tried over SSH. There is no Pi firmware or initramfs,
no camera and no radio. It needs root, debootstrap, qemu-user-static, mtools, fdisk and Mosquitto.
"""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from unittest import mock

from benchmarks.common import command_line, free_port, report
from roomseer_deploy.flash import pi_os, wheels
from roomseer_deploy.flash.ssh import ADDRESS_FILE, SshConnection
from roomseer_deploy.flash.upgrade import upgrade
from support.in_process import roomseer
from support.pi_images import boot_files, copy_boot_partition, make_image
from support.sites import make_site, running_broker
from support.waiting import wait_until

CONTAINER = Path(__file__).with_name("container.sh")
CONTAINER_ROOT_ID = 100000
PACKAGES = "ca-certificates dbus network-manager openssh-server python3 sudo systemd-sysv tzdata"
ROOM = "room-101"
WIFI = {"wifi_ssid": 'Café "O\'Neil" $HOME\\;', "wifi_password": " pä$s 'w\"ord\\n #1 ", "wifi_country": "DE"}
PATIENCE_S = 900


def clean_root(cache, release, arch):
    root = cache / f"{release}-{arch}"
    if not root.exists():
        partial = root.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        subprocess.run(
            ["debootstrap", "--foreign", "--variant=minbase", f"--arch={arch}", release, partial], check=True
        )
        if (partial / "proc").is_symlink():  # as debootstrap leaves it under Docker
            (partial / "proc").unlink()
            (partial / "proc").mkdir()
        give_to_container(partial)
        packages = PACKAGES + (" cloud-init netplan.io" if release == "trixie" else "")
        script = (
            "container=lxc /debootstrap/debootstrap --second-stage && apt-get update && "
            f"DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends {packages}"
        )
        subprocess.run([CONTAINER, partial, "online", "sh", "-c", script], check=True)
        partial.rename(root)
    return root


def give_to_container(path):
    subprocess.run(["chown", "-hR", f"{CONTAINER_ROOT_ID}:{CONTAINER_ROOT_ID}", path], check=True)


class Board:
    """A container that boots a flashed card under the real systemd."""

    def __init__(self, clean, root, image, ssh_port):
        subprocess.run(["cp", "-a", clean, root], check=True)
        self.root, self.boot = root, copy_boot_partition(image, root / "boot/firmware")
        give_to_container(self.boot)
        # What the initramfs of Raspberry Pi OS does, and its settings for cloud-init.
        cmdline = self.boot / "cmdline.txt"
        cmdline.write_text(cmdline.read_text().replace("/boot/", "/boot/firmware/"))
        for script in self.boot.glob("*.sh"):
            script.chmod(0o755)  # as on FAT
        if (root / "etc/cloud").exists():
            seed = "datasource_list: [NoCloud, None]\ndatasource: {NoCloud: {seedfrom: 'file:///boot/firmware/'}}\n"
            (root / "etc/cloud/cloud.cfg.d/99_pi.cfg").write_text(seed)
        (root / "etc/hosts").write_text("127.0.0.1\tlocalhost\n127.0.1.1\traspberrypi\n")
        (root / "etc/ssh/sshd_config.d/loopback.conf").write_text(f"ListenAddress 127.0.0.1:{ssh_port}\n")
        self._resolver = Path("/etc/resolv.conf").read_text()

    @contextmanager
    def powered(self, network):
        """It ends as a power cut does, except that what was written is not lost."""
        arguments = [
            word
            for word in (self.boot / "cmdline.txt").read_text().split()
            if word.startswith(("systemd.", "ds="))
        ]
        masked = ["systemd-binfmt", "systemd-timesyncd", "systemd-networkd", "apt-daily", "apt-daily-upgrade"]
        if network == "online":  # the network is this machine's own
            masked += ["NetworkManager", "NetworkManager-wait-online", "systemd-networkd-wait-online"]
            (self.root / "etc/resolv.conf").write_text(self._resolver)
        arguments += [f"systemd.mask={name}.service" for name in masked]
        command = [CONTAINER, self.root, network, "/lib/systemd/systemd", *arguments]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.kill(self._init(), signal.SIGKILL)

    def run(self, *command, given=None):
        inside = ["nsenter", "--all", f"--target={self._init()}", "env", "-i", "LC_ALL=C.UTF-8"]
        inside.append("PATH=/usr/local/bin:/usr/sbin:/usr/bin")
        return subprocess.run(
            [*inside, *command], input=given, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    def service(self, name):
        return self.run("systemctl", "show", "--value", f"--property={name}", "roomseer").strip()

    def wait_for_log(self, text):
        log = self.boot / "roomseer.log"
        wait_until(lambda: log.exists() and text in log.read_text(), PATIENCE_S)

    def wait_for_service(self):
        wait_until(lambda: (self.root_inside / "run/roomseer").exists(), PATIENCE_S)
        while self.service("ActiveState") != "active" or not self.service("StatusText"):
            time.sleep(2)

    @property
    def root_inside(self):
        return Path(f"/proc/{self._init()}/root")

    @property
    def release(self):
        return (self.root / "opt/roomseer/current").resolve().name

    def wifi(self):
        """As NetworkManager has read it."""
        fields = "802-11-wireless.ssid,802-11-wireless-security.psk"
        shown = self.run(
            "nmcli",
            "--show-secrets",
            "--escape",
            "no",
            "--get-values",
            fields,
            "connection",
            "show",
            "roomseer",
        )
        return shown.splitlines()

    def _init(self):
        deadline_s = time.monotonic() + 60
        while time.monotonic() < deadline_s:
            for status in Path("/proc").glob("[0-9]*/status"):
                with suppress(OSError):
                    if f"NSpid:\t{status.parent.name}\t1\n" in status.read_text() and self.root.samefile(
                        status.with_name("root")
                    ):
                        return int(status.parent.name)
            time.sleep(0.1)
        raise TimeoutError("the container is not running")


@contextmanager
def timed(name):
    start_s = time.monotonic()
    yield
    report(name, f"passed in {time.monotonic() - start_s:.0f} s")


def flash(site, folder, release, arch):
    stock = make_image(folder / "stock.img", boot_files(release), boot_mib=512)
    machine = {"arm64": "aarch64", "amd64": "x86_64"}[arch]
    releases = {
        gcc: (name, replace(target, machine=machine))
        for gcc, (name, target) in pi_os._RELEASES_BY_GCC.items()
    }
    with mock.patch.dict(pi_os._RELEASES_BY_GCC, releases):
        roomseer("flash", ROOM, "--image", stock, "--out", folder / "room.img", "--site", site.folder)
    return folder / "room.img"


def boot_without_network(board, has_wifi):
    if (board.boot / "firstrun.sh").exists():
        with timed("firstrun.sh takes the kit and reboots"), board.powered("offline") as process:
            process.wait(PATIENCE_S)
            assert "systemd." not in (board.boot / "cmdline.txt").read_text()
    with timed("the secrets leave the card; the power is cut while unpacking"), board.powered("offline"):
        wait_until(lambda: any(board.root.glob("opt/roomseer/releases/*/lib/*/site-packages/*")), PATIENCE_S)
    assert not (board.boot / "roomseer").exists() and not (board.root / "opt/roomseer/current").exists()
    with board.powered("offline"):
        with timed("it resumes, starts the service, and logs that apt has no network"):
            board.wait_for_log("apt-get failed")
            board.wait_for_service()
            assert board.run("hostname").strip() == ROOM
            assert board.run("date", "+%Z").strip() in ("CET", "CEST")
        if (board.boot / "user-data").exists():
            with timed("cloud-init accepts its files"):
                for name, kind in (("user-data", "cloud-config"), ("network-config", "network-config")):
                    check = ["schema", f"--config-file=/boot/firmware/{name}", f"--schema-type={kind}"]
                    assert "Valid schema" in board.run("cloud-init", *check)
        if has_wifi:
            check_wifi(board)


def check_wifi(board):
    with timed("NetworkManager reads the Wi-Fi name and password intact"):
        assert (read := board.wifi()) == [WIFI["wifi_ssid"], WIFI["wifi_password"]], read
    with timed("the service's user changes the Wi-Fi through the root helper"):
        request = {"version": 1, "id": "ab12", "wifi_ssid": "1;2;", "wifi_password": "\\s\\\\ été=[x]"}
        script = "cd /var/lib/roomseer && cat > new && mv new network.json"
        board.run("runuser", "-u", "roomseer", "--", "sh", "-c", script, given=json.dumps(request))
        answer = board.root_inside / "run/roomseer-network/applied"
        wait_until(answer.exists, PATIENCE_S)
        assert answer.read_text() == "ab12\n", answer.read_text()
        assert (read := board.wifi()) == [request["wifi_ssid"], request["wifi_password"]], read
        assert board.run("nmcli", "--get-values", "TYPE", "connection").count("wireless") == 1
    with timed("the Wi-Fi timer's command understands nmcli"):
        script = "from roomseer_deploy.installer import wifi; print(*wifi._automatic_profiles())"
        found = board.run("env", "PYTHONPATH=/opt/roomseer/current/installer.pyz", "python3", "-c", script)
        assert found == board.run(
            "nmcli", "--get-values", "connection.uuid", "connection", "show", "roomseer"
        )


def check_safeguards(board):
    with timed("the last step ran the bundle"):
        assert "passes its self-tests" in (board.boot / "roomseer.log").read_text()
    with timed("the Wi-Fi timer is set, and its command runs"):
        assert board.run("systemctl", "is-active", "roomseer-wifi.timer").strip() == "active"
        board.run("systemctl", "start", "roomseer-wifi.service")
        assert "ConditionResult=yes" in board.run("systemctl", "show", "roomseer-wifi.service")
    with timed("the service starts by making sure that it cannot swap"):
        board.run("systemctl", "restart", "roomseer")
        assert "code=exited ; status=0" in (shown := board.service("ExecStartPre")), shown
        board.wait_for_service()


def process_clip(board, clip):
    shutil.copyfile(clip, board.root / "srv" / clip.name)
    settings = ["--config", "/etc/roomseer/device.toml", "--state-dir", "/tmp/state", "--jsonl"]
    lines = board.run("runuser", "-u", "roomseer", "--", "roomseer", "run", f"/srv/{clip.name}", *settings)
    messages = [json.loads(line) for line in lines.splitlines()]
    states = [message["payload"] for message in messages if message["topic"].endswith("/state")]
    heard, faces = {state["sound"] for state in states} - {None}, max(state["faces"] or 0 for state in states)
    report("in the clip", f"{len(messages)} messages, up to {faces} faces, sounds {sorted(heard)}")


def upgrade_with(site, addition, trial_s):
    """To this software with `addition` at the end of its runtime."""
    package_files = wheels.package_files

    def changed(package):
        files = package_files(package)
        return {
            name: files[name] + (addition if name == "roomseer_edge/device/runtime.py" else b"")
            for name in files
        }

    with mock.patch.object(wheels, "package_files", changed):
        (outcome,) = upgrade(site, [ROOM], trial_s)
    return outcome


def try_upgrades(site, board):
    first = board.release
    with timed("a release that dies after it has started is undone"):
        dies = b"import os, time\n"
        dies += b"run = lambda *_: (Notifier().ready(), time.sleep(5), os._exit(1))\n"
        outcome = upgrade_with(site, dies, 60)
        assert "stopped during its trial" in outcome.detail and board.release == first, outcome
        board.wait_for_service()
    with timed("a good release stays"):
        # Until the old release has missed the camera, that would count against the new one.
        wait_until(lambda: "The camera has failed" in board.service("StatusText"), PATIENCE_S)
        outcome = upgrade_with(site, b"# newer\n", 20)
        assert outcome.state == "upgraded" and board.release == outcome.detail != first, outcome


def cut_power_during_trial(site, board):
    before = board.release
    with ThreadPoolExecutor() as pool, board.powered("online"):
        board.wait_for_service()
        pool.submit(upgrade_with, site, b"# newest\n", PATIENCE_S)
        wait_until(lambda: board.release != before, PATIENCE_S)
    with board.powered("online"):
        board.wait_for_service()
        assert board.release == before == SshConnection.to_device(site, ROOM).machine().release


def main():
    parser = command_line(__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--release", choices=["bookworm", "trixie"], default="bookworm")
    parser.add_argument("--arch", choices=["arm64", "amd64"], default="arm64")
    parser.add_argument("--roots", type=Path, default=Path("/var/tmp"), help="where clean roots are kept")
    arguments = parser.parse_args()
    clean = clean_root(arguments.roots, arguments.release, arguments.arch)
    with tempfile.TemporaryDirectory(dir=arguments.roots) as name:
        folder, ssh_port = Path(name), free_port()
        folder.chmod(0o755)
        has_wifi = arguments.arch == "amd64"  # NetworkManager does not run under qemu-user
        site = make_site(folder / "site", [ROOM], **(WIFI if has_wifi else {}))
        site.device_config_path(ROOM).with_name(ADDRESS_FILE).write_text(f"127.0.0.1:{ssh_port}\n")
        with timed("flashing"):
            image = flash(site, folder, arguments.release, arguments.arch)
        board = Board(clean, folder / "root", image, ssh_port)
        report("kit", f"{sum(path.stat().st_size for path in board.boot.rglob('*')) >> 20} MiB")
        try:
            boot_without_network(board, has_wifi)
            with running_broker(site) as broker:
                with board.powered("online"):
                    with timed("with a network it finishes, and reaches the broker"):
                        board.wait_for_log("Done")
                        wait_until(lambda: f"u'{ROOM}'" in broker.log.read_text(), PATIENCE_S)
                    check_safeguards(board)
                    with timed("the installed command processes the clip"):
                        process_clip(board, arguments.clip)
                    try_upgrades(site, board)
                with timed("a power cut during the trial is undone at the next boot"):
                    cut_power_during_trial(site, board)
        except BaseException:
            subprocess.run(["journalctl", f"--root={board.root}", "--merge", "--lines=80", "--no-pager"])
            raise
        finally:
            print(*(path.read_text() for path in board.boot.glob("roomseer.log")))


if __name__ == "__main__":
    main()
