"""The dashboard's server, between a real Mosquitto and a webhook on loopback."""

import csv
import ssl
import subprocess
import urllib.request
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from roomseer_deploy.dashboard.server import Endpoint, running_dashboard
from roomseer_deploy.site.storage import write_private
from roomseer_edge.core.errors import InputError
from roomseer_edge.mqtt.connection import Connection, Received
from support.command import COMMAND
from support.dashboard import BRISK, fetch, request, speaking_rooms, stamped, webhook_server
from support.sites import Client, make_site, running_broker
from support.waiting import wait_until


@pytest.fixture
def office(tmp_path, monkeypatch):
    monkeypatch.delenv("ROOMSEER_WEBHOOK", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    site = make_site(tmp_path / "site", ["a", "b"])
    with running_broker(site) as broker, speaking_rooms(site) as rooms, webhook_server() as hook:
        write_private(site.folder / "dashboard/webhook", hook.url)
        yield SimpleNamespace(site=site, broker=broker, rooms=rooms, hook=hook)


def serving(office, timing=BRISK, **options):
    return running_dashboard(office.site, Endpoint(**options), timing)


def taken(hook):
    return [post.body for post in hook.posts if post.status == 200]


def test_each_alert_reaches_the_webhook_once_across_repeats_failures_and_restarts(office, caplog):
    rooms, hook = office.rooms, office.hook
    hook.answers.put((429, {"Retry-After": "3600"}))
    with serving(office) as dashboard:
        rooms.alert("a", "1", message="<!channel> look")
        wait_until(lambda: fetch(dashboard.url, "/api/site")["webhook"]["fault"] == "it answers 429")
        rooms.alert("a", "2")
        wait_until(lambda: fetch(dashboard.url, "/api/site")["webhook"]["waiting"] == 2)
    assert len(hook.posts) == 1

    rooms.alert("a", "1")
    rooms.alert("b", "1", late=True)  # while the dashboard is down
    for answer in [(500, {}), (302, {"Location": hook.url})]:
        hook.answers.put(answer)
    hook.status_of = lambda body: 400 if body["roomseer"]["alert"]["id"] == "2" else 200
    with serving(office) as dashboard:
        wait_until(lambda: "gave up" in caplog.text)
        assert len(fetch(dashboard.url, "/api/alerts")) == 3
    first, last = taken(hook)
    rejections = max(3, len(hook.posts) - 6)  # more, if the later alert was slow to come
    assert [post.status for post in hook.posts] == [429, 500, 302, 200, *[400] * rejections, 200, 400]
    assert {post.key for post in hook.posts[:4]} == {first["roomseer"]["id"]} != {last["roomseer"]["id"]}
    assert "<" not in first["text"] and first["roomseer"]["alert"]["message"] == "<!channel> look"
    assert last["text"].startswith("hq · Alert in b: Breaking glass (delivered late; raised ")
    assert "s3cret" not in caplog.text


def test_a_webhook_that_rejects_everything_for_a_while_loses_nothing(office):
    for _ in range(8):
        office.hook.answers.put((400, {}))
    with serving(office):
        for alert_id in "123":
            office.rooms.alert("a", alert_id)
        wait_until(lambda: len(taken(office.hook)) == 3)
    assert sorted(notice["roomseer"]["alert"]["id"] for notice in taken(office.hook)) == ["1", "2", "3"]


def test_the_broker_keeps_a_message_until_it_is_acknowledged(office):
    def next_alert(acknowledge):
        address, filters = office.site.consumer_address(), ["roomseer/hq/+/alerts"]
        with closing(Connection(address, filters, "reader", is_persistent=True)) as connection:
            connection.wait_for_first_attempt()
            office.rooms.say("a", "alerts", next(numbers))
            news = []
            wait_until(lambda: news.extend(m for m in connection.poll() if isinstance(m, Received)) or news)
            if acknowledge:
                news[0].acknowledge()
                Client(connection).may_write("anywhere")  # once it is answered, the broker has read both
            return news[0].payload

    numbers = iter("123")
    assert [next_alert(acknowledge) for acknowledge in (False, True, True)] == [b"1", b"1", b"2"]


def test_the_webhook_hears_of_a_device_that_goes_and_returns_and_of_a_lost_broker(office):
    with serving(office, replace(BRISK, patience_s=0)) as dashboard:
        office.rooms.say("a", "availability", "offline")
        wait_until(lambda: len(office.hook.posts) == 1)
        office.rooms.state("a", occupied=False)
        wait_until(lambda: len(office.hook.posts) == 2)
        office.broker.stop()
        wait_until(lambda: len(office.hook.posts) == 3)
        assert {room["occupancy"] for room in fetch(dashboard.url, "/api/rooms")} == {"unknown"}
        assert fetch(dashboard.url, "/api/site")["broker_fault"]
    assert [body["text"] for body in taken(office.hook)] == [
        "hq · Gone silent: a",
        "hq · Reporting again: a",
        "hq · The dashboard has lost its broker",
    ]


def test_malformed_messages_do_no_harm_and_exports_hold_no_formula(office):
    rooms = office.rooms
    spoilt = [
        "{",
        "[" * 5000,
        " " * 500_000,
        '{"id": "\\ud800", "rule": "r", "time": 1e99}',
        '{"people": NaN}',
    ]
    with serving(office) as dashboard:
        for topic in ("state", "health", "alerts", "set/bundle", "reply/mute"):
            for content in spoilt:
                rooms.say("b", topic, content)
        rooms.say("b", "state", stamped(occupied="perhaps", people=10**400))
        rooms.say("b", "health", stamped(time="0001-01-01T00:00:00+23:59", problems=["x" * 9000]))
        for _ in range(2):
            rooms.alert("a", "+1", message='=HYPERLINK("x");=1', rule="@rule")

        def export(subject):
            text = request(dashboard.url, f"/api/export/{subject}.csv?room=a").text
            return list(csv.DictReader(text.removeprefix("\ufeff").splitlines()))

        wait_until(lambda: rooms.state("a", occupied=True, people=2, activity="=1+1") or export("occupancy"))
        wait_until(lambda: export("alerts"))
        (alert,), (span,) = export("alerts"), export("occupancy")
        assert (alert["message"], alert["rule"], alert["id"]) == ('\'=HYPERLINK("x");=1', "'@rule", "'+1")
        assert (span["occupancy"], span["people"], span["activity"]) == ("occupied", "2", "'=1+1")
        assert span["start"].endswith(("+01:00", "+02:00"))
        room = fetch(dashboard.url, "/api/rooms/b")
        assert room["occupancy"] == "unknown"
        assert room["problems"] == ["x" * 499 + "…", "The device's clock is wrong."]
        assert fetch(dashboard.url, "/api/site")["malformed"] >= 15
        for path, status in {
            "rooms/c": 404,
            "rooms/a/day?date=9999-12-31": 422,
            "alerts?limit=-1": 422,
        }.items():
            assert request(dashboard.url, f"/api/{path}").status == status
        assert (
            request(dashboard.url, "/api/alerts/1/verdict", {"is_right": True, "x": "x" * 9000}).status == 413
        )


def test_other_sites_and_other_names_are_refused(office):
    with serving(office) as dashboard:
        url, live = dashboard.url, "/api/rooms/a/live"
        assert request(url, live, {}, Origin=url.rstrip("/")).status == 200
        assert request(url, live, {}, Origin="http://other.example").status == 403
        assert request(url, live, {}, Origin="null").status == 403
        assert request(url, live, {}, Content_Type="text/plain").status == 415
        assert request(url, "/api/rooms", Sec_Fetch_Site="same-site").status == 403
        assert request(url, "/api/rooms", Host="127.0.0.1.other.example").status == 403
        assert request(url, "/api/rooms", X_Forwarded_For="192.0.2.1").status == 403
        headers = request(url, "/").headers
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert not any(name.lower().startswith("access-control") for name in headers)
        with pytest.raises(InputError, match="running already"), serving(office):
            pass


def test_it_serves_https_with_a_certificate_that_has_its_key(office, tmp_path):
    site, both = office.site, tmp_path / "both.pem"
    with pytest.raises(InputError, match="with its key"), serving(office, certificate=site.ca_file):
        pass
    both.write_text(
        site.broker_certificate_file.read_text() + (site.broker_folder / "broker.key").read_text()
    )
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.load_verify_locations(site.ca_file)
    with (
        serving(office, certificate=both) as dashboard,
        urllib.request.urlopen(dashboard.url, context=trust) as page,
    ):
        assert page.url.startswith("https://") and b"roomseer" in page.read()


def test_the_command_needs_no_key_asks_for_its_token_and_stops_cleanly(office):
    for key in office.site.folder.rglob("*.key"):
        key.unlink()
    command = [*COMMAND, "dashboard", "--site", office.site.folder, "--port", "0", "--require-token"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            token = (office.site.folder / "dashboard/token").read_text().strip()
            for path in ("/api/rooms", "/api/export/alerts.csv"):
                assert request(url, path).status == 401
                assert request(url, path, Authorization=f"Bearer {token[:-1]}").status == 401
                assert request(url, path, Authorization=f"Bearer {token}", Host="rooms.example").status == 200
        finally:
            process.terminate()
        assert token not in process.stdout.read()
    assert process.returncode == 0
