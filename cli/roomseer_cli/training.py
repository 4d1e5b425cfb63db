"""`roomseer train`, `export` and `evaluate`."""

import json
import logging
from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.options import JobsOption, JsonOption, SchedulerOption, check_version
from roomseer_edge.core.errors import InputError

logger = logging.getLogger(__name__)

TRAINABLE_TASKS = (
    "faces",
    "expressions",
    "sounds",
    "presence",
    "speaker",
    "activity",
    "events",
    "objects",
    "reactions",
    "topics",
)

TaskArgument = Annotated[str, typer.Argument(help=f"One of {', '.join(TRAINABLE_TASKS)}.")]
DataArgument = Annotated[Path, typer.Argument(help="A folder per class, or a folder with labels.csv.")]
BaseOption = Annotated[
    Path | None, typer.Option(metavar="BUNDLE", help="What to build on. Default: the starter.")
]


def train(
    task: TaskArgument,
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the fitted task and its report.")],
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The learner. Each task has a default.")
    ] = None,
    base: BaseOption = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="The same seed gives the same model.")] = 0,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Fit one task to labelled pictures, clips or recordings.

    Example: roomseer train sounds my-clips --out fitted
    """
    from roomseer_cli.bundles import load_bundle
    from roomseer_edge.core.files import check_writable
    from roomseer_trainer.parallel import workers
    from roomseer_trainer.report import Report
    from roomseer_trainer.report.page import write_report
    from roomseer_trainer.tasks import TrainOptions, trainer_for

    trainer = trainer_for(_checked(task))
    check_writable(out)
    reports: list[Report] = []
    with workers(jobs, scheduler):
        fitted = trainer.train(data, TrainOptions(load_bundle(base), model, seed, reports.append))
    saved = fitted.save(out)
    (report,) = reports
    page = write_report(out / f"{task}.report.html", f"Training report: {task}", report)
    if report.held_out:
        print(f"{report.held_out.accuracy:.1%} right on held-out examples. {report.held_out.method}")
    print(f"Wrote {saved} and {page}. Next: roomseer export {out} --version V --out FILE")


def export(
    version: Annotated[str, typer.Option(metavar="V", help="The name that devices report, such as 2027.1.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The bundle to write.")],
    folders: Annotated[
        list[Path] | None, typer.Argument(metavar="[DIR]...", help="From `roomseer train`.")
    ] = None,
    base: BaseOption = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Swap whole tasks, instead of merging by class.")
    ] = False,
    room: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The one device that it is adapted to, and is pushed to."),
    ] = None,
) -> None:
    """Make a bundle: trained classes replace or join the base's, and the others stay.

    Example: roomseer export fitted --version 2027.1 --out office.zip
    """
    from roomseer_cli.bundles import load_bundle
    from roomseer_export.bundle import rebuild_bundle, write_bundle
    from roomseer_export.fitted import FittedTask

    check_version(version)
    trained = [task for folder in folders or [] for task in FittedTask.load_all(folder)]
    bundle = rebuild_bundle(version, load_bundle(base), trained, replace, room)
    write_bundle(bundle, out)
    print(f"Wrote {out}, version {version}, {out.stat().st_size / 1e6:.1f} MB")
    for name, entry in bundle.manifest.tasks.items():
        print(f"  {name}: {' '.join(entry.labels)}")


def evaluate(
    bundle: Path,
    task: TaskArgument,
    data: DataArgument,
    as_json: JsonOption = False,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Measure one task of a bundle on labelled data that it was not trained on.

    Example: roomseer evaluate office.zip sounds held-out-clips --json
    """
    from roomseer_edge.bundle.reader import Bundle
    from roomseer_trainer.parallel import workers
    from roomseer_trainer.tasks import trainer_for

    trainer, models = trainer_for(_checked(task)), Bundle.read(bundle)
    known = models.task(task).labels
    with workers(jobs, scheduler):
        figures = trainer.evaluate(models, data)
    by_class = figures.get("events", figures.get("recall"))
    if isinstance(by_class, dict) and (unknown := sorted(by_class.keys() - known)):
        logger.warning(
            "The bundle has no class %s, so that counts as wrong. It has %s.",
            ", ".join(unknown),
            ", ".join(known),
        )
    print(json.dumps(figures, indent=None if as_json else 2))


def _checked(task: str) -> str:
    if task not in TRAINABLE_TASKS:
        raise InputError(
            task, "is not a task that can be trained", f"Choose from {', '.join(TRAINABLE_TASKS)}"
        )
    return task
