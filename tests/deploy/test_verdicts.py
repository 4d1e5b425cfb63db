"""How a verdict and its label reach retraining, and leave it again."""

import pytest

from roomseer_deploy.history.verdicts import add_verdict_rows, record_verdict, verdict_rows
from roomseer_deploy.samples import collected
from roomseer_deploy.site.storage import write_private
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.names import class_name
from roomseer_export.bundle import write_bundle
from roomseer_trainer.retrain import guard, retrain
from roomseer_trainer.retrain.labels import with_labels
from support.pools import BASE, RATTLE, SOUNDS, glass_alerts, retrained, samples_round
from support.sites import make_site


@pytest.fixture
def site(tmp_path, monkeypatch):
    """With the samples of ten false alerts."""
    monkeypatch.setattr(guard, "DRAWS", 400)
    site = make_site(tmp_path / "site", [])
    for sample in glass_alerts([RATTLE] * 10, None):
        write_private(site.samples_folder / "a" / f"{sample.id}.json", sample.model_dump_json())
    return site


def judge_all(site, is_right, label=None):
    for sample in collected(site):
        record_verdict(site, "a", sample.id, is_right, label)


@pytest.mark.parametrize(
    "typed, name",
    [
        ("Tu\u0308r", "tür"),
        ("ДВЕРЬ", "дверь"),
        ("門 の 音", "門_の_音"),
        ("ประตู", "ประตู"),
        ("می\u200cزند", "می_زند"),
    ],
)
def test_a_class_is_named_in_any_script(typed, name):
    assert class_name(typed, "label") == name


def test_a_label_becomes_a_class_which_is_forgotten_once_the_verdicts_are_withdrawn(site, tmp_path):
    name = class_name("Tür दरवाज़ा", "label")
    judge_all(site, False, name)
    write_bundle(retrained(BASE, collected(site), tmp_path), tmp_path / "new.zip")
    learned = Bundle.read(tmp_path / "new.zip")
    assert name in learned.task("sounds").labels

    judge_all(site, None)
    assert {(sample.verdict, sample.label) for sample in collected(site)} == {(None, None)}
    lesson = samples_round([SOUNDS.centre("music") + 3] * 10, first=10, label="fan")
    result = retrain(learned, collected(site) + lesson, memory_folder=tmp_path)
    assert {each.label for each in result.adaptations[0].exemplars} == {"fan"}


def test_a_withdrawal_is_restored_with_the_other_verdicts(site, tmp_path):
    record_verdict(site, "a", "s-0", None)
    add_verdict_rows(restored := make_site(tmp_path / "restored", []), verdict_rows(site))
    assert [row[:4] for row in verdict_rows(restored)] == [("a", "s-0", None, None)]


def test_a_row_of_labels_finds_a_class_that_folds_differently(site, tmp_path):
    (path := tmp_path / "labels.csv").write_text("device,id,label\na,s-0,Große Tür\n", "utf-8")
    assert with_labels(collected(site), path, {"sounds": ["große_tür"]})[0].label == "große_tür"
