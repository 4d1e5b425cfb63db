"""`roomseer react`: the modes of `reactions`, on files."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.options import BundleOption
from roomseer_edge.core.errors import InputError


class Mode(str, Enum):
    """What `roomseer react` does with the people that it tracks."""

    TRACK = "track"
    UNITS = "units"
    INTERACT = "interact"
    FEEDBACK = "feedback"
    SIMULATE = "simulate"


def react(
    mode: Mode,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A video (.mp4) or a table (.csv) to write.")],
    source: Annotated[Path | None, typer.Argument(help="A video, or a CSV file of tracks.")] = None,
    bundle: BundleOption = None,
    steps: Annotated[int, typer.Option(min=1, max=100_000, help="The length of a simulation.")] = 1000,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same simulation.")] = 0,
) -> None:
    """Track two people's gestures, or imagine their reactions.

    `track` measures heads and hands in a video, and `units` the faces' motion units. The others need a bundle
    with `reactions`: `interact` imagines the partner, `feedback` lets the prediction guide the tracker and
    fill gaps, and `simulate` imagines both people.

    Example: roomseer react interact wave.mp4 --bundle office.zip --out answer.mp4
    """
    from roomseer.bundles import load_bundle
    from roomseer_edge.core.files import check_writable
    from roomseer_edge.tasks.reactions.pair import PAIR_COLUMNS
    from roomseer_edge.tasks.reactions.predictor import Predictor
    from roomseer_trainer.tasks.reactions import modes, writing

    suffixes = (".csv",) if mode is Mode.UNITS else (".mp4", ".csv")
    if out.suffix.lower() not in suffixes:
        raise InputError(
            f"--out {out}", "cannot be written in this mode", f"End it in {' or '.join(suffixes)}"
        )
    if (source is None) != (mode is Mode.SIMULATE):
        cause, remedy = ("reads no file", "Leave it out") if source else ("needs a file", "Name one")
        raise InputError(f"roomseer react {mode.value}", cause, remedy)
    if source and source.resolve() == out.resolve():
        raise InputError(f"--out {out}", "is the file to be read", "Choose another name")
    check_writable(out.parent)
    models = load_bundle(bundle)
    predictor = None if mode in (Mode.TRACK, Mode.UNITS) else Predictor.from_bundle(models)
    columns = predictor.columns if predictor else PAIR_COLUMNS
    if source is None:
        made = modes.simulate(models, steps, seed)
    elif mode is Mode.TRACK:
        made = modes.track(source, models)
    elif mode is Mode.UNITS:
        made, columns = modes.track_units(source, models), modes.UNIT_COLUMNS
    else:
        made = modes.follow(source, models, imagines_partner=mode is Mode.INTERACT)
    if out.suffix.lower() == ".csv":
        writing.write_table(out, made, columns)
    else:
        writing.write_drawings(out, made, predictor)
    print(f"Wrote {out}")
