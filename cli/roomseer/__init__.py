"""roomseer from Python.

    for message in roomseer.analyse("meeting.mp4"):
        print(message.topic, message.payload)

`analyse` works on any install. `train`, `export`, `evaluate` and the learners need the workstation's. Bad
input raises `InputError`. Only the names listed here are public, and each loads its libraries on first use.
"""

from roomseer.analysis import Message, analyse
from roomseer.learners import make_classifier, make_regressor
from roomseer.training import Trained, evaluate, export, train
from roomseer_edge import __version__
from roomseer_edge.core.errors import FailureError, InputError
from roomseer_edge.core.systems import check_system

check_system()

__all__ = [
    "FailureError",
    "InputError",
    "Message",
    "Trained",
    "__version__",
    "analyse",
    "evaluate",
    "export",
    "make_classifier",
    "make_regressor",
    "train",
]
