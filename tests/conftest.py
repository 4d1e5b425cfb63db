"""Fixtures for what a test needs from outside the repository."""

import gc
import os
import shutil
import zlib
from pathlib import Path

import pytest

# Two workers that each start a thread per core only slow each other down.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

from support.broker import MOSQUITTO, Mosquitto
from support.loading import share_graphs, share_starters
from support.needs import need
from support.publisher import keep_from_publishers
from support.sharing import FOLDER_VARIABLE

# A worker holds every library, and by default would spend seconds on searching them for garbage.
gc.set_threshold(50_000)

ROOT = Path(__file__).parent.parent
NETWORK_FILES = Path(os.environ.get("ROOMSEER_NETWORKS") or ROOT.parent / "shared" / "networks")
if NETWORK_FILES.is_dir():  # the commands under test look there too
    os.environ["ROOMSEER_NETWORKS"] = str(NETWORK_FILES.absolute())
else:
    keep_from_publishers(ROOT / "build" / "cache")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = Path(os.environ.get("ROOMSEER_DATA", ROOT.parent / "shared" / "data"))
    need(folder.is_dir(), "the public data sets are absent; set ROOMSEER_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def network_files():
    """The folder of the networks' files as they were published."""
    need(NETWORK_FILES.is_dir(), "the networks' files are absent; set ROOMSEER_NETWORKS to their folder")
    return NETWORK_FILES


@pytest.fixture(scope="session")
def networks():
    """The two face networks, as bundle members."""
    from roomseer_edge.bundle.networks import BLAZEFACE, FACE_MESH, NETWORKS
    from roomseer_edge.core.errors import InputError
    from roomseer_export.networks.convert import converted_networks
    from roomseer_export.networks.originals import require_originals

    rows = [network for network in NETWORKS if network.graph_name in (BLAZEFACE, FACE_MESH)]
    try:
        return converted_networks(require_originals(rows))
    except InputError as error:
        need(False, f"the face networks cannot be fetched: {error}")


@pytest.fixture(scope="session")
def starter():
    """The starter as it is committed, without any network."""
    from roomseer_edge.bundle.reader import STARTER_PATH, Bundle

    return Bundle.read(STARTER_PATH)


@pytest.fixture(scope="session")
def yamnet_starter(network_files, networks):
    """The starter that a workstation uses, with every network."""
    from roomseer.bundles import load_bundle

    return load_bundle(None)


@pytest.fixture(params=["starter", "yamnet_starter"])
def each_starter(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def released_starter():
    from roomseer_edge.bundle.reader import RELEASED_STARTER_PATHS, Bundle

    return Bundle.read(RELEASED_STARTER_PATHS[0])


@pytest.fixture
def mosquitto(tmp_path):
    """A broker that is not started yet."""
    need(MOSQUITTO and shutil.which("mosquitto_sub"), "Mosquitto and its clients are not installed")
    broker = Mosquitto(tmp_path)
    yield broker
    broker.stop()


@pytest.fixture
def quick_zips(monkeypatch):
    """Deflating a bundle's networks takes a second. For tests that write many, and are not about the file."""
    monkeypatch.setattr(zlib, "Z_DEFAULT_COMPRESSION", zlib.Z_NO_COMPRESSION)


@pytest.fixture(scope="session", autouse=True)
def shared_models():
    with pytest.MonkeyPatch.context() as patch:
        share_graphs(patch)
        share_starters(patch)
        yield


@pytest.fixture(scope="session", autouse=True)
def shared_folder(tmp_path_factory):
    """The run's own. Each worker's lies in it."""
    own = tmp_path_factory.getbasetemp()
    os.environ[FOLDER_VARIABLE] = str(own.parent if "PYTEST_XDIST_WORKER" in os.environ else own)


@pytest.fixture(autouse=True)
def private_state_home(tmp_path, monkeypatch):
    """No test may find, or leave, a message in the user's own outbox."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(scope="session", autouse=True)
def private_feature_cache(tmp_path_factory):
    """Features stay out of the user's cache, whose downloads the tests do share."""
    os.environ["ROOMSEER_FEATURE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
