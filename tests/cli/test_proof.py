"""`roomseer test-alert`, over a real Mosquitto, with a dashboard and routes on loopback."""

import json
import secrets
import shutil
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest

from roomseer_deploy.dashboard.server import Endpoint, running_dashboard
from roomseer_deploy.fleet import route_proof
from roomseer_deploy.site.folder import Site
from roomseer_edge.mqtt.connection import Received
from support.dashboard import BRISK, fetch, speaking_rooms, stamped, webhook_server
from support.in_process import refusal, roomseer
from support.routes import mail_server, through_apprise, write_routes
from support.sites import logged_in, make_site, running_broker


@contextmanager
def answering_devices(site):
    """They report when asked, and raise test alerts."""

    def answer(connection):
        while not stop.is_set():
            for command in (each for each in connection.poll(0.05) if isinstance(each, Received)):
                prefix, _, name = command.topic.partition("set/")
                if name == "report":
                    connection.publish(f"{prefix}health", json.dumps(stamped()))
                elif name == "test-alert":
                    test = json.loads(command.payload)["id"]
                    alert = stamped(id=secrets.token_hex(4), rule="test", message="This is a test", test=test)
                    connection.publish(f"{prefix}alerts", json.dumps(alert))

    stop = threading.Event()
    with logged_in(site.operator_addresses()[0], ["roomseer/hq/+/set/+"]) as client:
        thread = threading.Thread(target=answer, args=(client.connection,))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("proof") / "site", ["a", "b"])
    with running_broker(site), speaking_rooms(site) as rooms, answering_devices(site):
        for name in "ab":
            rooms.state(name, occupied=False)
        yield site, rooms


@pytest.fixture
def site(office, tmp_path, monkeypatch):
    """A copy of its own."""
    monkeypatch.delenv("ROOMSEER_WEBHOOK", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return copy_of(office[0], tmp_path / "site")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(route_proof, "ANSWER_S", 0.1)
    monkeypatch.setattr(route_proof, "STRANGER_S", 0.1)


def copy_of(site, folder):
    return Site.open(shutil.copytree(site.folder, folder, ignore=shutil.ignore_patterns("data")))


def serving(site):
    return running_dashboard(site, Endpoint(), replace(BRISK, first_retry_s=600))


def report(site, *names, status=0):
    """What follows the lines about the devices."""
    lines = roomseer("test-alert", *names, "--site", site.folder, status=status).splitlines()
    count = len(names) or 2
    assert all("its alert arrived" in line for line in lines[:count])
    return lines[count:]


def test_every_route_of_the_room_is_tried_at_once_whatever_its_rules_and_hours(site, office):
    with mail_server() as smtp, webhook_server() as chat, serving(site) as dashboard:
        write_routes(
            site,
            mail={"url": f"{smtp.url}&to=desk@example.com", "rules": "alarm", "hours": "sun 03:00-03:01"},
            chat={"url": through_apprise(chat)},
            other={"rooms": "b"},
        )
        chat.status_of = lambda _: 500
        assert report(site, "a", status=1) == [
            "route mail: delivered",
            "route chat: failed: it answers 500",
            "route other: not tried, since no test alert came from its rooms",
        ]
        chat.status_of = lambda _: 200
        assert report(site, "a")[:2] == ["route mail: delivered", "route chat: delivered"]
        assert len(smtp.mails) == 2 and fetch(dashboard.url, "/api/site")["warnings"] == []
        assert (
            report(site, status=1)[2] == "route other: failed: it cannot be reached (ConnectionRefusedError)"
        )


def test_a_route_that_hangs_fails(site, monkeypatch):
    monkeypatch.setattr(route_proof, "PROGRESS_S", 1)
    released = threading.Event()
    with webhook_server() as hook:
        hook.status_of = lambda _: released.wait(30) and 200
        write_routes(site, slow={"webhook": hook.url})
        with serving(site):
            (line,) = report(site, "a", status=1)
            released.set()
    assert line.startswith("route slow: failed: ") and line.endswith("within 1 s")


def test_without_a_dashboard_it_fails_only_if_there_are_routes(site, impatient):
    assert report(site) == ["Nobody is notified: there is no route, and no dashboard is running."]
    write_routes(site, desk={})
    assert report(site, status=1) == [
        "route desk: failed: no dashboard is running. Start `roomseer dashboard`"
    ]
    write_routes(site, desk={"rooms": "c"})
    assert 'there is no room "c"' in refusal("test-alert", "--site", site.folder)


def test_it_knows_of_a_webhook_that_only_the_dashboard_has(site, tmp_path, monkeypatch, request):
    elsewhere = copy_of(site, tmp_path / "elsewhere")
    write_routes(elsewhere, desk={})
    with webhook_server() as hook:
        monkeypatch.setenv("ROOMSEER_WEBHOOK", hook.url)
        with serving(site):
            served, missing = report(elsewhere, "a", status=1)
            assert served == "route webhook: delivered" and len(hook.posts) == 1
            assert missing.startswith("route desk: failed: the running dashboard does not have it")
    monkeypatch.delenv("ROOMSEER_WEBHOOK")
    request.getfixturevalue("impatient")
    assert report(site, status=1)[0].startswith("route webhook: failed: no dashboard is running")
