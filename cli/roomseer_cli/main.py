"""The entry point: gathers the commands, and turns bad input into one line and exit status 2."""

import logging
import os
import sys
from typing import Annotated

import typer

from roomseer_cli import demo, run, samples, training
from roomseer_edge import __version__
from roomseer_edge.errors import InputError

WORKSTATION_MODULES = {"amqtt", "joblib", "matplotlib", "onnx", "scipy", "sklearn", "tflite"}

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # its tracebacks can show secrets
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    run.run,
    samples.detect,
    samples.listen,
    training.train,
    training.export,
    training.evaluate,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"roomseer {__version__}")
        raise typer.Exit


@app.callback()
def _roomseer(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A private office sensor. To see it work: roomseer demo"""


def main() -> None:
    # The arrays are small, and idle BLAS threads spin. This must come before numpy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(message)s")
    for package in ("roomseer_cli", "roomseer_edge", "roomseer_export", "roomseer_trainer"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        app(prog_name="roomseer")
    except InputError as error:
        _refuse(error)
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in WORKSTATION_MODULES:
            raise
        remedy = 'In a clone of roomseer, run: pip install ".[workstation]"'
        _refuse(InputError(f"roomseer {sys.argv[1]}", "needs the workstation install", remedy))


def _refuse(error: InputError) -> None:
    print(error, file=sys.stderr)
    sys.exit(2)
