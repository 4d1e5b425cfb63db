"""The dashboard's server, between a real Mosquitto and a webhook on loopback."""

import csv
import subprocess
from contextlib import closing

from roomseer_edge.mqtt.connection import Connection, Received
from support.command import COMMAND
from support.dashboard import fetch, request, serving, stamped
from support.sites import Client
from support.waiting import wait_until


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

        state = {"occupied": True, "people": 2, "activity": "=1+1"}
        wait_until(lambda: rooms.say("a", "state", stamped(**state)) or export("occupancy"))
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
