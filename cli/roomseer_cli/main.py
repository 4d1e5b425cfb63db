"""The entry point: gathers the commands, and turns bad input into one line and exit status 2."""

import importlib
import logging
import os
import re
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from roomseer_edge import __version__
from roomseer_edge.core.errors import FailureError, InputError
from roomseer_edge.core.systems import check_system, hide_offline_cores

_UsageError: Any = typer.BadParameter.__base__  # Typer exports only this subclass of it

_GROUPS = {
    "Try it": {"demo": "demo", "run": "run", "detect": "examine", "listen": "examine"},
    "Flash devices": {
        "site": "site",
        "flash": "flash",
        "preview": "preview",
        "doctor": "doctor",
        "upgrade": "flash",
    },
    "Receive alerts": {
        "dashboard": "dashboard",
        "watch": "watch",
        "test-alert": "proof",
        "status": "status",
        "report": "report",
    },
    "Retrain and push": {
        "teach": "feedback",
        "collect": "feedback",
        "retrain": "retrain",
        "train": "training",
        "export": "training",
        "evaluate": "training",
        "push": "fleet",
        "rollback": "fleet",
    },
    "Privacy": dict.fromkeys(("privacy", "pause", "resume", "forget"), "privacy"),
    "Tables, objects, topics and reactions": {
        "fit": "fit",
        "objects": "objects",
        "fetch-speech": "speech",
        "react": "react",
    },
}
"""By heading and command: the module that has a function of that name, or an `app` of subcommands."""
_MODULES = {command: module for group in _GROUPS.values() for command, module in group.items()}


class _GroupedHelp(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _MODULES))
        for heading, names in _GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(name.ljust(width), _summary(self.commands[name].help)) for name in names]
                )


def _summary(description: str | None) -> str:
    """Its whole first sentence, which Typer would cut to one line."""
    return re.split(r"\.(?:\s|$)", description or "")[0] + "."


def build_app(commands: Iterable[str] = _MODULES) -> typer.Typer:
    app = typer.Typer(
        cls=_GroupedHelp,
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
    for group in app.registered_groups:
        for info in group.typer_instance.registered_commands if group.typer_instance else ():
            info.short_help = _summary(info.callback.__doc__)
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
        "roomseer",
        "roomseer_cli",
        "roomseer_deploy",
        "roomseer_edge",
        "roomseer_export",
        "roomseer_trainer",
    ):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        check_system()
    except InputError as error:
        _refuse(error)
    hide_offline_cores()
    _obey()


def _obey() -> None:
    from roomseer.installs import workstation_needed  # importing `roomseer` raises on another system
    from roomseer_cli.options import imply_values, spread_names

    # Loading only the command that is asked for spares a device time and memory.
    app = build_app(_MODULES.keys() & sys.argv[1:2] or _MODULES)
    try:
        with workstation_needed(" ".join(["roomseer", *sys.argv[1:2]])):
            sys.exit(
                app(imply_values(spread_names(sys.argv[1:])), prog_name="roomseer", standalone_mode=False)
            )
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


def _refuse(error: InputError) -> None:
    print(error, file=sys.stderr)
    sys.exit(2)
