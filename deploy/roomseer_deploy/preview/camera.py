"""A room's camera as the workstation sees it: through SSH, the relay and the running service."""

import inspect
import math
import os
import shlex
import subprocess
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from roomseer_deploy.flash.programs import last_line, program
from roomseer_deploy.flash.ssh import ADDRESS_FILE, SshConnection
from roomseer_deploy.preview import relay
from roomseer_deploy.preview.packets import MAX_PACKET_BYTES, WHY_NO_PICTURE, unpacked
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.errors import FailureError
from roomseer_edge.device.preview import Preview

PATIENCE_S = 15
"""For each packet. The first has to wait for the login."""

_SSH_FAILED = 255
_SSH_OPTIONS = ("-T", "-oConnectTimeout=10", "-oLogLevel=ERROR")
_MAX_REASON_LENGTH = 200


class RemoteCamera:
    """Fetches one room's previews. Nothing flows unless it is asked for, and it logs in again as needed."""

    def __init__(self, site: Site, name: str) -> None:
        self._name, self._connection = name, SshConnection.to_device(site, name)
        self._session: _Session | None = None
        self._lock = threading.Lock()

    def look(self) -> Preview:
        """The device's next preview, which may hold no new picture."""
        with self._lock:
            if self._session is None or self._session.has_lapsed:
                self.close()
                self._session = _Session(self._connection)
            session = self._session
            try:
                return unpacked(session.next_packet())
            except EOFError:
                reason = self._explained(*session.outcome())
            except TimeoutError:
                reason = "It does not answer. Check its power and its network."
            except (OSError, ValueError):
                reason = "What it sends is no preview. Run `roomseer upgrade`."
            self.close()
            raise FailureError(f"{self._name}: {reason}")

    def checked_look(self) -> Preview:
        """The same, but a camera that can give no picture is an error."""
        seen = self.look()
        if reason := WHY_NO_PICTURE.get(seen.camera):
            raise FailureError(f"{self._name}: {reason}")
        return seen

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close()

    def _explained(self, status: int, words: str) -> str:
        if status != _SSH_FAILED:
            return words or "The connection was lost."
        if "Host key verification failed" in words:
            return (
                "The machine that answers does not have this room's host key. "
                f"Check devices/{self._name}/{ADDRESS_FILE}, and that the room was flashed from this site."
            )
        return (
            f"It cannot be reached ({words.rstrip('.') or 'the connection was lost'}). "
            f"Check that it is on, or write its address in devices/{self._name}/{ADDRESS_FILE}."
        )


class _Session:
    """One run of the relay on a device."""

    def __init__(self, connection: SshConnection) -> None:
        script = shlex.join(["sudo", "-n", "/usr/bin/python3", "-I", "-c", inspect.getsource(relay)])
        command = [program("ssh", "openssh-client"), *_SSH_OPTIONS, *connection.arguments, script]
        pipe = subprocess.PIPE
        self._ssh = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=pipe, cwd=connection.folder)
        assert self._ssh.stdin and self._ssh.stdout and self._ssh.stderr
        self._requests, self._errors = self._ssh.stdin, self._ssh.stderr
        self._packets = Connection(os.dup(self._ssh.stdout.fileno()), writable=False)
        self._answered_s = math.inf
        self._is_late = False

    @property
    def has_lapsed(self) -> bool:
        """The relay has ended for want of a request, or is about to."""
        return time.monotonic() - self._answered_s > relay.LEASE_S - 1

    def next_packet(self) -> bytes:
        watchdog = threading.Timer(PATIENCE_S, self._give_up)
        watchdog.daemon = True
        watchdog.start()
        try:
            if self._answered_s < math.inf:  # the first comes unasked
                with suppress(BrokenPipeError):
                    self._requests.write(b"\n")
            packet = self._packets.recv_bytes(MAX_PACKET_BYTES)
        except (EOFError, OSError):
            if self._is_late:
                raise TimeoutError from None
            raise
        finally:
            watchdog.cancel()
        self._answered_s = time.monotonic()
        return packet

    def outcome(self) -> tuple[int, str]:
        """The exit status and the last words, once the packets have ended."""
        with suppress(subprocess.TimeoutExpired):
            self._ssh.wait(1)
        os.set_blocking(self._errors.fileno(), False)
        words = (self._errors.read() or b"").decode(errors="replace")
        return self._ssh.returncode or 0, last_line(words)[:_MAX_REASON_LENGTH]

    def close(self) -> None:
        with self._ssh:
            self._ssh.kill()

    def _give_up(self) -> None:
        self._is_late = True
        self._ssh.kill()
