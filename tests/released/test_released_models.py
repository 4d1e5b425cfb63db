"""The bundle, fitted tasks, retraining memory and recorded object of the first release."""

import json
import shutil
import zipfile
from itertools import groupby

import numpy as np
import pytest

from released.common import BUNDLE, SPECIMENS, kettle, write_room
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_export.fitted import FittedTask
from roomseer_trainer.retrain.memory import Memory
from support.command import payloads, starts
from support.in_process import json_lines, printed, roomseer, run_messages
from support.media import mixed, room_noise, smoke_alarm, visit, write_wav, zipper

LABELS = {
    "sounds": ["alarm", "ambient", "other", "silence", "zipper"],
    "presence": ["nobody", "one_active", "one_still", "several"],
    "events": ["alarm"],
    "objects": ["melon"],
}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    sound = mixed(room_noise(13, seed=9), (1, zipper(9)), (7, smoke_alarm()))
    return write_room(tmp_path_factory.mktemp("scene") / "room.mp4", 13, [visit(3, 10)], "melon", sound)


def changes(messages, field):
    return [value for value, _ in groupby(state[field] for state in payloads(messages, "state"))]


def assert_senses_the_scene(scene, bundle, version):
    messages = run_messages(scene, "--bundle", bundle)
    assert changes(messages, "people") == [None, 0, 1, 0]
    assert {"ambient", "zipper", "alarm"} <= set(changes(messages, "sound"))
    assert [event["object"] for event in starts(messages, "object")] == ["melon"]
    (alert,) = payloads(messages, "alerts")
    assert (alert["rule"], alert["event"]["bundle"]) == ("alarm", version)
    assert alert["t"] == pytest.approx(7, abs=0.5)


def test_the_bundle_holds_its_tasks_and_passes_its_self_test():
    bundle = Bundle.read(BUNDLE)
    bundle.self_test()
    assert (bundle.version, bundle.manifest.room) == ("released-1", None)
    assert {name: entry.labels for name, entry in bundle.manifest.tasks.items()} == LABELS
    assert bundle.task("events").inputs == {"sounds": ["alarm"]}


def test_the_bundle_senses_a_room(scene):
    assert_senses_the_scene(scene, BUNDLE, "released-1")


@pytest.mark.parametrize("name", LABELS)
def test_a_fitted_task_equals_what_the_release_exported_from_it(name):
    fitted = FittedTask.load(SPECIMENS / f"{name}.fitted.npz")
    with zipfile.ZipFile(BUNDLE) as bundle:
        entry = json.loads(bundle.read("manifest.json"))["tasks"][name]
        assert {key: getattr(fitted.entry, key) for key in entry} == entry
        assert (fitted.name, fitted.card) == (name, bundle.read(f"{name}/card.md").decode())
        np.testing.assert_equal(fitted.tables, dict(np.load(bundle.open(f"{name}/tables.npz"))))


def test_the_fitted_tasks_export_to_a_bundle_that_senses_the_same(scene, tmp_path):
    out = tmp_path / "again.zip"
    roomseer("export", SPECIMENS, "--base", BUNDLE, "--replace", "--version", "again", "--out", out)
    assert_senses_the_scene(scene, out, "again")


def test_fitted_tasks_join_the_present_starter(tmp_path):
    for name in ("presence", "objects"):
        shutil.copy(SPECIMENS / f"{name}.fitted.npz", tmp_path)
    roomseer("export", tmp_path, "--base", STARTER_PATH, "--version", "2", "--out", tmp_path / "2.zip")
    merged = Bundle.read(tmp_path / "2.zip")
    merged.self_test()
    assert merged.task("objects").labels == ["melon"]


def test_the_retraining_memory_belongs_to_the_retrained_bundle(site):
    (pushed,) = site.bundles_folder.iterdir()
    (file,) = (site.folder / "retrained/memory").iterdir()
    memory = Memory.of(FittedTask.from_bundle(Bundle.read(pushed), "sounds"), file.parent)
    assert [(each.label, each.rival) for each in memory.exemplars] == [("kettle", "alarm")] * 10
    for field in ("key", "mean", "variance"):
        stored = np.load(file)[f"pools-1/{field}"]
        np.testing.assert_array_equal([getattr(each, field) for each in memory.exemplars], stored)


def test_a_lesson_outlasts_its_samples_through_the_next_retraining(site, tmp_path):
    """The kettle's samples are overwritten with those of another sound, so only the memory has it."""
    (pushed,) = site.bundles_folder.iterdir()
    for path in site.samples_folder.glob("room-101/*.json"):
        sample = json.loads(path.read_text())
        for pool in sample["statistics"]["sounds"]["pools"]:
            pool["means"][2] += 20
        lesson = {"id": f"new-{path.stem}", "reason": "taught", "label": "grinder"}
        path.write_text(json.dumps(sample | lesson | dict.fromkeys(["rule", "event", "thought", "verdict"])))
    retrain = ("retrain", "--base", pushed, "--out", tmp_path / "3.zip", "--site", site.folder)
    memory = (site.folder / "retrained/memory").rename(tmp_path / "mislaid")
    assert "would forget what the base learned of `kettle`" in printed(*retrain, status=1)[1]
    memory.rename(site.folder / "retrained/memory")
    roomseer(*retrain)
    assert {"kettle", "grinder"} <= set(Bundle.read(tmp_path / "3.zip").task("sounds").labels)

    noise = write_wav(tmp_path / "kettle.wav", mixed(room_noise(8), (3, kettle())))
    assert "kettle" in changes(run_messages(noise, "--bundle", tmp_path / "3.zip"), "sound")


def test_the_recorded_object_is_recognised_and_the_discarded_one_is_not(device, tmp_path):
    options = ("--bundle", BUNDLE, "--state-dir", device.state)
    plum = {"object": "plum", "note": "Zurück in die Küche", "clip": "plum.mp4"}
    assert json_lines("objects", "list", "--json", *options) == [[plum | {"views": 3}]]

    def seen(name):
        messages = run_messages(write_room(tmp_path / f"{name}.mp4", 2, shown=name), *options)
        return [{key: event[key] for key in plum} for event in starts(messages, "object")]

    assert (seen("plum"), seen("melon")) == ([plum], [])
