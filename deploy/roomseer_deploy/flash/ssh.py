"""Reach a machine with the user's own `ssh`, and hand it a kit."""

import inspect
import io
import os
import re
import shlex
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from roomseer_deploy.flash.programs import last_line, program
from roomseer_deploy.flash.room_setup import host_name
from roomseer_deploy.flash.software import Files
from roomseer_deploy.flash.wheels import Target
from roomseer_deploy.installer import probe
from roomseer_deploy.installer.access import ADMIN
from roomseer_deploy.installer.kit import INSTALLER
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.host_keys import KNOWN_HOSTS, host_alias
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text

ADDRESS_FILE = "ssh_address"
SSH_FAILED = 255
WRONG_HOST_KEY, KEY_REFUSED = "Host key verification failed", "Permission denied"
"""What `ssh` says of a machine that is there, but cannot be logged in to."""

_PROBE_LIMIT_S = 120
_PYTHON = "/usr/bin/python3 -I"
_PATIENCE = ("ConnectTimeout=15", "ServerAliveInterval=15", "ServerAliveCountMax=4")
_DESTINATION = re.compile(
    r"(?:(?P<user>\w[\w.-]*)@)?(?:(?P<host>\w[\w.-]*)|\[(?P<ipv6>[\w:%.]+)\])(?::(?P<port>\d{1,5}))?",
    re.ASCII,
)


class RemoteError(Exception):
    """A step failed on another machine."""


class UnreachableError(RemoteError):
    """SSH could not reach the machine, or lost it."""


class Machine(BaseModel):
    """A remote machine's system and installed release, as `installer.probe` reports them."""

    python: str = Field(pattern=r"^\d+\.\d+$")
    machine: str = Field(pattern=r"^[\w -]+$")
    glibc: str = Field(pattern=r"^(\d+\.\d+)?$")
    is_root: bool
    is_jetson: bool
    release: str | None
    host_keys: list[Annotated[str, Field(pattern=r"^[\w@.-]+ [\w+/=]+$")]]

    @property
    def target(self) -> Target:
        return Target(self.python, self.machine, self.glibc)


@dataclass(frozen=True)
class SshConnection:
    """The way to one machine over SSH, to probe, install or upgrade it."""

    arguments: tuple[str, ...]
    folder: Path | None = None
    """Where ssh runs, since its options give spaces and % in a path a meaning."""

    @classmethod
    def to_device(cls, site: Site, name: str) -> "SshConnection":
        """Log in with the site's key alone, and only to the machine that was flashed under that name."""
        file = site.device_config_path(name).with_name(ADDRESS_FILE)
        address = read_text(file).strip() if file.exists() else f"{host_name(name)}.local"
        options = _options(
            *("BatchMode=yes", "PreferredAuthentications=publickey", "IdentitiesOnly=yes", "ForwardAgent=no"),
            *("StrictHostKeyChecking=yes", "UpdateHostKeys=no", "CheckHostIP=no", "ControlPath=none"),
            f"IdentityFile={site.ssh_private_key.relative_to(site.folder)}",
            f"UserKnownHostsFile={KNOWN_HOSTS}",
            "GlobalKnownHostsFile=none",
            f"HostKeyAlias={host_alias(name)}",
        )
        return cls((*options, "-l", ADMIN, *_destination(address, file)), site.folder)

    @classmethod
    @contextmanager
    def as_user(cls, destination: str) -> Iterator["SshConnection"]:
        """Log in with the user's own keys or password, which is asked for once."""
        arguments = _destination(destination, "--ssh")
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
            sharing = _options("ControlMaster=auto", f"ControlPath={folder}/ssh", "ControlPersist=600")
            connection = cls((*sharing, *arguments))
            try:
                yield connection
            finally:
                subprocess.run(connection._ssh("-O", "exit"), capture_output=True)

    def machine(self) -> Machine:
        try:
            answer = self._run(f"{_PYTHON} -", inspect.getsource(probe).encode(), _PROBE_LIMIT_S)
            return Machine.model_validate_json(last_line(answer))
        except subprocess.TimeoutExpired:
            raise UnreachableError("It does not answer.") from None
        except ValidationError:
            raise RemoteError("It does not describe itself as a Linux machine would.") from None

    def install(self, kit: Files, machine: Machine) -> bool:
        """On the user's terminal, where sudo may ask for a password.

        Returns whether it is finished. If not, the machine has taken the kit and keeps trying.
        """
        command = _in_sh(_installer_script(self._upload(kit), machine, "sudo", "install"))
        terminal = ["-t"] if sys.stdin.isatty() else []
        status = subprocess.run([*self._ssh(*terminal), command], stdout=sys.stderr).returncode
        if status == SSH_FAILED:
            raise UnreachableError("The connection was lost. Run the command again.")
        if status not in (0, os.EX_TEMPFAIL):
            raise RemoteError("Nothing was installed, for the reason above.")
        return status == 0

    def upgrade(self, kit: Files, machine: Machine, trial_s: float) -> None:
        self._run(_installer_script(self._upload(kit), machine, "sudo -n", f"upgrade --trial-s {trial_s}"))

    def _upload(self, kit: Files) -> str:
        """Copy a kit into a new folder that only this user can open. Returns that folder."""
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for name, content in kit.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        script = (
            "kit=$(mktemp -d /var/tmp/roomseer-kit.XXXXXX) || exit; "
            'tar -xmf - --no-same-owner -C "$kit" || { rm -rf "$kit"; exit 1; }; echo "$kit"'
        )
        return last_line(self._run(script, buffer.getvalue()))

    def _run(self, script: str, given: bytes = b"", limit_s: float | None = None) -> str:
        command = [*self._ssh(), _in_sh(script)]
        result = subprocess.run(command, input=given, capture_output=True, cwd=self.folder, timeout=limit_s)
        if result.returncode:
            kind = UnreachableError if result.returncode == SSH_FAILED else RemoteError
            raise kind(last_line(result.stderr.decode(errors="replace")) or "It gave no reason.")
        return result.stdout.decode(errors="replace")

    def _ssh(self, *options: str) -> list[str]:
        return [program("ssh", "openssh-client"), *options, *_options(*_PATIENCE), *self.arguments]


def _installer_script(folder: str, machine: Machine, sudo: str, arguments: str) -> str:
    kit = shlex.quote(folder)
    installer = f"{'' if machine.is_root else sudo} {_PYTHON} {kit}/{INSTALLER} {arguments}"
    return f"{installer}; status=$?; rm -rf {kit}; exit $status"


def _in_sh(script: str) -> str:
    """A command that runs the script in sh, whatever the login shell is."""
    return f"sh -c {shlex.quote(script)}"


def _destination(text: str, origin: object) -> list[str]:
    if not (parts := _DESTINATION.fullmatch(text)):
        raise InputError(origin, "is no SSH address", "Write [USER@]HOST[:PORT]")
    user = ["-l", parts["user"]] if parts["user"] else []
    port = ["-p", parts["port"]] if parts["port"] else []
    return [*user, *port, parts["host"] or parts["ipv6"]]


def _options(*options: str) -> list[str]:
    return [f"-o{option}" for option in options]
