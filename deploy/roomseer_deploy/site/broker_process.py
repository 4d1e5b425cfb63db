"""The site's own Mosquitto as a process: signalling one on this machine, and saying how to start it."""

import errno
import logging
import os
import shlex
import shutil
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.mosquitto import CONFIGURATION, DATA, PID_FILE, loopback_addresses
from roomseer_edge.core.errors import InputError

logger = logging.getLogger(__name__)

SAVE_S = 5.0
_SPARE_BYTES = 1_000_000
_CANNOT_SAVE = (
    "The broker cannot save %s, so a crash would lose what waits there for subscribers and devices. "
    "Free some space on its disk, and read its log."
)


def reload_broker(site: Site) -> bool:
    """Tell a Mosquitto on this machine to reload the site's files. Returns False if there is none."""
    if pid := _broker_pid(site):
        with suppress(OSError):
            os.kill(pid, signal.SIGHUP)
            return True
    return False


def make_broker_save(site: Site) -> bool:
    """Have a Mosquitto on this machine save what it holds. False, with a warning, if it is seen to fail."""
    path = site.broker_folder / DATA / "mosquitto.db"
    with suppress(OSError):  # such as another user's broker
        if (pid := _broker_pid(site)) and not (_has_room(path) and _saves_when_asked(pid, path)):
            logger.warning(_CANNOT_SAVE, path)  # it tells no client so
            return False
    return True


def with_advice(error: InputError, site: Site) -> InputError:
    """An error of the connection, with the command to run if the site's own broker is not running."""
    subject, cause, _ = error.args
    if "connection refused" not in cause or not _is_stopped_here(site):
        return error
    return InputError(subject, cause, _port_clash(site) or f"Start it with `{_start_command(site)}`")


def broker_instructions(site: Site, needs_restart: bool = False) -> str:
    """How to put the folder into effect by hand. A reload does not open new ports."""
    folder = site.settings.broker_dir or site.broker_folder
    start = _start_command(site)
    reload = f"kill -HUP $(cat {shlex.quote(str(folder / PID_FILE))})"
    steps = ["Start the broker, or restart it if it runs:", f"  {start}"]
    if not needs_restart:
        steps = ["Reload the broker:", f"  {reload}", "or start it:", f"  {start}"]
    if site.settings.broker_dir:
        target = f"root@{site.settings.addresses[0].url_host}:{folder}/"
        copy = ["rsync", "-a", "--chown=mosquitto:", f"--exclude=/{DATA}/*", f"{site.broker_folder}/", target]
        steps[:1] = [
            "Copy the broker's folder to its machine:",
            f"  {shlex.join(copy)}",
            f"There: {steps[0]}",
        ]
    elif not loopback_addresses(site):
        steps.append("For a broker on another machine, first run `roomseer site init --broker-dir DIR`.")
    if _is_stopped_here(site) and (clash := _port_clash(site)):
        steps.append(f"{clash}.")
    return "\n".join(steps)


def _has_room(database: Path) -> bool:
    """On a disk that fills at the last block, Mosquitto replaces its database with one that is cut short."""
    size_bytes = database.stat().st_size if database.exists() else 0
    return shutil.disk_usage(database.parent).free > size_bytes + _SPARE_BYTES


def _saves_when_asked(pid: int, database: Path) -> bool:
    def last_saved_ns() -> int | None:
        return database.stat().st_mtime_ns if database.exists() else None

    before_ns, deadline_s = last_saved_ns(), time.monotonic() + SAVE_S
    os.kill(pid, signal.SIGUSR1)
    while last_saved_ns() == before_ns and time.monotonic() < deadline_s:
        time.sleep(0.01)
    return last_saved_ns() != before_ns


def _broker_pid(site: Site) -> int | None:
    """Found through /proc, since a second Mosquitto that fails to start deletes the pid file."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError, IndexError):
            if (process / "comm").read_text() == "mosquitto\n":
                arguments = os.fsdecode((process / "cmdline").read_bytes()).split("\0")
                configuration = process / "cwd" / arguments[arguments.index("-c") + 1]
                if configuration.samefile(site.broker_folder / CONFIGURATION):
                    return int(process.name)
    return None


def _is_stopped_here(site: Site) -> bool:
    return not (site.settings.existing_broker or site.settings.broker_dir or _broker_pid(site))


def _start_command(site: Site) -> str:
    """Debian keeps Mosquitto in /usr/sbin, which is not on a user's PATH."""
    folder = site.settings.broker_dir or site.broker_folder
    is_off_path = not (site.settings.broker_dir or shutil.which("mosquitto"))
    program = (is_off_path and shutil.which("mosquitto", path="/usr/sbin")) or "mosquitto"
    return shlex.join([program, "-c", str(folder / CONFIGURATION)])


def _port_clash(site: Site) -> str | None:
    for port in (*(address.port for address in site.settings.addresses), site.settings.account_port):
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return (
                    f"Another program has port {port}, so the site's broker cannot start. "
                    "Stop that one, or give `roomseer site init` other ports"
                )
    return None
