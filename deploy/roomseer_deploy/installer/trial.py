"""An upgrade: the new release stays only if it starts, keeps running, and has no new problem."""

import logging
import re
import sys
import time
from pathlib import Path

from roomseer_deploy.installer import board, packages, releases
from roomseer_deploy.installer.kit import INSTALLER, read_manifest
from roomseer_deploy.installer.releases import CURRENT, FALLBACK
from roomseer_deploy.installer.system import StepError, link, path, remove, run

logger = logging.getLogger(__name__)

_LOOK_EVERY_S = 1.0
_NO_PROBLEM = "All is well."


def upgrade(kit: Path, trial_s: float) -> None:
    revert()
    name, old = read_manifest(kit).release, path(CURRENT).resolve()
    if name == old.name:
        return
    try:
        new = releases.unpack(kit, name)
        _prepare_board()
        before = _service()
        link(path(FALLBACK), old)
        # This waits for us to end, however that happens. After a power cut, roomseer-revert.service acts.
        run("systemd-run", "--collect", "--", sys.executable, "-I", old / INSTALLER, "revert")
        releases.make_current(new)
        _watch(before, trial_s)
        remove(path(FALLBACK))
    finally:
        revert()
        releases.remove_all_but_current()


def revert() -> None:
    """Undo a trial that was not passed."""
    if path(FALLBACK).exists():
        old = path(FALLBACK).resolve()
        releases.make_current(old)
        run("systemctl", "restart", "--no-block", "roomseer.service")
        remove(path(FALLBACK))
        logger.info("Went back to %s.", old.name)


def _prepare_board() -> None:
    """None of it harms the old release, so it is never undone."""
    board.adjust()
    try:
        packages.install_missing()
    except StepError as error:  # an office may let a device reach its broker and nothing else
        logger.warning("%s The trial will show whether the software does without.", error)


def _watch(before: dict[str, str], trial_s: float) -> None:
    try:
        run("systemctl", "restart", "roomseer.service")
    except StepError:
        raise StepError(f"The new software does not start. {_last_words(_service())}") from None
    first = now = _service()
    end_s = time.monotonic() + trial_s
    while time.monotonic() < end_s:
        time.sleep(min(_LOOK_EVERY_S, trial_s))
        now = _service()
        if now["ActiveState"] != "active" or now["InvocationID"] != first["InvocationID"]:
            raise StepError(f"The new software stopped during its trial. {_last_words(first)}")
    if before["ActiveState"] == "active" and _problem_count(now) > _problem_count(before):
        raise StepError(f"The new software has a new problem: {now['StatusText']}")


def _service() -> dict[str, str]:
    shown = run("systemctl", "show", "--property=ActiveState,InvocationID,StatusText", "roomseer.service")
    return dict(line.split("=", 1) for line in shown.splitlines())


def _last_words(service: dict[str, str]) -> str:
    that_run = f"_SYSTEMD_INVOCATION_ID={service['InvocationID']}"
    return run("journalctl", "--quiet", "--lines=1", "--output=cat", that_run, check=False)


def _problem_count(service: dict[str, str]) -> int:
    """Counts the sentences of the service's status, since their wording may differ between releases."""
    return len(re.findall(r"\.(?: |$)", service["StatusText"].removeprefix(_NO_PROBLEM)))
