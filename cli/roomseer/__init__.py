"""roomseer from Python.

    for message in roomseer.analyse("meeting.mp4"):
        print(message.topic, message.payload)

`analyse` works on any install. `train`, `export`, `evaluate` and the learners need the workstation's. Bad
input raises `InputError`. Only the names listed here are public, and each loads its libraries on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from roomseer.analysis import Message, analyse
from roomseer.installs import workstation_needed
from roomseer.training import Trained, evaluate, export, train
from roomseer_edge import __version__
from roomseer_edge.core.errors import InputError

if TYPE_CHECKING:
    from roomseer import learners

__all__ = [
    "InputError",
    "Message",
    "Trained",
    "__version__",
    "analyse",
    "evaluate",
    "export",
    "learners",
    "train",
]


def __getattr__(name: str) -> Any:
    if name != "learners":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with workstation_needed("roomseer.learners"):
        return import_module("roomseer.learners")
