"""A folder that stands in for a device's /, with stand-ins for its programs, and a real sshd on loopback."""

import getpass
import os
import platform
import re
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

from roomseer_deploy.flash import wheels
from roomseer_deploy.installer.access import ADMIN
from support.needs import need
from support.waiting import free_port, wait_for_server

HERE = wheels.Target("{}.{}".format(*sys.version_info), platform.machine(), platform.libc_ver()[1])
SSHD = shutil.which("sshd", path=os.environ["PATH"] + ":/usr/sbin")

_REAL_PROGRAMS = ("sh", "cat", "tar", "mktemp", "rm", "touch", "sleep", "gzip", "env")
_RECORDED = (
    "apt-get chown date dpkg dpkg-query hostname iw nmcli runuser sudo sync systemctl systemd-run "
    "systemd-sysusers"
)
# A file named fail-PROGRAM makes that program fail. The service's state is what the current release declares.
_STAND_IN = """#!/bin/sh
name=${0##*/}
echo "$name $*" >>"$ROOMSEER_ROOT/calls"
[ ! -e "$ROOMSEER_ROOT/fail-$name" ] || { echo "$name is out of order" >&2; exit 1; }
[ ! -e "$ROOMSEER_ROOT/hook" ] || . "$ROOMSEER_ROOT/hook"
state() { cat "$ROOMSEER_ROOT"/opt/roomseer/current/lib/*/site-packages/service_state; }
case "$name $*" in
sudo\\ *) [ "$1" != -n ] || shift; exec "$@" ;;
runuser\\ *) shift 2; exec "$@" ;;
systemd-run\\ *) shift 2; "$@" >/dev/null 2>&1 & ;;
"systemctl restart roomseer.service") [ "$(state)" != fails ] || { echo "it does not start" >&2; exit 1; } ;;
"systemctl show "*)
    echo ActiveState=active
    if [ "$(state)" = restarts ]; then echo InvocationID=$$; else echo InvocationID=1; fi
    echo "StatusText=$(state)" ;;
esac
"""
# A file named doctor replaces what that command does.
_STAND_IN_COMMAND = """
import json, os, pathlib, sys
def main():
    if "doctor" not in sys.argv:
        print("a stand-in")
    elif (script := pathlib.Path(os.environ["ROOMSEER_ROOT"], "doctor")).exists():
        exec(script.read_text())
    else:
        print(json.dumps([{"check": "bundle", "verdict": "ok", "detail": "it runs", "remedy": ""}]))
"""
# With a `Service`, systemctl leaves it a request in a file, and reads its state from another.
_SERVICE_HOOK = """
case "$name $*" in
"systemctl restart --no-block roomseer.service") touch "$ROOMSEER_ROOT/restart"; exit ;;
"systemctl restart roomseer.service")
    touch "$ROOMSEER_ROOT/restart"
    while [ -e "$ROOMSEER_ROOT/restart" ]; do sleep 0.05; done
    [ ! -e "$ROOMSEER_ROOT/kill-installer" ] || { rm "$ROOMSEER_ROOT/kill-installer"; kill -9 $PPID; }
    case "$(cat "$ROOMSEER_ROOT/service")" in ActiveState=active*) exit ;; *) exit 1 ;; esac ;;
"systemctl show "*) exec cat "$ROOMSEER_ROOT/service" ;;
esac
"""


def use_stand_in_software(monkeypatch, folder, service_state="All is well."):
    """Tiny wheels, for this Python. The installer and the units stay the real ones."""
    files = {
        "roomseer_cli/main.py": _STAND_IN_COMMAND.encode(),
        "service_state": service_state.encode(),
    }
    monkeypatch.setattr(
        wheels, "project_wheel", lambda: ("roomseer-0-py3-none-any.whl", wheels.zipped(files))
    )
    dependency = folder / "onnxruntime-1-py3-none-any.whl"
    dependency.write_bytes(wheels.zipped({"onnxruntime-1.data/platlib/onnxruntime/cpu.txt": b""}))
    monkeypatch.setattr(wheels, "dependency_wheels", lambda target: [dependency])
    monkeypatch.setattr("roomseer_deploy.flash.ssh._PYTHON", f"{sys.executable} -I -S")


class Board:
    def __init__(self, root):
        self.root, self.boot, programs = root, root / "boot/firmware", root / "programs"
        for folder in ("programs", "run", "etc/ssh", "usr/share/zoneinfo/Europe", "var/lib/roomseer"):
            (root / folder).mkdir(parents=True)
        (root / "etc/hosts").write_text("127.0.0.1\tlocalhost\n127.0.1.1\traspberrypi\n")
        (root / "usr/share/zoneinfo/Europe/Berlin").touch()
        (root / "calls").touch()
        (programs / "stand-in").write_text(_STAND_IN)
        (programs / "stand-in").chmod(0o755)
        for name in _RECORDED.split():
            (programs / name).symlink_to("stand-in")
        for name in _REAL_PROGRAMS:  # no other program of this machine can be reached
            (programs / name).symlink_to(shutil.which(name))
        self.environment = {"PATH": str(programs), "ROOMSEER_ROOT": str(root)}

    def stand_in_for_this_machine(self, monkeypatch):
        """For an installer that is called in the test's own process."""
        monkeypatch.delenv("PYTHONPATH", raising=False)  # it would shadow the release's own packages
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)

    def installer(self, where, command):
        arguments = [sys.executable, "-I", "-S", self.root / where / "installer.pyz", command]
        return subprocess.run(arguments, env=self.environment, capture_output=True, text=True)

    def read(self, name):
        return (self.root / name).read_text()

    @property
    def release(self):
        return (self.root / "opt/roomseer/current").resolve().name

    @contextmanager
    def sshd(self, user_key):
        """Yields its port. It admits `user_key`, and whatever key the installer admits."""
        need(SSHD and shutil.which("ssh"), "OpenSSH's server and client are not installed")
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # as its unit would
        port, host_key = free_port(), make_key(self.root / "etc/ssh/ssh_host_ed25519_key")
        settings = [
            f"ListenAddress 127.0.0.1:{port}",
            f"HostKey {host_key}",
            f"AuthorizedKeysFile {user_key}.pub {self.root}/home/{ADMIN}/.ssh/authorized_keys",
            "SetEnv "
            + " ".join(f"{name}={value}" for name, value in {**self.environment, "HOME": self.root}.items()),
            *("AuthenticationMethods publickey", "StrictModes no", "PidFile none", "PermitUserRC no"),
            "KexAlgorithms curve25519-sha256",
        ]
        (self.root / "sshd_config").write_text("\n".join([*settings, ""]))
        with (self.root / "sshd.log").open("w") as log:
            server = subprocess.Popen([SSHD, "-D", "-e", "-f", self.root / "sshd_config"], stderr=log)
        try:
            wait_for_server(server, port, self.root / "sshd.log")
            yield port
        finally:
            server.terminate()
            server.wait()


class Service:
    """Stands in for systemd: it runs the installed unit's real command, and listens to its notifications.

    A file named kill-installer makes the installer die at its next restart of the service.
    """

    def __init__(self, board, environment):
        self._root, self._environment = board.root, board.environment | environment
        self._process, self._stop = None, threading.Event()
        self.started = []
        """The release of each start that became ready."""

    @classmethod
    @contextmanager
    def running(cls, board, **environment):
        (board.root / "hook").write_text(_SERVICE_HOOK)
        with (
            tempfile.TemporaryDirectory(dir="/tmp") as folder,  # a socket's path must be short
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices,
        ):
            notices.bind(f"{folder}/notify")
            service = cls(board, environment | {"NOTIFY_SOCKET": notices.getsockname()})
            thread = threading.Thread(target=service._supervise, args=[notices])
            thread.start()
            try:
                yield service
            finally:
                service._stop.set()
                thread.join()

    def _supervise(self, notices):
        request, state, status = self._root / "restart", "inactive", ""
        while not self._stop.is_set():
            if request.exists() and state != "activating":
                release, state, status = self._restart(), "activating", ""
            has_news = select.select([notices], [], [], 0.02)[0]
            notice = notices.recv(4096).decode() if has_news else ""
            was_activating = state == "activating"
            if notice == "READY=1" and was_activating:
                state = "active"
                self.started.append(release)
            elif notice.startswith("STATUS="):
                status = notice.removeprefix("STATUS=")
            elif self._process and self._process.poll() is not None:
                state = "failed"
            shown = f"ActiveState={state}\nInvocationID={len(self.started)}\nStatusText={status}\n"
            (self._root / "service.new").write_text(shown)
            (self._root / "service.new").replace(self._root / "service")
            if was_activating and state != "activating":
                request.unlink()
        self._end()
        request.unlink(missing_ok=True)

    def _restart(self):
        self._end()
        unit = (self._root / "etc/systemd/system/roomseer.service").read_text()
        words = re.search("^ExecStart=(.*)", unit, re.MULTILINE)[1].split()
        command = [self._root / word[1:] if word[0] == "/" else word for word in words]
        with (self._root / "journal").open("a") as journal:
            self._process = subprocess.Popen(command, env=self._environment, stderr=journal, cwd="/")
        return command[0].resolve().parents[1].name

    def _end(self):
        if self._process:
            self._process.terminate()
            self._process.wait()


def make_key(path):
    if not path.exists():
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path


def use_own_ssh_settings(monkeypatch, folder):
    """Returns the user's key. Every login becomes that of the user who runs the tests."""
    need(shutil.which("ssh"), "OpenSSH's client is not installed")
    key = make_key(folder / "user_key")
    settings = f"IdentityFile {key}\nUserKnownHostsFile {folder}/known\nStrictHostKeyChecking accept-new\n"
    (folder / "ssh_config").write_text(f"IdentityAgent none\nLogLevel ERROR\n{settings}")
    (folder / "bin").mkdir()
    (folder / "bin/ssh").write_text(
        f'#!/bin/sh\ncase "$*" in *"-l {ADMIN}"*) config=none ;; *) config={folder}/ssh_config ;; esac\n'
        f'exec {shutil.which("ssh")} -F "$config" -l {getpass.getuser()} "$@"\n'
    )
    (folder / "bin/ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}/bin:{os.environ['PATH']}")
    return key
