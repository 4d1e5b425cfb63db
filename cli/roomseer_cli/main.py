"""The entry point: gathers the commands, and turns bad input into one line and exit status 2."""

import importlib
import logging
import os
import re
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from roomseer_cli.options import spread_names
from roomseer_edge import __version__
from roomseer_edge.core.errors import FailureError, InputError

WORKSTATION_MODULES = {
    "amqtt",
    "fastapi",
    "joblib",
    "matplotlib",
    "onnx",
    "pooch",
    "scipy",
    "sklearn",
    "tflite",
    "tqdm",
    "uvicorn",
    "tomlkit",
}

_UsageError: Any = typer.BadParameter.__base__  # Typer exports only this subclass of it

_MODULES = {
    "demo": "demo",
    "run": "run",
    "doctor": "doctor",
    "preview": "preview",
    "watch": "watch",
    "push": "fleet",
    "rollback": "fleet",
    "status": "fleet",
    "test-alert": "fleet",
    "dashboard": "dashboard",
    "teach": "feedback",
    "collect": "feedback",
    "retrain": "retrain",
    "detect": "examine",
    "listen": "examine",
    "train": "training",
    "fit": "fit",
    "export": "training",
    "evaluate": "training",
    "fetch-speech": "speech",
    "react": "react",
    "flash": "flash",
    "upgrade": "flash",
    "site": "site",
    "objects": "objects",
}
"""By command: the module that has a function of that name, or an `app` of subcommands."""


def build_app(commands: Iterable[str] = _MODULES) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,  # its tracebacks can show secrets
        rich_markup_mode=None,
    )
    app.callback(invoke_without_command=True)(_roomseer)
    for command in commands:
        module = importlib.import_module(f"roomseer_cli.{_MODULES[command]}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=command)
        else:
            app.command(command)(getattr(module, command.replace("-", "_")))
    for group in (app, *(each.typer_instance for each in app.registered_groups)):
        for info in group.registered_commands if group else ():
            # The whole first sentence, which Typer would cut to one line.
            info.short_help = re.split(r"\.\s", info.callback.__doc__ or "")[0] + "."
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"roomseer {__version__}")
        raise typer.Exit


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
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would read every package's metadata for them
    logging.basicConfig(format="%(message)s")
    for package in (
        "roomseer_cli",
        "roomseer_deploy",
        "roomseer_edge",
        "roomseer_export",
        "roomseer_trainer",
    ):
        logging.getLogger(package).setLevel(logging.INFO)
    # Loading only the command that is asked for spares a device time and memory.
    app = build_app(_MODULES.keys() & sys.argv[1:2] or _MODULES)
    try:
        sys.exit(app(spread_names(sys.argv[1:]), prog_name="roomseer", standalone_mode=False))
    except InputError as error:
        _refuse(error)
    except _UsageError as error:
        command = error.ctx.command_path if error.ctx else "roomseer"
        cause = error.format_message().replace("Did you mean", "Perhaps you meant").rstrip("?")
        _refuse(InputError(command, cause, f"See `{command} --help`"))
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
