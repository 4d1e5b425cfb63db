from dataclasses import replace

import numpy as np
import pytest

from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.expressions.features import FEATURE_COUNT, UNIT_COUNT
from roomseer_export.bundle import build_bundle
from roomseer_export.fitted import FittedTask, under
from roomseer_export.tasks.expressions import Part, assemble, merge
from roomseer_trainer.learn.bayes_net import TreeAugmentedNaiveBayes
from roomseer_trainer.learn.discriminants import Discriminants

NAMES = ["frown", "neutral", "smile", "wink"]
CENTRES = dict(zip(NAMES, np.random.default_rng(0).normal(0, 0.4, (4, FEATURE_COUNT)), strict=True))


def faces(names, count, seed):
    labels = np.repeat(names, count)
    noise = np.random.default_rng(seed).normal(size=(len(labels), FEATURE_COUNT))
    return (np.array([CENTRES[label] for label in labels]) + noise).astype(np.float32), labels


def fitted(*names):
    """A task, and the trainer's own function from features to probabilities."""
    features, labels = faces(names, 100, seed=1)
    discriminants = Discriminants.fit(features[:, UNIT_COUNT:], labels, 3.0)
    columns = np.arange(3, UNIT_COUNT + len(discriminants.biases))

    def inputs(rows):
        return np.hstack([rows[:, :UNIT_COUNT], discriminants(rows[:, UNIT_COUNT:])])[:, columns]

    model = TreeAugmentedNaiveBayes().fit(inputs(features), labels)
    weights, biases = discriminants.weights, discriminants.biases
    part = Part(model.classes_.tolist(), weights, biases, columns, model.to_tables(), "+".join(names))
    return assemble([part], {}), lambda rows: model.predict_proba(inputs(rows))


def run(task, features):
    probabilities = build_bundle("1", [task], {}).graph("expressions/classifier")(features=features)[0]
    return dict(zip(task.entry.labels, probabilities.T, strict=True))


def test_the_graph_agrees_with_the_trainer_after_saving(tmp_path):
    task, predict_proba = fitted("frown", "neutral", "smile")
    features, _ = faces(NAMES, 10, seed=2)
    features[::2, 2:8] = np.nan
    answers = run(FittedTask.load(task.save(tmp_path)), features)
    np.testing.assert_allclose(np.column_stack(list(answers.values())), predict_proba(features), atol=1e-4)


def test_merging_keeps_each_parts_odds_against_the_shared_class():
    (base, base_proba), (trained, trained_proba) = fitted("neutral", "smile"), fitted("neutral", "wink")
    features, _ = faces(NAMES, 10, seed=2)
    answers = run(merge(base, trained), features)
    for name, proba in (("smile", base_proba(features)), ("wink", trained_proba(features))):
        np.testing.assert_allclose(answers[name] / answers["neutral"], proba[:, 1] / proba[:, 0], rtol=1e-3)


def test_a_part_with_nothing_left_to_say_is_dropped():
    merged = merge(fitted("neutral", "smile")[0], fitted("neutral", "wink")[0])
    merged = merge(merged, fitted("frown", "neutral", "smile")[0])
    assert merged.card.split() == ["frown+neutral+smile", "neutral+wink"]
    assert sorted(merged.entry.labels) == NAMES


def test_parts_chain_through_any_shared_class():
    merged = merge(fitted("neutral", "smile")[0], fitted("neutral", "wink")[0])
    merged = merge(merged, fitted("frown", "smile")[0])
    assert merged.card.split() == ["frown+smile", "neutral+smile", "neutral+wink"]
    assert sorted(run(merged, faces(NAMES, 1, seed=2)[0])) == NAMES


def test_merging_without_a_shared_class_is_refused():
    with pytest.raises(InputError, match=r"Add `neutral` examples.*--replace"):
        merge(fitted("neutral", "smile")[0], fitted("frown", "wink")[0])


def test_merging_other_features_is_refused():
    task, _ = fitted("neutral", "smile")
    with pytest.raises(InputError, match="fitted on features old"):
        merge(replace(task, entry=task.entry.model_copy(update={"features": "old"})), task)


def test_a_new_name_for_an_old_look_keeps_its_own_odds():
    (base, _), (trained, trained_proba) = fitted("neutral", "smile"), fitted("neutral", "smile")
    part = Part.from_tables(under("parts/0", trained.tables))
    renamed = assemble([replace(part, labels=["neutral", "smiling"])], {"smiling": CENTRES["smile"]})
    features, _ = faces(["neutral", "smile"], 10, seed=2)
    answers = run(merge(base, renamed), features)
    np.testing.assert_allclose(answers["smiling"], trained_proba(features)[:, 1], atol=1e-4)
    assert "smile" in answers
