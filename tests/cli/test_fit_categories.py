import json

import numpy as np
import pytest

from roomseer_edge.bundle.graph import Graph
from roomseer_export.graphs.classifier import classifier_graph
from roomseer_trainer.learn.classifiers import make_classifier
from roomseer_trainer.learn.structure import MAX_TABLE_CELLS
from roomseer_trainer.tabular.fitting import Table, fit_table
from roomseer_trainer.tabular.saving import save_fit


def written(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


def test_a_thousand_categories_that_settle_the_answer_are_all_used(tmp_path, caplog):
    rng = np.random.default_rng(0)
    uses = rng.choice(["desk", "lab", "store"], 1000)
    rows = [(f"room {room}", f"floor {rng.integers(3)}", uses[room]) for room in [*range(1000)] * 5]
    train, test = (written(tmp_path / name, "room,floor,use", rows) for name in ("a.csv", "b.csv"))
    fit = fit_table(train, test, "auto", 0)
    assert (fit.held_out.accuracy, caplog.messages) == (1, [])

    save_fit(fit, tmp_path / "out")
    header = json.loads(str(np.load(tmp_path / "out/tables.npz")["header.json"]))
    codes = [[header["features"][0]["categories"].index(f"room {room}"), np.nan] for room in range(1000)]
    probabilities = Graph((tmp_path / "out/model.onnx").read_bytes())(features=np.float32(codes))[1]
    assert [header["classes"][best] for best in probabilities.argmax(axis=1)] == list(uses)


@pytest.mark.parametrize("name", ["tan", "em-tan", "em-cbl", "sss"])
def test_wide_columns_are_joined_only_where_the_table_stays_small(name):
    rng = np.random.default_rng(0)
    features = np.float32(rng.integers([100, 2, 3000, 3000], size=(6000, 4)))
    labels = (features[:, 0] + features[:, 1]) % 2
    model = make_classifier(name, categorical=range(4)).fit(features, labels)
    assert max(counts[0].size for counts in model.counts_) <= MAX_TABLE_CELLS
    assert model.predict(np.where([1, 1, 0, 0], features[:50], np.nan)).tolist() == labels[:50].tolist()
    _, probabilities = classifier_graph(model.to_tables(), 4).loaded()(features=features[:50])
    np.testing.assert_allclose(probabilities, model.predict_proba(features[:50]), atol=1e-4)


def test_a_category_without_labels_is_not_taken_for_its_neighbour():
    model = make_classifier("nb", categorical=[0]).fit([[0], [2], [5]] * 10 + [[7]] * 40, [1] * 30 + [0] * 40)
    assert model.predict([[0], [1], [2], [3], [4], [5]]).tolist() == [1, 0, 1, 0, 0, 1]


def test_a_column_with_a_long_tail_is_no_identifier(tmp_path, caplog):
    rows = [(f"id {n}", f"room {n % 2 if n < 51 else n}", n % 2) for n in range(100)]
    table = Table.read(written(tmp_path / "a.csv", "id,room,use", rows))
    assert [feature.name for feature in table.schema.features] == ["room"]
    assert "'id' holds text that seldom repeats, and is left out" in caplog.text


def test_categories_that_count_as_missing_are_warned_of(tmp_path, caplog):
    rows = [(f"room {n % 300}", n / 7) for n in range(600)]
    table = Table.read(written(tmp_path / "a.csv", "room,lux", rows))
    assert "'room' has 300 categories, and this model takes 256. The rarest, in 88 of 600" in caplog.text
    table.read_test(written(tmp_path / "b.csv", "room,lux", [("room 1", 1), ("attic", 2), ("", 3)]))
    assert "in 1 of 3 rows, the column 'room' holds a category that the model does not know" in caplog.text
