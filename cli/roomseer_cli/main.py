"""The entry point: gathers the commands, and turns bad input into one line and exit status 2."""

import logging
import os
import sys
from typing import Annotated, Any

import typer

from roomseer_cli import (
    dashboard,
    demo,
    doctor,
    feedback,
    fit,
    flash,
    fleet,
    objects,
    preview,
    react,
    retrain,
    run,
    samples,
    site,
    speech,
    training,
    watch,
)
from roomseer_cli.options import spread_names
from roomseer_edge import __version__
from roomseer_edge.errors import FailureError, InputError

WORKSTATION_MODULES = {
    "amqtt",
    "fastapi",
    "joblib",
    "matplotlib",
    "onnx",
    "scipy",
    "sklearn",
    "tflite",
    "uvicorn",
    "tomlkit",
}

_UsageError: Any = typer.BadParameter.__base__  # Typer exports only this subclass of it

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,  # its tracebacks can show secrets
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    run.run,
    doctor.doctor,
    preview.preview,
    watch.watch,
    fleet.push,
    fleet.rollback,
    fleet.status,
    fleet.test_alert,
    dashboard.dashboard,
    feedback.teach,
    feedback.collect,
    retrain.retrain,
    samples.detect,
    samples.listen,
    training.train,
    fit.fit,
    training.export,
    training.evaluate,
    speech.fetch_speech,
    react.react,
    flash.flash,
    flash.upgrade,
):
    app.command()(command)
app.add_typer(site.app, name="site")
app.add_typer(objects.app, name="objects")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"roomseer {__version__}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _roomseer(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A private office sensor. To see it work: roomseer demo"""
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> None:
    # The arrays are small, and idle BLAS threads spin. This must come before numpy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(message)s")
    for package in (
        "roomseer_cli",
        "roomseer_deploy",
        "roomseer_edge",
        "roomseer_export",
        "roomseer_trainer",
    ):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        sys.exit(app(spread_names(sys.argv[1:]), prog_name="roomseer", standalone_mode=False))
    except InputError as error:
        _refuse(error)
    except _UsageError as error:
        command = error.ctx.command_path if error.ctx else "roomseer"
        _refuse(InputError(command, error.format_message(), f"See `{command} --help`"))
    except FailureError as failure:
        sys.exit(str(failure))
    except typer.Abort:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"roomseer: {error}")
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in WORKSTATION_MODULES:
            raise
        remedy = 'In a clone of roomseer, run: pip install ".[workstation]"'
        _refuse(InputError(f"roomseer {sys.argv[1]}", "needs the workstation install", remedy))


def _refuse(error: InputError) -> None:
    print(error, file=sys.stderr)
    sys.exit(2)
