"""The outbox, update ledger and samples of the first release, on a device that runs the present code."""

import json
import subprocess
from contextlib import contextmanager

from released.common import BUNDLE, SPECIMENS, write_room
from roomseer_deploy.samples import collected
from roomseer_edge.config.device import Config
from roomseer_edge.mqtt.connection import Received
from roomseer_edge.mqtt.outbox import Outbox
from roomseer_edge.updates.ledger import Ledger
from support.command import COMMAND, payloads
from support.in_process import roomseer, run_messages
from support.media import room_noise, visit, write_wav
from support.sites import logged_in, running_broker
from support.waiting import wait_until


def expected_letters():
    """Those that were written, and then an end for the event that was left open."""
    letters = [tuple(json.loads(line)) for line in (SPECIMENS / "letters.jsonl").read_text().splitlines()]
    topic, start = letters[-2]
    return [*letters, (topic, start | {"phase": "end", "t": 143.8, "interrupted": True})]


def connected_to(site, device):
    return (*device.options, "--publish", "--broker", site.settings.broker)


@contextmanager
def running(site, device, tmp_path):
    quiet = write_wav(tmp_path / "quiet.wav", room_noise(5))
    command = [*COMMAND, "run", quiet, "--realtime", "--loop", *connected_to(site, device)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield
        finally:
            process.terminate()
            process.communicate()


def test_the_outbox_has_its_letters_in_order(device):
    outbox = Outbox(device.state)
    outbox.close()
    assert [(letter.topic, json.loads(letter.payload)) for letter in outbox] == expected_letters()
    assert (len(outbox), outbox.dropped, outbox.fault) == (8, 1, None)


def test_the_ledger_is_read_whole(device):
    written = json.loads((device.state / "updates/ledger.json").read_text())
    assert Ledger(device.state).entries.model_dump(mode="json", exclude_unset=True) == written


def test_a_device_delivers_its_letters_and_runs_what_it_was_pushed(local_site, device, tmp_path):
    ledger = json.loads((device.state / "updates/ledger.json").read_text())
    scene = write_room(tmp_path / "visit.mp4", 8, [visit(3, 20)], "plum", room_noise(8))
    filters, received = ["roomseer/hq/+/alerts", "roomseer/hq/+/events/alarm"], []

    def receive():
        news = consumer.connection.poll()
        received.extend((each.topic, json.loads(each.payload)) for each in news if isinstance(each, Received))

    with running_broker(local_site), logged_in(local_site.consumer_address(), filters) as consumer:
        messages = run_messages(scene, *connected_to(local_site, device))
        wait_until(lambda: len(received) >= 9, step=receive)

    *letters, (_, alert) = received
    assert letters == [(topic, payload | {"late": True}) for topic, payload in expected_letters()]
    assert (alert["rule"], alert["message"]) == ("at_the_desk", "Somebody is at the desk")
    assert payloads(messages, "state")[-1]["zones"] == {"desk": 1}
    assert payloads(messages, "events/object")[0]["object"] == "plum"

    health = payloads(messages, "health")[-1]
    updates = health["updates"]
    assert health["bundle"] == "released-2"
    assert {kind: updates[kind] for kind in ledger["outcomes"]} == ledger["outcomes"]
    assert updates["key"] == local_site.settings.signing_key != ledger["installed_key"]
    assert list(updates["protections"].values()) == ["privacy mask window"]
    config = Ledger(device.state).config(Config.read(device.options[1]))
    assert config.certificate_file.name == ledger["certificate"]


def test_collected_samples_are_read_whole(site):
    written = [json.loads(path.read_text()) for path in sorted(site.samples_folder.glob("*/*.json"))]
    assert [sample.model_dump(mode="json", exclude_unset=True) for sample in collected(site)] == written
    assert [(sample["verdict"], sample["label"]) for sample in written] == [("wrong", "kettle")] * 6


def test_a_device_hands_over_its_encrypted_samples_and_obeys_a_rollback(local_site, device, tmp_path):
    decrypted_by_the_release, site_option = collected(local_site), ("--site", local_site.folder)
    for path in local_site.samples_folder.glob("*/*.json"):
        path.unlink()
    device.options += ("--bundle", BUNDLE)
    with running_broker(local_site), running(local_site, device, tmp_path):
        assert "room-101: 6 new" in roomseer("collect", "room-101", *site_option)
        assert "done, running released-1" in roomseer("rollback", "--to", "room-101", *site_option)
    assert collected(local_site) == decrypted_by_the_release
