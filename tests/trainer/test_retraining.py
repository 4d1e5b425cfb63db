"""Retraining, on pools that are made up from the starter's own class models."""

import json
import os
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from roomseer_cli.retrain import retrain as retrain_command
from roomseer_cli.retrain.base import deployed_bundle
from roomseer_deploy.fleet.device import Device, Report
from roomseer_edge.bundle.reader import RELEASED_STARTER_PATHS, Bundle
from roomseer_edge.core.errors import FailureError, InputError
from roomseer_edge.samples.sample import Sample
from roomseer_edge.tasks.banks import posteriors
from roomseer_export.bundle import write_bundle as save_bundle
from roomseer_trainer.retrain import consistency, guard, memory, retrain, summary
from roomseer_trainer.retrain.folds import deal
from roomseer_trainer.retrain.labels import with_labels
from roomseer_trainer.retrain.memory import Exemplar
from support.fleet import write_bundle
from support.pools import BASE, RATTLE, SOUNDS, adapted, glass_alerts, samples_round
from support.sites import make_site


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr(guard, "DRAWS", 400)


def real_glass(count, verdict):
    draws = SOUNDS.draw("glass_break", 10 * count, np.random.default_rng(1))
    sure = draws[np.argsort(-SOUNDS.log_likelihoods(draws).max(axis=1))][:count]
    return glass_alerts(sure, verdict, first=100, spread=0.05)


def answer(bundle, task, reading, ticks=3):
    """By the graph that a device runs."""
    entry = bundle.task(task)
    log_likelihoods = bundle.graph(f"{task}/bank")(
        sequences=np.tile(reading, (1, ticks, 1)).astype(np.float32)
    )[0]
    return entry.settings.get("models", entry.labels)[log_likelihoods.argmax()]


def test_wrong_alerts_are_learned_once_and_a_changed_verdict_is_unlearned(tmp_path):
    wrong = glass_alerts([RATTLE] * 8, "wrong")
    first = retrain(BASE, wrong + real_glass(4, "right"))
    bundle = adapted(first, memory_folder=tmp_path)
    assert (answer(BASE, "sounds", RATTLE), answer(bundle, "sounds", RATTLE)) == ("glass_break", "other")
    assert first.adaptations[0].losses["glass_break"] < 0.02
    draws = SOUNDS.draw("glass_break", 50, np.random.default_rng(0))
    on_device = bundle.graph("sounds/bank")(
        sequences=np.repeat(draws[:, None], 3, axis=1).astype(np.float32)
    )[0]
    assert np.allclose(
        posteriors(on_device), posteriors(first.adaptations[0].bank.log_likelihoods(draws)), atol=1e-3
    )

    assert "no new labelled sample" in retrain(bundle, wrong, memory_folder=tmp_path).refusal
    right = glass_alerts([RATTLE] * 8, "right")
    for count in (1, 2):  # the same sound cannot be both heard and silenced
        assert retrain(bundle, right[:count] + wrong[count:], memory_folder=tmp_path).refusal
    undone = adapted(retrain(bundle, right, memory_folder=tmp_path), bundle)
    assert undone.members["sounds/bank.onnx"] == BASE.members["sounds/bank.onnx"]


def test_a_new_class_outlasts_its_samples_by_a_memory_that_stays_out_of_the_bundle(tmp_path):
    whistle = SOUNDS.centre("other") + 3 * (np.arange(43) < 3)
    lessons = samples_round([whistle] * 4, label="whistle")
    taught = adapted(retrain(BASE, lessons), memory_folder=tmp_path)
    pool = np.array(lessons[0].statistics["sounds"].pools[0].means).tobytes()
    assert pool in next(tmp_path.iterdir()).read_bytes()
    assert not any(pool in content for content in taught.members.values())

    wrong = glass_alerts([RATTLE] * 5, "wrong", first=10)
    assert "would forget what the base learned of `whistle`" in retrain(taught, wrong).refusal
    later = adapted(retrain(taught, wrong, memory_folder=tmp_path), taught)
    without_memory = adapted(retrain(taught, lessons + wrong), taught)
    assert without_memory.members["sounds/bank.onnx"] == later.members["sounds/bank.onnx"]
    assert [answer(later, "sounds", each) for each in (whistle, RATTLE)] == ["whistle", "other"]
    assert later.members["sounds/card.md"].count(b"Retrained") == 1


def test_one_room_gets_its_own_lower_layer_and_only_the_fleet_a_new_activity():
    screen = np.array([3, 0, 0, 0.9, 0.2, 0.9, 0.0])
    lunch = np.array([0, 0, 0, 0, 1, 0, 0, 0, 1, 0.0])
    about = {"reason": "alert", "state": "occupied", "thought": "one_active", "verdict": "wrong"}
    samples = [
        *samples_round([screen] * 5, "presence", spread=0.02, **about),
        *samples_round([lunch] * 4, "activity", first=10, spread=0.05, label="lunch"),
    ]
    assert retrain(BASE, samples, room="b").refusal
    for_room = adapted(retrain(BASE, samples, room="a"))
    assert answer(BASE, "presence", screen) != "nobody" == answer(for_room, "presence", screen)
    assert for_room.members["activity/bank.onnx"] == BASE.members["activity/bank.onnx"]
    for_all = adapted(retrain(BASE, samples))
    assert answer(for_all, "activity", lunch, ticks=16) == "lunch"
    talk = np.array([0.9, 0, 0, 0.1, 0, 0, 0, 0, 1, 0])
    assert answer(for_all, "activity", talk, ticks=16) == "face_to_face"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("field", ["label", "verdict"])
def test_scrambled_labels_are_refused(field, seed):
    samples = glass_alerts([RATTLE] * 8, "wrong") + real_glass(6, "right")
    if field == "label":
        labels = ["speech", "typing", "music"] * 4
        samples = [
            samples_round([SOUNDS.centre(name)], first=n, label=name)[0] for n, name in enumerate(labels)
        ]
    values = np.random.default_rng(seed).permutation([getattr(each, field) for each in samples]).tolist()
    scrambled = [each.model_copy(update={field: value}) for each, value in zip(samples, values, strict=True)]
    result = retrain(BASE, scrambled, seed=seed)
    assert "look scrambled" in result.refusal
    assert not result.tasks


def test_real_glass_among_the_wrong_alerts_is_left_out_and_listed_and_rare_names_are_other(tmp_path):
    names = ["keys", "keys", "key", "keyring", "dropped_keys", None]
    keys = [glass_alerts([RATTLE], "wrong", first=n, label=name)[0] for n, name in enumerate(names)]
    (slip,) = real_glass(1, "wrong")
    result = retrain(BASE, [*keys, slip])
    (adaptation,) = result.adaptations
    assert summary.to_check(result) == [slip]
    assert [each.label for each in adaptation.exemplars] == ["other"] * 6
    assert summary.scores(result, adaptation, *adaptation.findings) == (0, 6, 6)
    assert adaptation.bank.scores(np.array([slip.statistics["sounds"].pools[0].means]))["glass_break"] > 0.9


def test_verdicts_too_few_to_beat_the_shuffles_pass_if_a_model_bears_them_out(monkeypatch):
    monkeypatch.setattr(consistency, "MAX_CHANCE", -1)
    assert retrain(BASE, glass_alerts([RATTLE] * 5, "wrong") + real_glass(3, "right")).refusal is None


def test_too_few_samples_real_glass_marked_wrong_and_a_quiet_lesson_change_nothing():
    assert "too few samples" in retrain(BASE, glass_alerts([RATTLE] * 2, "wrong")).refusal
    assert "cannot be told from the real thing" in retrain(BASE, real_glass(10, "wrong")).refusal
    quiet = [each.model_dump() for each in samples_round([SOUNDS.centre("ambient")] * 4, label="alarm")]
    for fields in quiet:
        fields["statistics"]["sounds"]["pools"][0]["scores"] = {"ambient": 1.0}
    assert not retrain(BASE, [Sample(**fields) for fields in quiet]).tasks


def test_days_or_rooms_are_held_out_where_there_are_several_and_overlapping_samples_stay_together():
    def dealt(*changes):
        return deal([Sample(id="s", reason="alert", bundle="1", task="sounds", **each) for each in changes])

    assert dealt({"time": "2020-01-01"}, {"time": "2020-01-02"}, {"time": "2020-01-01"}) == (
        "days",
        [0, 1, 0],
    )
    assert dealt({"device": "a"}, {"device": "b"}, {"device": "b"}) == ("rooms", [0, 1, 1])
    assert dealt({"t": 1}, {"t": 3}, {"t": 30}) == ("episodes", [0, 0, 1])


def test_the_memory_is_capped_without_losing_a_rare_sound(monkeypatch):
    monkeypatch.setattr(memory, "MAX_EXEMPLARS", 5)
    means = [*np.random.default_rng(0).normal(size=(30, 2)), np.full(2, 9.0)]
    kept = memory.within_capacity([Exemplar(str(n), "other", "alarm", x, x) for n, x in enumerate(means)])
    assert len(kept) == 5
    assert "30" in [each.key for each in kept]


def test_labels_come_from_a_spreadsheet(tmp_path):
    samples, path = glass_alerts([RATTLE] * 2, None, reason="doubt"), tmp_path / "labels.csv"
    path.write_text("Device;ID;Label\na;s-1;other\n")
    assert [each.label for each in with_labels(samples, path, {"sounds": SOUNDS.labels})] == [None, "other"]
    path.write_text("label,note,id,device\nDoor slam,,s-0,a\nother\n")
    assert with_labels(samples, path, {"sounds": SOUNDS.labels})[0].label == "door_slam"
    path.write_text("device,id,label\na,s-1,othre\n")
    with pytest.raises(InputError, match=r"row 2.*Write other"):
        with_labels(samples, path, {"sounds": SOUNDS.labels})


@pytest.fixture
def site(tmp_path):
    site = make_site(tmp_path / "site", ["a"])
    site.bundles_folder.mkdir(exist_ok=True)
    write_bundle(site.bundles_folder / "x.zip", "7")
    return site


def devices_run(monkeypatch, site, **versions):
    devices = {name: Device(name, report=Report(bundle=version)) for name, version in versions.items()}
    fleet = SimpleNamespace(site=site, devices=devices)
    monkeypatch.setattr("roomseer_cli.retrain.base.surveyed", lambda _: nullcontext(fleet))


def test_the_base_is_what_the_devices_run(site, monkeypatch):
    for_c = Bundle(BASE.manifest.model_copy(update={"version": "8", "room": "c"}), BASE.members)
    save_bundle(for_c, site.bundles_folder / "y.zip")
    devices_run(monkeypatch, site, a="7", b=BASE.version, c="8")
    with pytest.raises(InputError, match=r"different bundles: '7' in a; '.*' in b\. .*--base"):
        deployed_bundle(site, None)
    assert deployed_bundle(site, "c").version == "8"
    devices_run(monkeypatch, site, a="starter-0.1.0", b="starter-0.1.0", c="8")  # as they were flashed
    assert deployed_bundle(site, None).origin == RELEASED_STARTER_PATHS[0]
    devices_run(monkeypatch, site, a=BASE.version, b=BASE.version, c="8")  # rolled back
    assert deployed_bundle(site, None).version == BASE.version

    def unreachable(_):
        raise InputError("Broker", "it does not answer", "Check that it is running")

    monkeypatch.setattr("roomseer_cli.retrain.base.surveyed", unreachable)
    assert deployed_bundle(site, None).version == BASE.version
    os.utime(site.samples_folder / "running.json", (0, 0))
    with pytest.raises(InputError, match=r"pushed since.*--base"):
        deployed_bundle(site, None)


def test_the_command_reports_and_writes_only_a_better_bundle_and_privately(
    site, tmp_path, capsys, monkeypatch
):
    devices_run(monkeypatch, site, a="7")

    def run(samples, **options):
        (site.samples_folder / "a").mkdir(parents=True, exist_ok=True)
        for sample in samples:
            (site.samples_folder / "a" / f"{sample.id}.json").write_text(sample.model_dump_json())
        retrain_command(site=site.folder, as_json=True, **options)
        return json.loads(capsys.readouterr().out.splitlines()[-1])

    (older := tmp_path / "better.zip").write_text("older")
    with pytest.raises(FailureError, match=r"too few.*better.zip is from before"):
        run(glass_alerts([RATTLE], "wrong", bundle="7"), out=older)
    assert older.read_text() == "older"
    assert "<code>other, not glass_break</code>" in (tmp_path / "better.report.html").read_text()

    doubt = glass_alerts([RATTLE], None, first=20, reason="doubt", bundle="7")
    (outdated,) = samples_round([RATTLE[:40]], first=21, label="other", bundle="7")
    result = run([*glass_alerts([RATTLE] * 5, "wrong", bundle="7"), *doubt, outdated], room="a")
    assert (result["base"], [each["id"] for each in result["worth_labelling"]]) == ("7", ["s-20"])
    assert result["skipped"] == {"made with other features of `sounds` than the base has": 1}
    manifest = Bundle.read(tmp_path / result["bundle"]).manifest
    assert (manifest.version, manifest.room) == (result["version"], "a")
    assert "<td>0</td><td>5 (episodes)</td><td>5</td>" in (tmp_path / result["report"]).read_text()
    written = [path for path in (site.folder / "retrained").rglob("*") if path.is_file()]
    assert [path.stat().st_mode & 0o777 for path in written] == [0o600] * 3
