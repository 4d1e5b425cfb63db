"""What a plain install lacks, and how that is said."""

from collections.abc import Iterator
from contextlib import contextmanager

from roomseer_edge.core.errors import InputError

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
    "tomlkit",
    "tqdm",
    "uvicorn",
}


@contextmanager
def workstation_needed(subject: str) -> Iterator[None]:
    """Turns a missing workstation package into an InputError that names the remedy. Also a decorator."""
    try:
        yield
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in WORKSTATION_MODULES:
            raise
        remedy = 'In a clone of roomseer, run: pip install ".[workstation]"'
        raise InputError(subject, "needs the workstation install", remedy) from None
