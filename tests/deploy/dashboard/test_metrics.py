"""/metrics and /healthz, over a real Mosquitto."""

import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from roomseer_deploy.dashboard.server import Endpoint, running_dashboard
from roomseer_deploy.history.database import history_file
from support.dashboard import BRISK, request, speaking_rooms, stamped
from support.sites import make_site, running_broker
from support.waiting import free_port, wait_until

ODD_TEXT = 'a"b\\c} 1'


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("site"), ["busy", "dark", "empty", "gone", "new"])
    with pytest.MonkeyPatch.context() as patch, running_broker(site) as broker:
        patch.setenv("ROOMSEER_WEBHOOK", f"http://127.0.0.1:{free_port()}/s3cret")
        patch.setattr("roomseer_deploy.history.database._BUSY_S", 0.01)
        with running_dashboard(site, Endpoint(require_token=True), BRISK) as dashboard:
            token = dashboard.token_file.read_text().strip()
            yield SimpleNamespace(site=site, broker=broker, url=dashboard.url, token=token)


def samples(office, gauge):
    answer = request(office.url, "/metrics", Authorization=f"Bearer {office.token}")
    assert answer.headers["content-type"].startswith("text/plain; version=0.0.4")
    assert "s3cret" not in answer.text
    (family,) = (
        each for each in text_string_to_metric_families(answer.text) if each.name == f"roomseer_{gauge}"
    )
    assert all(sample.labels.pop("site") == "hq" for sample in family.samples)
    return family.samples


def values(office, gauge):
    return {" ".join(sample.labels.values()): sample.value for sample in samples(office, gauge)}


def health(office):
    answer = request(office.url, "/healthz")
    return answer.status, answer.text.strip()


def test_each_room_has_what_is_known_of_it_and_nothing_else(office):
    with speaking_rooms(office.site) as rooms:
        rooms.state("busy", occupied=True, people=3, zones={"desk": 2, "door": None})
        sensors = {"camera": "failed", "microphone": ODD_TEXT}
        rooms.say(
            "busy", "health", stamped(sensors=sensors, temperature_c=51.5, outbox_depth=2, bundle=ODD_TEXT)
        )
        rooms.state("dark", occupied=None)
        rooms.say("dark", "health", stamped(sensors={"camera": "dark"}))
        rooms.state("empty", occupied=False, people=0)
        rooms.say("empty", "health", stamped(outbox_depth=10**400))
        rooms.state("gone", occupied=False, people=0, zones={"desk": 0})
        rooms.say("gone", "health", stamped(temperature_c=40))
        rooms.say("gone", "availability", "offline")
        rooms.alert("busy", "1")
    wait_until(lambda: values(office, "room_unreviewed_alerts")["busy"] == 1)
    wait_until(
        lambda: values(office, "room_online") == {"busy": 1, "dark": 1, "empty": 1, "gone": 0, "new": 0}
    )
    assert values(office, "room_needs_attention") == {"busy": 1, "dark": 0, "empty": 0, "gone": 1, "new": 1}
    assert values(office, "room_occupied") == {"busy": 1, "empty": 0}
    assert values(office, "room_people") == {"busy": 3, "empty": 0}
    assert values(office, "room_zone_people") == {"busy desk": 2}
    assert values(office, "room_sensor_status") == {"busy camera failed": 1, "dark camera dark": 1}
    assert values(office, "room_temperature_celsius") == {"busy": 51.5}
    assert values(office, "room_outbox_messages") == {"busy": 2}
    just_now = dict.fromkeys(["busy", "dark", "empty", "gone"], pytest.approx(time.time(), abs=60))
    assert values(office, "room_last_seen_timestamp_seconds") == just_now
    assert samples(office, "room_info")[0].labels["bundle"] == ODD_TEXT
    assert values(office, "notices_waiting") == {"webhook": 1}


def test_only_the_health_check_is_open(office):
    assert request(office.url, "/metrics").status == 401
    assert request(office.url, "/api/rooms/busy/pause", {"paused": False}).status == 401
    assert health(office) == (200, "ok")
    assert values(office, "broker_connected") == values(office, "history_writable") == {"": 1}


def test_it_is_unwell_while_its_history_cannot_be_written(office):
    with closing(sqlite3.connect(history_file(office.site))) as other, speaking_rooms(office.site) as rooms:
        other.execute("BEGIN IMMEDIATE")
        rooms.alert("busy", "2")
        wait_until(lambda: health(office) == (503, "the history cannot be written"))
        assert values(office, "history_writable") == {"": 0}
    wait_until(lambda: health(office) == (200, "ok"))


def test_without_its_broker_it_is_unwell_and_knows_nothing_of_the_rooms(office):
    office.broker.stop()
    wait_until(lambda: health(office) == (503, "no connection to the broker"))
    wait_until(lambda: values(office, "room_online") == {})
    assert values(office, "broker_connected") == {"": 0}
    assert values(office, "room_occupied") == values(office, "room_needs_attention") == {}
    pause = request(
        office.url, "/api/rooms/busy/pause", {"paused": True}, Authorization=f"Bearer {office.token}"
    )
    assert pause.status == 502 and "The pause was not sent" in pause.text
