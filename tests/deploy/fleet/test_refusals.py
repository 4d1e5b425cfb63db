"""One real device on the site's own broker. After each refusal, its old model still runs."""

import hashlib
import json
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from roomseer_deploy.fleet import shelf
from roomseer_deploy.fleet.session import surveyed
from roomseer_edge.bundle.external_data import names_external_data
from roomseer_edge.updates import chunks
from roomseer_edge.updates.instructions import BundleInstruction, Envelope, Parcel, digest
from roomseer_edge.updates.trust import Signer
from support.fleet import QUIET, push, running_device, write_bundle
from support.media import room_noise, write_wav
from support.sites import make_site, running_broker


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """It was installed with bundle 1, and has been pushed bundle 2."""
    folder = tmp_path_factory.mktemp("refusals")
    site, sound = make_site(folder / "site", ["a", "b"]), write_wav(folder / "room.wav", room_noise(5))
    installed = write_bundle(folder / "1.zip", "1")
    with running_broker(site), running_device(site, "a", sound, installed) as device, surveyed(site) as fleet:
        push(fleet, write_bundle(folder / "2.zip", "2"), ["a"])
        yield SimpleNamespace(fleet=fleet, device=device)


def instruction(room, parcel=None, device="a"):
    """Without a parcel, a rollback: so a refusal that failed would change the model at once."""
    return BundleInstruction(site="hq", device=device, serial=room.fleet.next_serial("bundle"), parcel=parcel)


def parcel_of(content, **fields):
    described = {
        "sha256": hashlib.sha256(content).hexdigest(),
        "size_bytes": len(content),
        "format_version": 1,
    }
    return Parcel(version="3", **described | fields)


def old_model_runs(room):
    states = len(room.device.on("health"))
    room.fleet.brokers.publish([(room.fleet.command_topic("a", "report"), b"{}")], retain=False)
    health = room.device.wait_for("health", after=states)
    return (health["bundle"], health["sensors"]["microphone"]) == ("2", "ok")


def refusal(room, envelope):
    room.fleet.brokers.publish([(room.fleet.command_topic("a", "bundle"), envelope)], retain=True)
    reply = room.device.wait_for("reply/bundle", id=digest(envelope), ok=False)
    assert old_model_runs(room)
    return reply["error"]


def failure(room, content, spoil=lambda topic: [], **parcel_fields):
    """A well-signed instruction for a bundle that the workstation's own checks would never have sent."""
    parcel = parcel_of(content, **parcel_fields)
    shelf.upload(room.fleet, parcel, content, QUIET)
    room.fleet.brokers.publish(spoil(f"{chunks.shelf_topic('hq')}{parcel.id}/"), retain=True)
    room.fleet.instruct([sent := instruction(room, parcel)])
    awaited = {"serial": sent.serial, "state": "failed"}
    health = room.device.wait_for(
        "health", lambda health: awaited.items() <= health["updates"]["bundle"].items()
    )
    assert (health["bundle"], health["sensors"]["microphone"]) == ("2", "ok")
    return health["updates"]["bundle"]["reason"]


def external_tensor():
    tensor = onnx.numpy_helper.from_array(np.zeros(4, np.float32), "weights")
    onnx.external_data_helper.set_external_data(tensor, "weights.bin")
    tensor.ClearField("raw_data")
    return tensor


def model_of(nodes=(), initializers=(), **fields):
    graph = onnx.helper.make_graph(nodes, "graph", [], [], initializers)
    return onnx.helper.make_model(graph, **fields).SerializeToString()


def test_an_unsigned_instruction_is_refused(room):
    bare = instruction(room).model_dump_json()
    assert "unsigned" in refusal(room, bare.encode())
    assert "signature" in refusal(room, Envelope(instruction=bare, signature="").model_dump_json().encode())
    assert "unsigned" in refusal(room, rb'{"v": 1, "instruction": "\ud800", "signature": ""}')


def test_the_wrong_key_is_refused_even_with_a_succession_of_its_own(room):
    stranger = Signer(Ed25519PrivateKey.generate()).succeeded()
    claim = stranger.successions[0].model_copy(update={"signed_by": room.fleet.signer.public_key})
    assert "key is wrong" in refusal(room, instruction(room).signed_by(Signer(stranger.private_key, [claim])))


def test_an_altered_instruction_is_refused(room):
    envelope = instruction(room, device="b").signed_by(room.fleet.signer)
    assert "altered" in refusal(room, envelope.replace(rb"\"b\"", rb"\"a\""))


def test_an_altered_bundle_is_refused(room, tmp_path):
    content = write_bundle(tmp_path / "3.zip", "altered").read_bytes()
    assert "chunk 1 of the bundle is altered" in failure(
        room, content, lambda topic: [(f"{topic}1", bytes(96_016))]
    )
    assert "hash that was signed" in failure(room, content, sha256="0" * 64)


def test_a_truncated_bundle_is_refused(room, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "ASK_AGAIN_S", 0.01)
    content = write_bundle(tmp_path / "3.zip", "truncated").read_bytes()
    assert "truncated" in failure(room, content, lambda topic: [(f"{topic}2", b"")])
    monkeypatch.undo()
    assert "damaged" in failure(room, content[:-5000])


def test_a_replayed_instruction_is_refused(room):
    old_rollback = instruction(room).model_copy(update={"serial": 5}).signed_by(room.fleet.signer)
    assert "replay" in refusal(room, old_rollback)


def test_a_bundle_that_is_too_new_is_refused(room):
    assert "too new" in failure(room, b"unread", format_version=3)
    assert "too new" in refusal(room, json.dumps({"v": 2}).encode())


def test_a_fresh_export_that_is_too_new_for_the_devices_runtime_fails_its_self_test(room, tmp_path):
    path = write_bundle(tmp_path / "3.zip", "3", {"sounds/bank.onnx": model_of(ir_version=99)})
    assert failure(room, path.read_bytes()) == "graph sounds/bank fails its self-test"


def test_an_oversized_bundle_or_instruction_is_refused(room):
    room.fleet.instruct([instruction(room, parcel_of(b"", size_bytes=10**9))])
    assert room.device.wait_for("reply/bundle", lambda reply: "oversized" in reply.get("error", ""))
    assert "oversized" in refusal(room, bytes(200_000))


def test_a_path_outside_the_bundle_is_refused(room, tmp_path):
    path = write_bundle(tmp_path / "3.zip", "3", {"../ledger.json": b"{}"})
    assert "'../ledger.json' leads outside the bundle" in failure(room, path.read_bytes())


def test_external_onnx_data_is_refused(room, tmp_path):
    path = write_bundle(
        tmp_path / "3.zip", "3", {"sounds/bank.onnx": model_of(initializers=[external_tensor()])}
    )
    assert "external file" in failure(room, path.read_bytes())


@pytest.mark.parametrize("is_external", [True, False])
def test_external_data_is_found_wherever_a_tensor_can_be(is_external):
    make, tensor = (
        onnx.helper,
        external_tensor() if is_external else onnx.numpy_helper.from_array(np.zeros(4)),
    )
    constant = make.make_node("Constant", [], ["x"], value=tensor)
    branch = make.make_graph([], "branch", [], [], [tensor])
    models = [
        model_of([constant]),
        model_of([make.make_node("If", ["c"], ["x"], then_branch=branch)]),
        model_of(
            [make.make_node("Constant", [], ["x"], sparse_value=make.make_sparse_tensor(tensor, tensor, [4]))]
        ),
        model_of(functions=[make.make_function("domain", "f", [], ["x"], [constant], [])]),
    ]
    assert [names_external_data(model) for model in models] == [is_external] * 4


def test_an_instruction_from_another_devices_topic_is_refused(room):
    assert "another device" in refusal(room, instruction(room, device="b").signed_by(room.fleet.signer))
