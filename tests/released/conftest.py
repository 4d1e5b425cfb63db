"""Fresh copies of the specimens. Unpacking dates them today, so no sample is old enough to expire."""

import shutil
from types import SimpleNamespace

import pytest

from released.common import INSTALLED_FOLDER, SPECIMENS
from roomseer_deploy.site.creation import complete
from roomseer_deploy.site.folder import Site
from support.waiting import free_port


@pytest.fixture
def site(tmp_path):
    """Nothing may call its broker, whose port may be anybody's. For that there is `local_site`."""
    shutil.unpack_archive(SPECIMENS / "site.zip", tmp_path / "site")
    return Site.open(tmp_path / "site")


@pytest.fixture
def local_site(site):
    """The same, with its broker on free ports of this machine."""
    broker = f"mqtts://127.0.0.1:{free_port()}"
    site.update(broker=broker, account_port=free_port(), former_brokers=None, broker_dir=None)
    complete(site)
    return site


@pytest.fixture
def device(tmp_path):
    """The files of room-101, and the `options` that name them to a command."""
    folder, state = tmp_path / "device", tmp_path / "state"
    shutil.unpack_archive(SPECIMENS / "device.zip", folder)
    shutil.unpack_archive(SPECIMENS / "state.zip", state)
    ledger = state / "updates/ledger.json"
    ledger.write_text(ledger.read_text().replace(INSTALLED_FOLDER, str(folder)))
    return SimpleNamespace(state=state, options=("--config", folder / "device.toml", "--state-dir", state))
