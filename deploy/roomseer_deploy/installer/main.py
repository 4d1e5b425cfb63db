"""The commands of `installer.pyz`."""

import argparse
import logging
import os
import signal
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path

from roomseer_deploy.installer import board, kit, network, setup, trial, wifi
from roomseer_deploy.installer.system import StepError, only_installer, path, run
from roomseer_edge.core.errors import InputError

logger = logging.getLogger(__name__)

_COMMANDS = ("take-card", "finish", "install", "upgrade", "revert", "network", "wifi")
_MAX_LOG_BYTES = 100_000


def main() -> None:
    parser = argparse.ArgumentParser(prog=kit.INSTALLER)
    parser.add_argument("command", choices=_COMMANDS)
    parser.add_argument("--trial-s", type=float, default=0.0)
    arguments = parser.parse_args()
    os.umask(0o022)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a lost SSH connection changes nothing
    _start_log(on_card=arguments.command in ("take-card", "finish"))
    try:
        _obey(arguments.command, Path(sys.argv[0]).parent, arguments.trial_s)
    except Exception as error:
        _log_failure(error)
        sys.exit(1)


def _obey(command: str, own_kit: Path, trial_s: float) -> None:
    if command == "network":
        network.serve()
        return
    if command == "wifi":
        wifi.reconnect()
        return
    with only_installer():
        if command == "take-card":
            setup.take_card()
        elif command == "finish":
            setup.finish()
        elif command == "revert":
            trial.revert()
        else:
            kit.read_manifest(own_kit)  # raises in an installed release, which must not be destroyed
            try:
                if command == "install":
                    _install(own_kit)
                else:
                    trial.upgrade(own_kit, trial_s)
            finally:
                kit.destroy(own_kit)


def _install(source: Path) -> None:
    setup.take(source)
    try:
        setup.finish()
    except Exception as error:
        run("systemctl", "start", "--no-block", setup.UNIT)
        _log_failure(error)
        sys.exit(os.EX_TEMPFAIL)


def _log_failure(error: Exception) -> None:
    """One that nobody foresaw gets its traceback, since the card's log may be all that anybody sees."""
    logger.error("%s", error, exc_info=not isinstance(error, StepError | InputError | OSError))


def _start_log(on_card: bool) -> None:
    logging.raiseExceptions = False  # nobody may be listening any more
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    if on_card and path(board.BOOT).is_dir():
        file = RotatingFileHandler(
            path(board.BOOT) / kit.CARD_LOG,
            maxBytes=_MAX_LOG_BYTES,
            backupCount=1,
            encoding="utf-8",
            delay=True,
        )
        file.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S %z"))
        logging.getLogger().addHandler(file)
