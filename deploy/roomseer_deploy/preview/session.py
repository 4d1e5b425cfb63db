"""One run of the relay on a device, over SSH."""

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
from roomseer_deploy.flash.ssh import SSH_FAILED, RemoteError, SshConnection, UnreachableError
from roomseer_deploy.preview import relay
from roomseer_edge.config.device import INSTALLED_STATE_DIR
from roomseer_edge.device.taps import PREVIEW_PIPE

MAX_PACKET_BYTES = 1_000_000
LEASE_S = 5
"""The relay ends unless it is asked again within this time, so a workstation may simply vanish."""
PATIENCE_S = 15.0
"""For each packet. The first has to wait for the login."""

_SSH_OPTIONS = ("-T", "-oConnectTimeout=10", "-oLogLevel=ERROR")
_MAX_REASON_LENGTH = 200


class RelaySession:
    """An `ssh` that runs the relay, and is asked for one packet at a time."""

    def __init__(self, connection: SshConnection) -> None:
        arguments = inspect.getsource(relay), str(INSTALLED_STATE_DIR / PREVIEW_PIPE), str(LEASE_S)
        script = shlex.join(["sudo", "-n", "/usr/bin/python3", "-I", "-c", *arguments])
        command = [program("ssh", "openssh-client"), *_SSH_OPTIONS, *connection.arguments, script]
        pipe = subprocess.PIPE
        self._ssh = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=pipe, cwd=connection.folder)
        assert self._ssh.stdin and self._ssh.stdout and self._ssh.stderr
        self._requests, self._errors = self._ssh.stdin, self._ssh.stderr
        self._packets = Connection(os.dup(self._ssh.stdout.fileno()), writable=False)
        self._answered_s = math.inf
        self._is_cut_off = False

    @property
    def has_lapsed(self) -> bool:
        """The relay has ended for want of a request, or is about to."""
        return time.monotonic() - self._answered_s > 0.8 * LEASE_S

    def next_packet(self) -> bytes:
        """Raises RemoteError if none comes, and ValueError for one that is too large."""
        watchdog = threading.Timer(PATIENCE_S, self.cut_off)
        watchdog.start()
        try:
            if self._answered_s < math.inf:  # the first comes unasked
                self._requests.write(b"\n")
            packet = self._packets.recv_bytes(MAX_PACKET_BYTES)
        except (EOFError, OSError):
            # A Connection closes itself when it is offered too much.
            raise (ValueError("too large") if self._packets.closed else self._failure()) from None
        finally:
            watchdog.cancel()
        self._answered_s = time.monotonic()
        return packet

    def cut_off(self) -> None:
        """From any thread. Whoever waits for a packet stops waiting."""
        self._is_cut_off = True
        self._ssh.kill()

    def close(self) -> None:
        with self._ssh, self._packets:
            self._ssh.kill()

    def _failure(self) -> RemoteError:
        if self._is_cut_off:
            return UnreachableError("it does not answer")
        with suppress(subprocess.TimeoutExpired):
            self._ssh.wait(1)
        os.set_blocking(self._errors.fileno(), False)
        words = last_line((self._errors.read() or b"").decode(errors="replace"))[:_MAX_REASON_LENGTH]
        is_from_relay = words and self._ssh.returncode != SSH_FAILED
        return RemoteError(words) if is_from_relay else UnreachableError(words or "the connection was lost")
