"""Which starter a command builds on, and what a task that was trained on another can join."""

import shutil

import pytest

from roomseer_edge.audio import descriptors, yamnet
from roomseer_edge.bundle.networks import YAMNET, YAMNET_SHA256
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_export.fitted import FittedTask
from support.command import payloads
from support.in_process import json_lines, refusal, roomseer, run_messages
from support.media import mixed, room_noise, smoke_alarm, write_wav, zipper

pytestmark = pytest.mark.usefixtures("quick_zips")


@pytest.fixture
def clips(tmp_path, monkeypatch):
    monkeypatch.setattr("roomseer_trainer.tasks.sounds.MIN_TAKES", 50)
    (tmp_path / "clips/zipper").mkdir(parents=True)
    for seed in range(5):
        write_wav(tmp_path / f"clips/zipper/{seed}.wav", zipper(seed))
    return tmp_path / "clips"


def assert_knows_a_zipper_and_an_alarm(bundle, folder):
    scene = write_wav(folder / "scene.wav", mixed(room_noise(9), (1, zipper(9)), (5, smoke_alarm())))
    sent = run_messages(scene, "--bundle", bundle)
    assert "zipper" in {state["sound"] for state in payloads(sent, "state")}
    assert [alert["rule"] for alert in payloads(sent, "alerts")] == ["alarm"]


def test_each_starter_says_what_it_hears_with(starter, yamnet_starter, released_starter):
    assert starter.task("sounds").features == descriptors.FEATURES
    assert yamnet_starter.task("sounds").features == yamnet.FEATURES
    assert YAMNET_SHA256[:16] in yamnet.FEATURES
    assert yamnet_starter.version == f"{starter.version}+mediapipe+yamnet+yolox+yunet"
    assert starter.version != released_starter.version
    for name, entry in released_starter.manifest.tasks.items():
        assert starter.task(name).labels == yamnet_starter.task(name).labels == entry.labels


def test_a_class_is_trained_exported_evaluated_and_named_on_yamnet(yamnet_starter, clips, tmp_path):
    fitted, out = tmp_path / "fitted", tmp_path / "2.zip"
    roomseer("train", "sounds", clips, "--out", fitted)
    assert FittedTask.load_all(fitted)[0].entry.features == yamnet.FEATURES
    roomseer("export", fitted, "--version", "2", "--out", out)
    assert_knows_a_zipper_and_an_alarm(out, tmp_path)
    assert json_lines("evaluate", out, "sounds", clips, "--json")[0]["accuracy"] == 1
    clip = next(clips.rglob("*.wav"))
    assert json_lines("listen", clip, "--json") == json_lines(
        "listen", clip, "--json", "--bundle", yamnet_starter.origin
    )
    for flags in ((), ("--replace",)):
        said = refusal("export", fitted, "--base", STARTER_PATH, "--version", "3", "--out", out, *flags)
        assert "trained on networks/yamnet, which the base lacks" in said


@pytest.mark.parametrize("name", ["starter", "released_starter"])
def test_a_class_that_was_trained_without_yamnet_joins_its_own_starter(
    request, yamnet_starter, name, clips, tmp_path, caplog
):
    base, fitted, out = request.getfixturevalue(name), tmp_path / "fitted", tmp_path / "2.zip"
    roomseer("train", "sounds", clips, "--out", fitted, "--base", base.origin)
    shutil.rmtree(clips)
    roomseer("export", fitted, "--version", "2", "--out", out)
    assert f"trained on {base.version}+mediapipe{'+yolox+yunet' * (name == 'starter')}," in caplog.text
    exported = Bundle.read(out)
    assert exported.has_graph("networks/blazeface") and not exported.has_graph(YAMNET)
    assert exported.task("events") == base.task("events")
    assert_knows_a_zipper_and_an_alarm(out, tmp_path)
