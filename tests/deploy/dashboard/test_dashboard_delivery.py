"""Alerts reach the dashboard and its webhook through a broker that crashes, and with a disk that is full."""

import resource
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from roomseer_deploy.dashboard.server import Endpoint, running_dashboard
from roomseer_deploy.fleet.proof import arrivals
from roomseer_deploy.fleet.session import surveyed
from roomseer_deploy.history.database import open_history
from roomseer_deploy.history.forgetting import forget_room
from roomseer_edge.mqtt import journal
from support.command import COMMAND
from support.dashboard import BRISK, fetch, request, speaking_rooms, webhook_server
from support.fleet import running_device, write_bundle
from support.media import room_noise, write_wav
from support.sites import make_site, running_broker
from support.waiting import wait_until


@pytest.fixture
def office(tmp_path, monkeypatch):
    site = make_site(tmp_path / "site", ["a"])
    with running_broker(site) as broker, webhook_server() as hook:
        monkeypatch.setenv("ROOMSEER_WEBHOOK", hook.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield SimpleNamespace(site=site, broker=broker, hook=hook)


def posted(hook):
    return [post.body["roomseer"]["alert"]["id"] for post in hook.posts]


def journal_place(site):
    with open_history(site) as history:
        return history.execute("SELECT max(alert_id) FROM journals").fetchone()[0]


def test_the_journal_brings_what_a_broker_lost_but_nothing_older_or_forgotten(office, monkeypatch):
    def raise_alerts(count):
        with surveyed(site) as fleet:
            for _ in range(count):
                assert list(arrivals(fleet, fleet.chosen(None)))

    site, folder = office.site, office.site.folder.parent
    monkeypatch.setattr(journal, "PAGE_ALERTS", 2)
    sound, bundle = write_wav(folder / "room.wav", room_noise(5)), write_bundle(folder / "1.zip", "1")
    with running_device(site, "a", sound, bundle) as device:
        raise_alerts(1)
        device.wait_for("health", lambda health: health["last_alert"])
        with open_history(site):  # a first run, whose session the broker has lost
            pass
        raise_alerts(5)
        ids = [alert["id"] for alert in device.on("alerts")]
        with running_dashboard(site, Endpoint(), BRISK) as dashboard:
            wait_until(lambda: ids[-1] in posted(office.hook))
            assert [alert["id"] for alert in fetch(dashboard.url, "/api/alerts")] == ids[:0:-1]
            assert posted(office.hook) == ids[1:]
            forget_room(site, "a")
            wait_until(lambda: journal_place(site) == ids[-1])  # it has been asked again
            raise_alerts(1)
            ids = [alert["id"] for alert in device.on("alerts")]
            wait_until(lambda: ids[-1] in posted(office.hook))
            assert [alert["id"] for alert in fetch(dashboard.url, "/api/alerts")] == ids[-1:]
    assert posted(office.hook) == ids[1:]
    assert [alert["previous"] for alert in device.on("alerts")] == [None, *ids[:-1]]


@contextmanager
def dashboard_process(site, launcher=()):
    command = [*launcher, *COMMAND, "dashboard", "--site", site.folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.terminate()
    assert process.returncode == 0


def limit_files(process, size_bytes):
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size_bytes, resource.RLIM_INFINITY))


@pytest.mark.parametrize("launcher", [(), ("prlimit", "--fsize=0:")], ids=["fills", "is full at the start"])
def test_a_dashboard_with_a_full_disk_keeps_notifying_and_records_later(office, launcher):
    with speaking_rooms(office.site) as rooms:
        with running_dashboard(office.site, Endpoint(), BRISK):
            rooms.alert("a", "before")
            wait_until(lambda: office.hook.posts)
        with dashboard_process(office.site, launcher) as (process, url):
            limit_files(process, 0)
            ids = [str(number) for number in range(30)]  # more than a broker sends unacknowledged
            for alert_id in ["before", *ids, *ids[:3], "last"]:
                rooms.alert("a", alert_id)
            wait_until(lambda: "last" in posted(office.hook))
            assert "Free some space" in fetch(url, "/api/site")["warnings"][0]
            assert request(url, "/api/alerts/1/verdict", {"is_right": True}).status == 507
            limit_files(process, resource.RLIM_INFINITY)
    assert posted(office.hook) == ["before", *ids, "last"]
    with running_dashboard(office.site, Endpoint(), BRISK) as dashboard:
        assert len(fetch(dashboard.url, "/api/alerts")) == 32
        assert fetch(dashboard.url, "/api/site")["warnings"] == []
