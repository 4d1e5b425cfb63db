"""`roomseer fit`."""

import json
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from roomseer.training import MAX_SEED
from roomseer_cli.options import JobsOption, JsonOption, SchedulerOption

MODELS = (
    "auto, nb, tan, gaussian-nb, cauchy-nb, gaussian-tan, em-nb, em-tan, em-cbl, sss, "
    "med, med-gaussian, med-multinomial, med-transductive, med-latent, cem, mdo, med-anomaly"
)


class Answer(Enum):
    """What a table's last column holds."""

    CLASS = "class"
    NUMBER = "number"


def fit(
    train: Annotated[Path, typer.Argument(metavar="TRAIN.csv", help="A table with a header row.")],
    model: Annotated[str, typer.Option(metavar="NAME", help=f"One of {MODELS}.")] = "auto",
    test: Annotated[
        Path | None, typer.Option(metavar="TEST.csv", help="Rows to measure on. Default: cross-validate.")
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=MAX_SEED, help="Fixes the random choices.")
    ] = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for the ONNX graph and the report.")
    ] = None,
    as_json: JsonOption = False,
    answer: Annotated[
        Answer | None,
        typer.Option(help="What the last column holds. Default: a number, if it has over 12 different ones."),
    ] = None,
    chains: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=1024, help="For sss: keep the best of this many searches."),
    ] = None,
    components: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=64, help="For cem: the mixture's size. Default: by validation."),
    ] = None,
    plain_em: Annotated[
        bool | None, typer.Option("--plain-em", help="For cem: maximise the joint likelihood, to compare.")
    ] = None,
    kernel: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For med: linear (the default), quadratic, rbf or auto."),
    ] = None,
    penalty: Annotated[
        float | None,
        typer.Option(
            metavar="C",
            help="For the med models: the price of a mistake. For cem: of a large weight. Default: validate.",
        ),
    ] = None,
    select: Annotated[
        float | None,
        typer.Option(metavar="P", help="For med: drop features. Each has this prior chance, such as 1e-5."),
    ] = None,
    tube: Annotated[
        float | None,
        typer.Option(metavar="SIZE", help="For med on a number: the error to overlook. Default: validate."),
    ] = None,
    shift: Annotated[
        int | None, typer.Option(metavar="N", help="For med-latent: how many columns a pattern may move (2).")
    ] = None,
    ordinary: Annotated[
        str | None,
        typer.Option(
            metavar="CLASS", help="For med-anomaly: the class to learn from. Default: the commonest."
        ),
    ] = None,
    false_alarms: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="For med-anomaly: of ordinary rows, to call unusual (0.01)."),
    ] = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Fit a model to a table whose last column is the answer. An empty answer marks an unlabelled row.

    Example: roomseer fit rooms.csv --model tan --test other-rooms.csv --out fitted
    """
    from roomseer_edge.core.files import check_writable
    from roomseer_trainer.parallel import workers
    from roomseer_trainer.tabular.fitting import fit_table

    options = {
        "chains": chains,
        "kernel": kernel,
        "penalty": penalty,
        "select": select,
        "tube": tube,
        "shift": shift,
        "false_alarms": false_alarms,
        "components": components,
        "plain_em": plain_em,
    }
    if out:
        check_writable(out)
    with workers(jobs, scheduler):
        result = fit_table(
            train, test, model.lower(), seed, answer.value if answer else None, ordinary, **options
        )
        if out:
            from roomseer_trainer.tabular.saving import save_fit  # slow to import, for its charts

            written = save_fit(result, out)
    figures = result.figures() | {"method": "test" if test else "cross-validation"}
    lines = [result.summary]
    if out:
        lines.append(f"Wrote {', '.join(path.name for path in written)} in {out}")
    print(json.dumps(figures) if as_json else "\n".join(lines))
