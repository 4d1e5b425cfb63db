from dataclasses import replace
from itertools import chain
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.faces.cascade import MIN_FACE_PX, Cascade
from roomseer_export.bundle import build_bundle
from roomseer_trainer.examples import Example
from roomseer_trainer.learn import mdo
from roomseer_trainer.learn.base import Learner
from roomseer_trainer.learn.boosting import TableCascade
from roomseer_trainer.learn.classifiers import make_classifier
from roomseer_trainer.starter import fairface
from roomseer_trainer.starter.backdrops import backdrop_paths
from roomseer_trainer.tasks import TrainOptions, faces
from roomseer_trainer.tasks.faces import bootstrap, first_stage, training
from roomseer_trainer.tasks.faces.bootstrap import FALSE_ALARMS_PER_MEGAPIXEL, calibrate
from roomseer_trainer.tasks.faces.patches import Aligner
from roomseer_trainer.tasks.faces.pictures import Album
from roomseer_trainer.tasks.faces.scenes import SCENE_WH, Scenes
from support.cascades import QUICK_PLAN, drawn_bundle, tight_face, wall, with_face

BARE = TrainOptions(build_bundle("bare", [], {}))


def write_folder(folder, **classes):
    for name, pictures in classes.items():
        (folder / name).mkdir(parents=True)
        for index, picture in enumerate(pictures):
            cv2.imwrite(str(folder / name / f"{index}.png"), picture)
    return folder


def patches(people):
    others = [cv2.resize(wall(seed=person), (19, 19), interpolation=cv2.INTER_AREA) for person in people]
    return {"faces": [tight_face(person, 19) for person in people], "walls": others}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root, unlabelled = tmp_path_factory.mktemp("patches"), chain(*patches(range(60, 70)).values())
    train = write_folder(root / "train", **patches(range(40)), rooms=[wall(90, 70)], unlabelled=unlabelled)
    return train, write_folder(root / "test", **patches(range(40, 60)))


@pytest.fixture
def quick(monkeypatch):
    stages = QUICK_PLAN.stages[:2]
    monkeypatch.setattr(
        training, "PLAN", replace(QUICK_PLAN, stages=stages, windows=800, calibration_scenes=4)
    )


@pytest.mark.usefixtures("quick")
def test_auto_trains_the_boosted_cascade_and_says_why(folders):
    reports = []
    task = faces.train(folders[0], replace(BARE, on_report=reports.append))
    assert faces.evaluate(build_bundle("1", [task], {}), folders[1])["accuracy"] >= 0.9
    assert "40 faces" in task.card
    (report,) = reports
    assert report.choice.reason.startswith("Chose boosted")
    assert report.held_out.accuracy >= 0.8
    assert len(report.held_out.truths) == 17
    assert all("unlabelled" in doubt.origin for doubt in report.worth_labelling)
    assert report.worth_labelling


@pytest.mark.usefixtures("quick")
@pytest.mark.parametrize(("model", "uses_unlabelled"), [("em-nb", True), ("gaussian-nb", False)])
def test_a_pixel_network_is_the_devices_last_stage(folders, model, uses_unlabelled, monkeypatch, caplog):
    monkeypatch.setattr(Learner, "caveats", ["It stopped early."])
    task = faces.train(folders[0], replace(BARE, model=model))
    assert "It stopped early." in caplog.text
    assert ("20 unlabelled" in task.card) == uses_unlabelled
    assert faces.evaluate(build_bundle("1", [task], {}), folders[1])["accuracy"] >= 0.9
    barred = task.entry.model_copy(update={"settings": task.entry.settings | {"min_log_odds": 1e9}})
    assert faces.evaluate(build_bundle("1", [replace(task, entry=barred)], {}), folders[1])["recall"] == 0


@pytest.mark.parametrize("model", first_stage.LEARNERS)
def test_a_linear_learner_mends_the_first_stages_votes(model):
    """Only the first site tells faces apart, by its top bit, and the given votes are noise."""
    rng = np.random.default_rng(0)
    positives, held_out, negatives = rng.integers(128, size=(3, 2, 300), dtype=np.uint8)
    positives[0] += 128
    held_out[0] += 128
    noise = TableCascade(np.arange(2), rng.integers(-50, 50, (2, 256), np.int8), np.array([2]), np.zeros(1))
    cascade = first_stage.relearned(noise, make_classifier(model), positives, negatives, held_out, 0.99)
    assert cascade.survivors(held_out).shape[1] >= 297
    assert cascade.survivors(negatives).shape[1] == 0


@pytest.mark.usefixtures("quick")
def test_a_linear_first_stage_runs_on_the_device_as_plain_tables(folders, monkeypatch):
    monkeypatch.setattr(mdo, "WIDTHS", (0.2,))
    spy = Mock(wraps=first_stage.relearned)
    monkeypatch.setattr(bootstrap, "relearned", spy)
    bundle = build_bundle("1", [faces.train(folders[0], replace(BARE, model="mdo"))], {})
    assert spy.call_count == 1
    assert not bundle.has_graph("faces/pixels")
    assert faces.evaluate(bundle, folders[1])["accuracy"] >= 0.9


def test_evaluate_also_measures_the_trained_part_alone(tmp_path, networks):
    turn = cv2.getRotationMatrix2D((160, 120), -40, 1)
    write_folder(tmp_path, face=[cv2.warpAffine(with_face(wall(), [120, 80, 80, 80]), turn, (320, 240))])
    figures = faces.evaluate(drawn_bundle(networks), tmp_path)
    assert (figures["recall"], figures["without_blazeface"]["recall"]) == (1, 0)


def test_no_subject_is_on_both_sides_of_the_split(tmp_path):
    def examples(label):
        return [
            Example(tmp_path / f"{label}{index}.png", label, subject=str(index % 5)) for index in range(20)
        ]

    parts = Album(examples("face"), examples("other"), examples(None)).split(tmp_path, 0)
    kept, held = ({each.subject for each in [*part.faces, *part.others, *part.unlabelled]} for part in parts)
    assert (len(kept), len(held), kept & held) == (4, 1, set())


def test_the_card_gives_recall_by_group(tmp_path, monkeypatch):
    folder = tmp_path / "fairface-40x40"
    folder.mkdir()
    crops = [tight_face(50, 40)] * 3 + [np.zeros((40, 40, 3), np.uint8)]
    np.savez(folder / "faces.npz", images=[cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY) for crop in crops])
    (folder / "labels.csv").write_text("age,gender,race\n3-9,F,A\n3-9,M,A\n10-19,F,B\n10-19,F,B\n")
    monkeypatch.setattr(fairface, "HELD_OUT", slice(1, None))
    rows = fairface.recall_table(tmp_path, {"Drawn": drawn_bundle()}).splitlines()
    assert rows[2] == "| all | 3 | 66.7% |"
    assert rows[-3:] == [
        "| age: 3-9 | 1 | 100.0% |",
        "| age: 10-19 | 2 | 50.0% |",
        "| **age: widest gap** |  | 50.0 points |",
    ]


@pytest.mark.parametrize("use_networks", [False, True])
def test_a_face_is_aligned_alike_wherever_it_is_in_a_portrait(request, use_networks):
    aligner = Aligner(drawn_bundle(request.getfixturevalue("networks") if use_networks else {}))
    first, second = (aligner.patch(with_face(wall(), box)) for box in ([40, 50, 80, 80], [150, 70, 110, 110]))
    assert np.corrcoef(first[16:48, 16:48].ravel(), second[16:48, 16:48].ravel())[0, 1] > 0.8


def test_calibrated_evidence_foretells_the_false_alarms_in_new_scenes():
    graph, scenes, rng = drawn_bundle().graph("faces/cascade"), Scenes([]), np.random.default_rng(7)
    cascade = Cascade(graph, **calibrate(Cascade(graph), scenes, 25, rng))
    evidence = np.concatenate([cascade.candidates(scenes.draw(rng), MIN_FACE_PX).scores for _ in range(25)])
    foretold = FALSE_ALARMS_PER_MEGAPIXEL * 25 * np.prod(SCENE_WH) / 1e6 * np.exp(3)
    assert foretold / 3 < (evidence > -3).sum() < foretold * 3


@pytest.mark.parametrize(
    ("face_count", "other_count", "message"),
    [
        (25, 0, "no face-free pictures"),
        (0, 5, "no faces"),
        (5, 5, "too few faces"),
        (25, 1, "too few face-free"),
    ],
)
def test_too_little_data_is_refused(tmp_path, face_count, other_count, message):
    classes = {"face": [tight_face(0, 19)] * face_count, "other": [wall(40, 40)] * other_count}
    with pytest.raises(InputError, match=message):
        faces.train(write_folder(tmp_path, **{name: each for name, each in classes.items() if each}), BARE)


@pytest.mark.parametrize(("name", "message"), [("torn.png", "decoded"), ("clip.mp4", "not a picture")])
def test_a_bad_file_is_named(tmp_path, name, message):
    (write_folder(tmp_path, **patches(range(20))) / "walls" / name).write_bytes(b"torn")
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        faces.train(tmp_path, BARE)


def test_an_unknown_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="Choose from auto, boosted, nb, tan"):
        faces.train(tmp_path, TrainOptions(BARE.base, model="forest"))


def test_a_wallpaper_in_several_sizes_counts_once(tmp_path, monkeypatch):
    names = ["Kite/contents/screenshot.jpg", "Kite/contents/images/99x99.jpg", "Sea.png", "Sea_99x99.png"]
    for size, name in enumerate(names):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(bytes(size))
    monkeypatch.setenv("ROOMSEER_BACKDROPS", str(tmp_path))
    assert backdrop_paths() == [tmp_path / names[1], tmp_path / names[3]]
