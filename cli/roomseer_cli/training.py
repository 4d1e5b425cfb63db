"""`roomseer train`, `export` and `evaluate`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

import roomseer
from roomseer.training import MAX_SEED, export_and_compare
from roomseer_cli.options import JobsOption, JsonOption, SchedulerOption
from roomseer_edge.tasks.registry import TASKS

TaskArgument = Annotated[str, typer.Argument(help=f"One of {', '.join(TASKS)}.")]
DataArgument = Annotated[Path, typer.Argument(help="A folder per class, or a folder with labels.csv.")]
BaseOption = Annotated[
    Path | None,
    typer.Option(
        metavar="BUNDLE",
        help="What to build on, or `starter`. Default: the site's last push, or the starter.",
    ),
]
OptionalSiteOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The site's folder. Default: this one, if it holds a site.")
]


def train(
    task: TaskArgument,
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the fitted task and its report.")],
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The learner. Each task has a default.")
    ] = None,
    base: BaseOption = None,
    seed: Annotated[int, typer.Option(min=0, max=MAX_SEED, help="The same seed gives the same model.")] = 0,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    site: OptionalSiteOption = None,
) -> None:
    """Fit one task to labelled pictures, clips or recordings. It exits 1 if that is no better than chance.

    Example: roomseer train sounds my-clips --out fitted
    """
    from roomseer_trainer.progress import working_on

    with working_on("Training", lines_to=sys.stdout):
        trained = roomseer.train(
            task, data, out, model=model, base=base, seed=seed, jobs=jobs, scheduler=scheduler, site=site
        )
    if trained.accuracy is not None:
        print(f"{trained.accuracy:.1%} right on held-out examples. {trained.method}")
    print(f"Wrote {trained.fitted} and {trained.report}. Next: roomseer export {out} --version V --out FILE")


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
    site: OptionalSiteOption = None,
) -> None:
    """Make a bundle: trained classes replace or join the base's, and the others stay.

    Example: roomseer export fitted --version 2027.1 --out office.zip
    """
    from roomseer_edge.bundle.reader import Bundle

    comparison = export_and_compare(folders or [], version, out, base, replace, room, site)
    print(f"Wrote {out}, version {version}, {out.stat().st_size / 1e6:.1f} MB")
    for name, entry in Bundle.read(out).manifest.tasks.items():
        print(f"  {name}: {' '.join(entry.labels)}")
    print(comparison.described())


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
    figures = roomseer.evaluate(bundle, task, data, jobs=jobs, scheduler=scheduler)
    print(json.dumps(figures, indent=None if as_json else 2))
