"""`roomseer fit`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.options import JsonOption
from roomseer_cli.training import JobsOption, SchedulerOption

MODELS = "auto, nb, tan, gaussian-nb, cauchy-nb, gaussian-tan, em-nb, em-tan, em-cbl, sss"


def fit(
    train: Annotated[Path, typer.Argument(metavar="TRAIN.csv", help="A table with a header row.")],
    model: Annotated[str, typer.Option(metavar="NAME", help=f"One of {MODELS}.")] = "auto",
    test: Annotated[
        Path | None, typer.Option(metavar="TEST.csv", help="Rows to measure on. Default: cross-validate.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**31, help="Fixes the random choices.")] = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for the ONNX graph and the report.")
    ] = None,
    as_json: JsonOption = False,
    chains: Annotated[
        int, typer.Option(metavar="N", min=1, max=1024, help="For sss: keep the best of this many searches.")
    ] = 1,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Fit a classifier to a table whose last column is the answer. An empty answer marks an unlabelled row.

    Example: roomseer fit rooms.csv --model tan --test other-rooms.csv --out fitted
    """
    from roomseer_edge.files import check_writable
    from roomseer_trainer.learn.auto import Auto
    from roomseer_trainer.parallel import workers
    from roomseer_trainer.tabular.fitting import fit_table

    if out:
        check_writable(out)
    with workers(jobs, scheduler):
        result = fit_table(train, test, model.lower(), seed, chains)
        if out:
            from roomseer_trainer.tabular.saving import save_fit  # slow to import, for its charts

            written = save_fit(result, out)
    fitted, held_out = result.model, result.held_out
    figures = {"model": fitted.name, "accuracy": held_out.accuracy, "rows": len(held_out.truths)}
    figures["method"] = "test" if test else "cross-validation"
    lines = [
        f"{fitted.name}: {held_out.accuracy:.2%} accuracy on {figures['rows']:,} rows. {held_out.method}"
    ]
    if isinstance(fitted, Auto):
        figures |= {"chosen": fitted.chosen_.name, "reason": fitted.reason_}
        lines.append(fitted.reason_)
    if out:
        lines.append(f"Wrote {', '.join(path.name for path in written)} in {out}")
    print(json.dumps(figures) if as_json else "\n".join(lines))
