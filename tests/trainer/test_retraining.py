"""Retraining, on pools that are made up from the starter's own class models."""

import json
import os

import numpy as np
import pytest

from roomseer_cli.retrain import retrain as retrain_command
from roomseer_edge.banks import posteriors
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.errors import FailureError, InputError
from roomseer_edge.samples.sample import Pool, Sample, Statistics, feature_space
from roomseer_export.bundle import rebuild_bundle
from roomseer_export.fitted import FittedTask
from roomseer_trainer.retrain import guard, memory, retrain
from roomseer_trainer.retrain.folds import deal
from roomseer_trainer.retrain.labels import with_labels
from roomseer_trainer.retrain.memory import Exemplar, Memory
from support.fleet import write_bundle
from support.sites import make_site

BASE = Bundle.read(STARTER_PATH)
SOUNDS = Memory.of(FittedTask.from_bundle(BASE, "sounds")).original
RATTLE = SOUNDS.centre("glass_break") + 2.5 * (np.arange(43) % 12 == 1) * (np.arange(43) > 23)
"""Nearer to glass than to any other class, but off to one side."""


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr(guard, "DRAWS", 400)


def samples_round(centres, task="sounds", first=0, spread=0.3, **fields):
    rng, samples = np.random.default_rng(first), []
    for number, centre in enumerate(centres, first):
        means = centre + rng.normal(0, spread, len(centre))
        pool = Pool(start_s=20 * number, count=10, means=means.tolist(), variances=[spread**2] * len(means))
        statistics = {task: Statistics(features=feature_space(BASE, task), pools=[pool])}
        origin = {
            "id": f"s-{number}",
            "device": "a",
            "time": "2020-01-01T12:00:00.000Z",
            "t": 20 * number + 1,
        }
        fields = {"reason": "taught", "bundle": BASE.version, **fields}
        samples.append(Sample(task=task, statistics=statistics, **origin | fields))
    return samples


def glass_alerts(centres, verdict, first=0, **fields):
    about = {"reason": "alert", "event": "glass_break", "thought": "glass_break"}
    return samples_round(centres, first=first, verdict=verdict, **about | fields)


def real_glass(count, verdict):
    draws = SOUNDS.draw("glass_break", 10 * count, np.random.default_rng(1))
    sure = draws[np.argsort(-SOUNDS.log_likelihoods(draws).max(axis=1))][:count]
    return glass_alerts(sure, verdict, first=100, spread=0.05)


def adapted(result, base=BASE):
    assert result.refusal is None
    return rebuild_bundle("new", base, result.tasks, replace=True)


def answer(bundle, task, reading, ticks=3):
    """By the graph that a device runs."""
    entry = bundle.task(task)
    log_likelihoods = bundle.graph(f"{task}/bank")(
        sequences=np.tile(reading, (1, ticks, 1)).astype(np.float32)
    )[0]
    return entry.settings.get("models", entry.labels)[log_likelihoods.argmax()]


def test_wrong_alerts_are_learned_once_and_a_changed_verdict_is_unlearned():
    wrong = glass_alerts([RATTLE] * 8, "wrong")
    first = retrain(BASE, wrong + real_glass(4, "right"))
    bundle = adapted(first)
    assert (answer(BASE, "sounds", RATTLE), answer(bundle, "sounds", RATTLE)) == ("glass_break", "other")
    assert first.trials[0].losses["glass_break"] < 0.02
    draws = SOUNDS.draw("glass_break", 50, np.random.default_rng(0))
    on_device = bundle.graph("sounds/bank")(
        sequences=np.repeat(draws[:, None], 3, axis=1).astype(np.float32)
    )[0]
    assert np.allclose(
        posteriors(on_device), posteriors(first.trials[0].bank.log_likelihoods(draws)), atol=1e-3
    )

    assert "no new labelled sample" in retrain(bundle, wrong).refusal
    undone = adapted(retrain(bundle, glass_alerts([RATTLE] * 8, "right")), bundle)
    assert undone.members["sounds/bank.onnx"] == BASE.members["sounds/bank.onnx"]


def test_a_new_class_is_taught_and_outlasts_its_samples():
    whistle = SOUNDS.centre("other") + 3 * (np.arange(43) < 3)
    taught = adapted(retrain(BASE, samples_round([whistle] * 4, label="whistle")))
    later = adapted(retrain(taught, glass_alerts([RATTLE] * 5, "wrong", first=10)), taught)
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
    path.write_text("device,id,label\na,s-1,othre\n")
    with pytest.raises(InputError, match=r"row 2.*Write other"):
        with_labels(samples, path, {"sounds": SOUNDS.labels})


def test_the_command_finds_its_base_reports_and_writes_only_a_better_bundle(tmp_path, capsys):
    site = make_site(tmp_path / "site", ["a"])

    def run(samples, **options):
        (site.samples_folder / "a").mkdir(parents=True, exist_ok=True)
        for sample in samples:
            (site.samples_folder / "a" / f"{sample.id}.json").write_text(sample.model_dump_json())
        retrain_command(site=site.folder, as_json=True, **options)
        return json.loads(capsys.readouterr().out.splitlines()[-1])

    site.bundles_folder.mkdir(exist_ok=True)
    write_bundle(site.bundles_folder / "x.zip", "7")
    with pytest.raises(InputError, match=r"pushed after the newest sample.*--base"):
        run(glass_alerts([RATTLE], "wrong"))
    os.utime(site.bundles_folder / "x.zip", (0, 0))
    with pytest.raises(FailureError, match="too few"):
        run(glass_alerts([RATTLE], "wrong", bundle="7"))
    assert [path.name for path in (site.folder / "retrained").iterdir()] == ["refused.report.html"]

    doubt = glass_alerts([RATTLE], None, first=20, reason="doubt", bundle="7")
    (outdated,) = samples_round([RATTLE[:40]], first=21, label="other", bundle="7")
    result = run([*glass_alerts([RATTLE] * 5, "wrong", bundle="7"), *doubt, outdated], room="a")
    assert (result["base"], [each["id"] for each in result["worth_labelling"]]) == ("7", ["s-20"])
    assert result["skipped"] == {"made with other features of `sounds` than the base has": 1}
    manifest = Bundle.read(tmp_path / result["bundle"]).manifest
    assert (manifest.version, manifest.room) == (result["version"], "a")
    assert "held-out episodes" in (tmp_path / result["report"]).read_text()
