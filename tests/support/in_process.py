"""The command in the test's own process, where its libraries are imported already.

What is logged goes to `caplog`. For all that a user would see, and for signals, there is `support.command`.
"""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

import pytest

from roomseer_cli.main import main


class Terminal(io.StringIO):
    def isatty(self):
        return True


def printed(*arguments, status=0, typed=None):
    """Its standard output and its standard error. Its input is empty, or a terminal with this typed in."""
    stdin = io.StringIO() if typed is None else Terminal(typed)
    with (
        mock.patch.multiple(sys, argv=["roomseer", *map(str, arguments)], stdin=stdin),
        mock.patch("logging.basicConfig"),
        mock.patch("signal.signal"),
        mock.patch("gc.freeze"),
        redirect_stdout(io.StringIO()) as output,
        redirect_stderr(io.StringIO()) as errors,
        pytest.raises(SystemExit) as end,
    ):
        main()
    code = end.value.code or 0
    if isinstance(code, str):  # as the interpreter would
        print(code, file=errors)
        code = 1
    assert code == status, output.getvalue() + errors.getvalue()
    return output.getvalue(), errors.getvalue()


def roomseer(*arguments, **options):
    """Its standard output."""
    return printed(*arguments, **options)[0]


def json_lines(*arguments):
    return [json.loads(line) for line in roomseer(*arguments).splitlines()]


def run_messages(*arguments):
    return [(line["topic"], line["payload"]) for line in json_lines("run", *arguments, "--jsonl")]


def refusal(*arguments):
    """The one line with which the command refuses bad input."""
    (line,) = printed(*arguments, status=2)[1].splitlines()
    return line
