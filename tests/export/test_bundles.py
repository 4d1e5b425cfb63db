import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.core.errors import InputError
from roomseer_export.bundle import rebuild_bundle, write_bundle
from roomseer_export.fitted import FittedTask, pack_arrays, under
from roomseer_export.graphs.embedding import embedding_graph
from roomseer_export.tasks import sounds
from roomseer_trainer.learn.embedding import Embedding


def altered_starter(path, name, change):
    with zipfile.ZipFile(STARTER_PATH) as original, zipfile.ZipFile(path, "w") as copy:
        for member in original.namelist():
            content = change(original.read(member)) if member == name else original.read(member)
            if content is not None:
                copy.writestr(member, content)
    return path


def sounds_with(starter, *labels):
    tables = starter.tables("sounds")
    return sounds.assemble(
        starter.task("sounds").features,
        under("embedding", tables),
        [(label, under("bank/0", tables)) for label in labels],
        "",
    )


def test_the_starter_is_small_and_borrows_no_network(starter):
    assert STARTER_PATH.stat().st_size < 5e6
    assert not any(name.startswith("networks/") for name in starter.members)


def test_the_starters_graphs_are_what_its_tables_give_today(starter):
    rebuilt = rebuild_bundle(starter.version, starter, [])
    assert rebuilt.manifest.tasks == starter.manifest.tasks
    members = {name: content for name, content in starter.members.items() if name.endswith(".selftest.npz")}
    mixed = Bundle(rebuilt.manifest, {**rebuilt.members, **members})
    assert all(mixed.graph(name.removesuffix(".selftest.npz")) for name in members)


def test_a_bundle_survives_writing(starter, tmp_path):
    write_bundle(starter, tmp_path / "copy.zip")
    copy = Bundle.read(tmp_path / "copy.zip")
    assert (copy.manifest, copy.members) == (starter.manifest, starter.members)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("sounds/bank.onnx", lambda content: content[:-1], "sounds/bank.onnx does not match"),
        ("sounds/bank.onnx", lambda content: None, "sounds/bank.onnx does not match"),
        ("manifest.json", lambda content: None, "damaged"),
        ("manifest.json", lambda content: b"[]", "damaged"),
        ("manifest.json", lambda content: json.dumps({"format_version": 3}), "too new"),
        ("manifest.json", lambda content: content + b" " * 2**22, "over 4 MB"),
        ("MODEL_CARD.md", lambda content: bytes(129 * 2**20), "over 128 MB"),
    ],
)
def test_an_altered_bundle_is_refused(tmp_path, name, change, cause):
    with pytest.raises(InputError, match=cause):
        Bundle.read(altered_starter(tmp_path / "bad.zip", name, change))


def test_a_bundle_outlives_its_file(tmp_path):
    path = tmp_path / "bundle.zip"
    path.write_bytes(STARTER_PATH.read_bytes())
    bundle = Bundle.read(path)
    path.unlink()
    bundle.self_test()
    assert bundle.tables("faces")


def test_overwriting_the_file_spares_what_was_in_use_and_is_refused_for_the_rest(tmp_path):
    path = tmp_path / "bundle.zip"
    path.write_bytes(STARTER_PATH.read_bytes())
    bundle = Bundle.read(path)
    graph, votes = bundle.graph("faces/cascade"), bundle.tables("faces")["votes"]
    path.write_bytes(b"another bundle")
    assert bundle.graph("faces/cascade") is graph
    np.testing.assert_array_equal(bundle.tables("faces")["votes"], votes)
    with pytest.raises(InputError, match="damaged"):
        bundle.tables("sounds")


def test_a_graph_that_answers_differently_fails_its_self_test(starter):
    name = "sounds/bank.selftest.npz"
    recorded = dict(np.load(io.BytesIO(starter.members[name])))
    recorded["output.0"] *= 1.1
    with pytest.raises(InputError, match="self-test"):
        Bundle(starter.manifest, {**starter.members, name: pack_arrays(recorded)}).graph("sounds/bank")


def test_a_task_fitted_on_other_features_is_refused(starter):
    with pytest.raises(InputError, match="fitted on features"):
        starter.task("sounds", "sound-descriptors-0")


def test_a_fitted_task_survives_saving_and_a_damaged_one_is_refused(starter, tmp_path):
    task = FittedTask.from_bundle(starter, "events")
    path = task.save(tmp_path)
    (loaded,) = FittedTask.load_all(tmp_path)
    assert (loaded.entry, loaded.card) == (task.entry, task.card)
    np.testing.assert_equal(loaded.tables, task.tables)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="damaged"):
        FittedTask.load_all(tmp_path)


def test_trained_sounds_replace_or_join_and_other_only_grows(starter):
    before = starter.task("sounds").settings["models"]
    merged = rebuild_bundle("v", starter, [sounds_with(starter, "speech", "dog", "other")])
    assert sorted(merged.task("sounds").settings["models"]) == sorted([*before, "dog", "other"])


def test_export_refuses_layers_that_no_longer_fit(starter):
    with pytest.raises(InputError, match=r"events: reads .*glass_break"):
        rebuild_bundle(
            "v",
            starter,
            [sounds_with(starter, *set(starter.task("sounds").labels) - {"glass_break"})],
            replace=True,
        )


def test_sounds_from_another_embedding_do_not_merge(starter):
    task = sounds_with(starter, "dog")
    entry = task.entry.model_copy(update={"settings": {**task.entry.settings, "embedding": "another"}})
    with pytest.raises(InputError, match="another embedding"):
        rebuild_bundle("v", starter, [replace(task, entry=entry)])


def test_the_embedding_separates_kinds_and_its_graph_equals_the_trainer():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(3000, 2)).astype(np.float32)
    kinds = np.where(vectors.prod(axis=1) > 0, "same", "opposite")  # no straight line separates these
    embedding = Embedding.fit(np.tile(vectors, 5), kinds, {"same": "a", "opposite": "b"})
    expected = embedding.transform(np.tile(vectors, 5))
    assert abs(np.corrcoef(expected[:, 0], kinds == "same")[0, 1]) > 0.8
    graph = embedding_graph(embedding.tables).loaded()
    np.testing.assert_allclose(graph(vectors=np.tile(vectors, 5))[0], expected, atol=1e-3)
