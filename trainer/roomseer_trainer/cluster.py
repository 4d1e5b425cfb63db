"""Send joblib's work to a Dask cluster."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import joblib

from roomseer_edge.core.errors import FailureError, InputError
from roomseer_trainer.software import software_versions

PATIENCE_S = 10.0


@contextmanager
def on_cluster(scheduler: str) -> Iterator[None]:
    option = f"--scheduler {scheduler}"
    try:
        import distributed
    except ModuleNotFoundError:
        raise InputError(option, "needs Dask", 'In a clone of roomseer, run: pip install ".[dask]"') from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # pages of tracebacks for a lost connection
    dask: Any = distributed  # only partly typed
    try:
        client = dask.Client(scheduler, timeout=PATIENCE_S, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError):
        remedy = "Give the address that `dask scheduler` prints, such as tcp://HOST:8786"
        raise InputError(option, "no Dask scheduler answers there", remedy) from None
    with client:
        _check_workers(client, option)
        try:
            with joblib.parallel_config("dask", n_jobs=-1, client=client):
                yield
        except (dask.KilledWorker, dask.client.FutureCancelledError):
            raise FailureError(
                f"{option}: the cluster lost the work. Check it, and run this again."
            ) from None


def _check_workers(client: Any, option: str) -> None:
    """Other software would give other results."""
    try:
        client.wait_for_workers(1, timeout=PATIENCE_S)
    except Exception:  # its class depends on the version of Python
        raise InputError(option, "has no workers", "Start some with `dask worker`") from None
    ours, remedy = software_versions(), "Install the same versions there as here, and restart it"
    for address, theirs in client.run(software_versions, on_error="return").items():
        if not isinstance(theirs, dict):
            raise InputError(option, f"the worker {address} cannot load roomseer ({theirs})", remedy)
        if differing := [name for name in ours if theirs.get(name) != ours[name]]:
            raise InputError(option, f"the worker {address} has another {', '.join(differing)}", remedy)
