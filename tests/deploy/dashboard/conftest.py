from types import SimpleNamespace

import pytest

from roomseer_deploy.site.storage import write_private
from support.dashboard import speaking_rooms, webhook_server
from support.sites import make_site, running_broker


@pytest.fixture
def office(tmp_path, monkeypatch):
    """Two rooms, their broker and a webhook, for a test that starts the dashboard itself."""
    monkeypatch.delenv("ROOMSEER_WEBHOOK", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    site = make_site(tmp_path / "site", ["a", "b"])
    with running_broker(site) as broker, speaking_rooms(site) as rooms, webhook_server() as hook:
        write_private(site.folder / "dashboard/webhook", hook.url)
        yield SimpleNamespace(site=site, broker=broker, rooms=rooms, hook=hook)
