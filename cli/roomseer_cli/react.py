"""`roomseer react`: the modes of `reactions`, on files."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.options import BundleOption
from roomseer_edge.errors import InputError


class Mode(str, Enum):
    TRACK = "track"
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

    `track` measures heads and hands in a video. The others need a bundle with `reactions`: `interact` imagines
    the partner, `feedback` lets the prediction guide the tracker and fill gaps, and `simulate` imagines both.

    Example: roomseer react interact wave.mp4 --bundle office.zip --out answer.mp4
    """
    from roomseer_cli.bundles import load_bundle
    from roomseer_edge.files import check_writable
    from roomseer_edge.reactions.predictor import Predictor
    from roomseer_trainer.tasks.reactions import modes, writing

    write = {".csv": writing.write_table, ".mp4": writing.write_drawings}.get(out.suffix.lower())
    if write is None:
        raise InputError(f"--out {out}", "is neither a video nor a table", "End its name in .mp4 or .csv")
    if (source is None) != (mode is Mode.SIMULATE):
        cause, remedy = ("reads no file", "Leave it out") if source else ("needs a file", "Name one")
        raise InputError(f"roomseer react {mode.value}", cause, remedy)
    if source and source.resolve() == out.resolve():
        raise InputError(f"--out {out}", "is the file to be read", "Choose another name")
    check_writable(out.parent)
    models = load_bundle(bundle)
    predictor = None if mode is Mode.TRACK else Predictor.from_bundle(models)
    if source is None:
        write(out, modes.simulate(models, steps, seed), predictor)
    elif mode is Mode.TRACK:
        write(out, modes.track(source, models), predictor)
    else:
        write(out, modes.follow(source, models, imagines_partner=mode is Mode.INTERACT), predictor)
    print(f"Wrote {out}")
