"""Fixtures for what a test needs from outside the repository."""

import os
import shutil
from pathlib import Path

import pytest

# Two workers that each start a thread per core only slow each other down.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

from support.broker import MOSQUITTO, Mosquitto
from support.needs import need

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = Path(os.environ.get("ROOMSEER_DATA", ROOT.parent / "shared" / "data"))
    need(folder.is_dir(), "the public data sets are absent; set ROOMSEER_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def networks():
    """The two face networks, as bundle members."""
    from roomseer_edge.core.errors import InputError
    from roomseer_export.networks import face_networks

    try:
        return face_networks()
    except InputError as error:
        need(False, f"the face networks cannot be fetched: {error}")


@pytest.fixture(scope="session")
def starter():
    """The starter as it is committed, without the face networks."""
    from roomseer_edge.bundle.reader import STARTER_PATH, Bundle

    return Bundle.read(STARTER_PATH)


@pytest.fixture
def mosquitto(tmp_path):
    """A broker that is not started yet."""
    need(MOSQUITTO and shutil.which("mosquitto_sub"), "Mosquitto and its clients are not installed")
    broker = Mosquitto(tmp_path)
    yield broker
    broker.stop()


@pytest.fixture(autouse=True)
def private_state_home(tmp_path, monkeypatch):
    """No test may find, or leave, a message in the user's own outbox."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(scope="session", autouse=True)
def private_feature_cache(tmp_path_factory):
    """Features stay out of the user's cache, whose downloads the tests do share."""
    os.environ["ROOMSEER_FEATURE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
