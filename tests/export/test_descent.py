"""A bundle's ancestors, and what survives when fitted tasks are merged again and again."""

from dataclasses import replace

import pytest

from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.sounds.generations import generations_of, namings
from roomseer_export.bundle import rebuild_bundle
from roomseer_export.fitted import FittedTask, nest, under
from roomseer_export.folder import add_to_folder
from roomseer_export.lineage import descends_from
from roomseer_export.tasks import banks, sounds


def sound_class(bundle, label, shift=1.0):
    tables = bundle.tables("sounds")
    model = under("bank/0", tables)
    models = [(label, model | {"means": model["means"] + shift})]
    return sounds.assemble(bundle.task("sounds").features, under("embedding", tables), models, "")


def test_descent_goes_by_content_and_not_by_version(starter):
    first, twin = (rebuild_bundle("1", starter, [sound_class(starter, label)]) for label in "ab")
    second = rebuild_bundle("2", first, [])
    assert [descends_from(second, each) for each in (starter, first, second, twin)] == [
        True,
        True,
        True,
        False,
    ]
    assert not descends_from(first, second)


def test_each_export_adds_a_generation_and_a_class_that_is_trained_again_keeps_its_own(starter):
    bundle = starter
    for label, shift in [("a", 1), ("b", 1), ("a", 2), ("other", 1), ("other", 1)]:
        bundle = rebuild_bundle("1", bundle, [sound_class(starter, label, shift)])
    assert generations_of(bundle.task("sounds")) == {"a": 1, "b": 2}
    assert bundle.task("sounds").settings["models"].count("other") == 2


def test_the_newest_class_has_the_first_claim_on_the_name():
    found = namings({"alarm": 0.9, "other": 0.1, "a": 0.5, "b": 0.2}, {"a": 1, "b": 2})
    assert found[0] == pytest.approx({"alarm": 0.36, "other": 0.04, "a": 0.4, "b": 0.2})
    assert found[-1] == {"alarm": 0.9, "other": 0.1}


def test_exporting_a_task_again_keeps_what_retraining_has_added(starter):
    trained = FittedTask.from_bundle(starter, "presence")
    models = banks.models(trained)
    first = models["nobody"]
    models["nobody"] = first | {"means": first["means"] + 1} | nest(banks.FIRST_TRAINED, first)
    retrained = banks.assemble("presence", trained.entry, models, "")
    assert banks.merge(retrained, trained) is retrained


def test_a_folder_loses_no_class_to_a_training_that_cannot_join_it(starter, released_starter, tmp_path):
    path = add_to_folder(replace(sound_class(released_starter, "a"), card="first"), tmp_path)
    with pytest.raises(InputError, match=r"holds `a`.*another embedding"):
        add_to_folder(sound_class(starter, "b"), tmp_path)
    assert FittedTask.load(path).card == "first"
    for label in "ab":
        add_to_folder(sound_class(starter, label), tmp_path)
    assert FittedTask.load(path).entry.settings["models"] == ["a", "b"]
