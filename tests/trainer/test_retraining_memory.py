"""Retraining's memory after an export, and what is said of samples and memory that cannot serve."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from released.common import SPECIMENS
from roomseer_deploy.site.folder import Site
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.samples.sample import Pool, Sample, Statistics, feature_space
from roomseer_export.bundle import rebuild_bundle
from roomseer_export.fitted import FittedTask, under
from roomseer_export.tasks import sounds
from roomseer_export.tasks.banks import first_trained
from roomseer_trainer.retrain import guard, retrain, summary
from roomseer_trainer.retrain.memory import Memory
from support.in_process import printed
from support.pools import retrained

BASE = Bundle.read(STARTER_PATH)


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr(guard, "DRAWS", 400)


@pytest.fixture
def released_site(tmp_path):
    shutil.unpack_archive(SPECIMENS / "site.zip", tmp_path / "site")
    return Site.open(tmp_path / "site")


def memory_of(bundle, folder=None):
    return Memory.of(FittedTask.from_bundle(bundle, "sounds"), folder)


def unusual(axis):
    return memory_of(BASE).original.centre("other") + 3 * (np.arange(43) // 3 == axis)


def lesson(label, axis):
    rng, samples = np.random.default_rng(axis), []
    for number in range(4):
        pool = Pool(
            start_s=0, count=10, means=rng.normal(unusual(axis), 0.15).tolist(), variances=[0.02] * 43
        )
        statistics = {"sounds": Statistics(features=feature_space(BASE, "sounds"), pools=[pool])}
        origin = {"id": f"{label}-{number}", "t": 100 * axis + 20 * number, "bundle": BASE.version}
        samples.append(Sample(reason="taught", task="sounds", label=label, statistics=statistics, **origin))
    return samples


def exported(base, label):
    """With a model of that class, added or in place of the base's, that lies far from all others."""
    task = FittedTask.from_bundle(base, "sounds")
    model = first_trained(dict(sounds.models(task))["ambient"])
    model["means"] = model["means"] - 5
    trained = sounds.assemble(task.entry.features, under("embedding", task.tables), [(label, model)], "")
    return rebuild_bundle("exported", base, [trained])


@pytest.mark.parametrize("label", ["zipper", "alarm", "whistle"])
def test_lessons_outlast_an_export_that_adds_or_replaces_a_class(tmp_path, label):
    taught = retrained(BASE, lesson("whistle", 0) + lesson("grinder", 1), tmp_path)
    later = memory_of(retrained(exported(taught, label), lesson("drill", 2), tmp_path)).deployed
    assert later.shares(unusual(1)[None])["grinder"] > 0.9
    assert later.shares(unusual(2)[None])["drill"] > 0.9


def test_released_memory_is_found_after_an_export_and_not_mistaken_for_another(released_site, tmp_path):
    (pushed,) = released_site.bundles_folder.iterdir()
    bundle, folder = exported(Bundle.read(pushed), "zipper"), released_site.folder / "retrained/memory"
    assert [each.label for each in memory_of(bundle, folder).exemplars] == ["kettle"] * 10
    assert not retrain(bundle, [], memory_folder=folder).foreign_pools

    (path,) = folder.iterdir()
    columns = dict(np.load(path))
    np.savez(path, **columns | {"pools-1/mean": columns["pools-1/mean"] + 20})
    assert memory_of(bundle, folder).is_lost


def test_released_samples_and_memory_of_another_embedding_are_kept_and_reported(released_site):
    def stored():
        patterns = ("samples/*/*.json", "retrained/memory/*")
        return {path: path.read_bytes() for each in patterns for path in released_site.folder.glob(each)}

    before = stored()
    out, error = printed("retrain", "--base", STARTER_PATH, "--site", released_site.folder, status=1)
    assert "no sample can serve, as 6 were made with other features" in error
    assert "serve with the bundle that made them (released-1) as --base" in out
    assert "10 pools of `sounds` in retrained/memory/ cannot serve" in out
    assert stored() == before

    result = retrain(BASE, lesson("whistle", 0), memory_folder=released_site.folder / "retrained/memory")
    assert {each.label for each in result.adaptations[0].exemplars} == {"whistle"}
    assert any("10 pools of `sounds`" in line for line in summary.lines(result, Path()))
