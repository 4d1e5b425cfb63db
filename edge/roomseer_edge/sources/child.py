"""The entry point of a capture process. Its arguments come on standard input, as they may hold a password."""

import fcntl
import json
import os
import re
import signal
import socket
import sys
from contextlib import closing, suppress
from importlib import import_module

from roomseer_edge.core.children import forbid_core_dumps
from roomseer_edge.sources.wire import SensorError, SensorFault, send


def main() -> None:
    orders = json.loads(sys.stdin.readline())
    forbid_core_dumps()
    _die_with_the_runtime()
    link = socket.socket(fileno=orders["link"])
    try:
        with closing(import_module(orders["driver"]).capture(**orders["arguments"])) as reports:
            for report in reports:
                send(link, report)  # fails once the runtime hangs up, which closes the sensor in good order
    except SensorError as error:
        send(link, SensorFault(*error.args))
    except Exception as error:
        send(
            link, SensorFault(re.sub(r"://.*", "://...", f"{type(error).__name__}: {error}", flags=re.DOTALL))
        )


def _die_with_the_runtime() -> None:
    """Have the kernel kill this process group when standard input closes, whatever it is stuck in."""
    if sys.platform == "linux":
        fcntl.fcntl(0, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(0, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        with suppress(BlockingIOError):
            os.read(0, 1)
            sys.exit("The runtime has ended already.")


if __name__ == "__main__":
    main()
