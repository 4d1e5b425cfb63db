"""Reads secrets from a file, the environment or a prompt, and never from the command line."""

import os
import sys
from pathlib import Path

import typer

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text


def read_passphrase(file: Path | None, confirm: bool) -> str:
    if not file and (passphrase := os.environ.get("ROOMSEER_PASSPHRASE")):
        return passphrase
    return read_secret("The passphrase", file, "--passphrase-file, or set ROOMSEER_PASSPHRASE", confirm)


def read_secret(what: str, file: Path | None, alternative: str, confirm: bool = False) -> str:
    if file:
        if len(lines := read_text(file).strip("\n").splitlines()) != 1:
            raise InputError(file, "does not hold one line", "Put the secret alone in it")
        return lines[0]
    if not sys.stdin.isatty():
        raise InputError(what, "cannot be asked for without a terminal", f"Give {alternative}")
    return str(typer.prompt(what, hide_input=True, confirmation_prompt=confirm, err=True))
