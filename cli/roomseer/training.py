"""`train`, `export` and `evaluate`, which the commands of those names call."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roomseer.analysis import PathLike
from roomseer.installs import workstation_needed
from roomseer_edge.core.errors import FailureError, InputError
from roomseer_edge.core.files import check_writable
from roomseer_edge.tasks.registry import TASKS

if TYPE_CHECKING:
    from roomseer_trainer.comparison import Comparison

logger = logging.getLogger(__name__)

MAX_SEED, MAX_JOBS = 2**31, 1024


@dataclass(frozen=True)
class Trained:
    """What `train` wrote, and how well it did."""

    fitted: Path
    """The fitted task. Give its folder to `export`."""
    report: Path
    """A page of HTML."""
    accuracy: float | None
    """On held-out examples, from 0 to 1, if the task could hold any out."""
    method: str
    """How that was measured."""


@workstation_needed("roomseer train")
def train(
    task: str,
    data: PathLike,
    out: PathLike,
    *,
    model: str | None = None,
    base: PathLike | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    site: PathLike | None = None,
) -> Trained:
    """Fit one task to labelled pictures, clips or recordings, and add it to the folder `out`.

    `data` is a folder for each class, or a folder with labels.csv. `model` names a learner. `base` is the
    bundle that supplies the lower tasks: by default what `site` last pushed, or else the starter. The work
    uses `jobs` cores, by default all, or the Dask cluster at the address `scheduler`. A result that is no
    better than chance raises `FailureError`, and only its report is written.
    """
    from roomseer.descent import chosen_base, site_at
    from roomseer_export.folder import add_to_folder
    from roomseer_trainer.parallel import workers
    from roomseer_trainer.report import Report
    from roomseer_trainer.report.page import write_report
    from roomseer_trainer.tasks import TrainOptions, trainer_for

    trainer, folder = trainer_for(_known_task(task)), Path(out)
    check_writable(folder)
    _check_range("seed", seed, 0, MAX_SEED)
    reports = [Report()]  # for a task that makes none
    with workers(_checked_jobs(jobs), scheduler):
        lower = chosen_base(_path(base), site_at(_path(site)), room=None)
        task_as_fitted = trainer.train(Path(data), TrainOptions(lower, model, seed, reports.append))
    report = reports[-1]
    page = write_report(folder / f"{task}.report.html", f"Training report: {task}", report)
    if report.failure:
        raise FailureError(f"{report.failure} Nothing was written but the report, {page}.")
    fitted = add_to_folder(task_as_fitted, folder)
    held_out = report.held_out
    return Trained(fitted, page, held_out.accuracy if held_out else None, held_out.method if held_out else "")


@workstation_needed("roomseer export")
def export(
    *folders: PathLike,
    version: str,
    out: PathLike,
    base: PathLike | None = None,
    replace: bool = False,
    room: str | None = None,
    site: PathLike | None = None,
) -> Path:
    """Write a bundle to `out`, from the fitted tasks in `folders` and a `base`.

    That is by default what `site` last pushed, or else the starter. Trained classes replace or join the
    base's, and the others stay; `replace` swaps whole tasks instead. Devices report the bundle as `version`.
    With `room`, it can be pushed only to that device. What rooms would lose by it is logged as a warning.
    """
    comparison = export_and_compare(folders, version, Path(out), _path(base), replace, room, _path(site))
    logger.log(logging.WARNING if comparison.losses else logging.INFO, "%s", comparison.described())
    return Path(out)


def export_and_compare(
    folders: Sequence[PathLike],
    version: str,
    out: Path,
    base: Path | None,
    replace: bool,
    room: str | None,
    site_folder: Path | None,
) -> "Comparison":
    """As `export`. The comparison is with what the site last pushed, or else with the base."""
    from roomseer.descent import chosen_base, last_pushed, rules_of, site_at
    from roomseer_edge.bundle.networks import YOLOX
    from roomseer_edge.vision.people.detectors import uses_network
    from roomseer_export.bundle import rebuild_bundle, write_bundle
    from roomseer_export.fitted import FittedTask
    from roomseer_trainer.comparison import compare

    check_version(version)
    site = site_at(site_folder)
    trained = [task for folder in folders for task in FittedTask.load_all(Path(folder))]
    embeddings = {task.sound_embedding for task in trained if task.sound_embedding}
    replaced = base_bundle = chosen_base(base, site, room, embeddings)
    bundle = rebuild_bundle(version, base_bundle, trained, replace, room)
    if bundle.has_graph(YOLOX) and not uses_network(bundle):
        logger.warning(
            "Some of `presence` was trained without the person detector, so this bundle finds people by "
            "their movement alone. Train it again, or leave it out."
        )
    write_bundle(bundle, out)
    if site:
        with suppress(InputError):  # its copy is gone, and so the base was named
            replaced = last_pushed(site, room) or base_bundle
    return compare(replaced, bundle, rules_of(site, [room] if room else None))


@workstation_needed("roomseer evaluate")
def evaluate(
    bundle: PathLike, task: str, data: PathLike, *, jobs: int | None = None, scheduler: str | None = None
) -> dict[str, Any]:
    """Figures for one task of a bundle, `accuracy` among them, on labelled data that is new to it."""
    from roomseer_edge.bundle.reader import Bundle
    from roomseer_trainer.parallel import workers
    from roomseer_trainer.tasks import trainer_for

    trainer, models = trainer_for(_known_task(task)), Bundle.read(Path(bundle))
    known = models.task(task).labels
    with workers(_checked_jobs(jobs), scheduler):
        figures = trainer.evaluate(models, Path(data))
    by_class = figures.get("events", figures.get("recall"))
    if isinstance(by_class, dict) and (unknown := sorted(by_class.keys() - known)):
        logger.warning(
            "The bundle has no class %s, so that counts as wrong. It has %s.",
            ", ".join(unknown),
            ", ".join(known),
        )
    return figures


def check_version(version: str) -> None:
    if not (isinstance(version, str) and re.fullmatch(r"\w[\w.+-]{0,63}", version)):
        raise InputError(
            f"--version {version}", "is not a version", "Use a text of up to 64 letters, digits and . + - _"
        )


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def _known_task(task: str) -> str:
    if task not in TASKS:
        raise InputError(task, "is not a task that can be trained", f"Choose from {', '.join(TASKS)}")
    return task


def _checked_jobs(jobs: int | None) -> int | None:
    if jobs is not None:
        _check_range("jobs", jobs, 1, MAX_JOBS)
    return jobs


def _check_range(name: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise InputError(name, f"cannot be {value}", f"Give a number from {least} to {most}, or leave it out")
