import json
import logging

import cv2
import numpy as np
import pytest

from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.expressions.head import fit_head
from roomseer_export.bundle import build_bundle, rebuild_bundle
from roomseer_trainer.learn.discriminants import Discriminants, cross_fitted_scores, grouped_folds
from roomseer_trainer.starter.expressions import fit, grid_clips, london_portraits
from roomseer_trainer.starter.portraits import turned
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.expressions import evaluate, train
from roomseer_trainer.tasks.expressions.sightings import FaceFinder
from support.drawn_faces import draw_face, write_face_video, write_portraits

pytestmark = pytest.mark.usefixtures("short_searches")

STRANGERS = range(20, 25)


@pytest.fixture(scope="module")
def base(networks):
    return build_bundle("0", [], networks)


def retrained(base, data, model=None):
    return rebuild_bundle("1", base, [train(data, TrainOptions(base, model))])


@pytest.mark.parametrize("model", [None, "med"])
def test_a_new_class_joins_and_the_others_keep_working(base, tmp_path, model):
    first = retrained(base, write_portraits(tmp_path / "a", ["neutral", "smile"]), model)
    second = retrained(first, write_portraits(tmp_path / "b", ["neutral", "gape"]), model)
    figures = evaluate(second, write_portraits(tmp_path / "c", ["neutral", "smile", "gape"], STRANGERS))
    assert json.loads(json.dumps(figures))["read"] == 15
    assert min(figures["recall"].values()) >= 0.8


def test_unlabelled_faces_reach_the_learner_and_the_report(base, tmp_path):
    write_portraits(tmp_path, ["neutral", "smile"])
    (tmp_path / "unlabelled").mkdir()
    for person in STRANGERS:
        cv2.imwrite(str(tmp_path / "unlabelled" / f"{person}.png"), draw_face("smile", person))
    reports = []
    task = train(tmp_path, TrainOptions(base, "em-nb", on_report=reports.append))
    (report,) = reports
    assert task.tables["parts/0/network/class_counts"].sum() == pytest.approx(
        len(report.held_out.truths) + 10
    )
    assert report.held_out.accuracy > 0.9
    assert sorted(doubt.origin[-6:] for doubt in report.worth_labelling) == [f"{n}.png" for n in STRANGERS]
    assert report.network.names[-1] == "smile score"


def test_spans_of_one_video_train_and_evaluate(base, tmp_path, caplog):
    write_face_video(tmp_path / "clip.mp4", ["neutral", "smile", "gape"], person=3)
    (tmp_path / "labels.csv").write_text(
        "file,label,start_s,end_s\nclip.mp4,neutral,0,2\nclip.mp4,smile,2,4\n"
    )
    figures = evaluate(retrained(base, tmp_path, "gaussian-tan"), tmp_path)
    assert "too few to hold any out" in caplog.text
    assert figures["read"] == 40
    assert figures["accuracy"] >= 0.85


def test_tight_crops_are_read_and_faceless_pictures_reported(base, tmp_path, caplog):
    for path in write_portraits(tmp_path, ["neutral", "smile"]).glob("*/*.png"):
        crop = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)[48:164, 38:154]
        cv2.imwrite(str(path), cv2.resize(crop, (48, 48), interpolation=cv2.INTER_AREA))
    cv2.imwrite(str(tmp_path / "smile" / "wall.png"), np.zeros((300, 400), np.uint8))
    with caplog.at_level(logging.WARNING):
        figures = evaluate(retrained(base, tmp_path), tmp_path)
    assert "No readable face in 1 of 17 examples" in caplog.text
    assert "wall.png" in caplog.text
    assert (figures["accuracy"], figures["unread"]) == (1.0, 1)


def test_the_largest_face_is_the_subject(base):
    picture = np.zeros((192, 320, 3), np.uint8)
    picture[:128, :128] = cv2.resize(draw_face("neutral"), (128, 128))
    picture[:, 128:] = draw_face("smile")
    assert FaceFinder(base).find(picture).box_xywh[0] > 128


class TestErrorsComeBeforeTheLongWork:
    @pytest.fixture(autouse=True)
    def forbid_the_long_work(self, monkeypatch):
        monkeypatch.delattr(FaceFinder, "sightings")

    def test_one_class(self, base, tmp_path):
        with pytest.raises(InputError, match="only the class `smile`"):
            train(write_portraits(tmp_path, ["smile"]), TrainOptions(base))

    def test_too_few_samples(self, base, tmp_path):
        write_portraits(tmp_path, ["neutral"])
        with pytest.raises(InputError, match=r"`smile` has too few .* \(2\)"):
            train(write_portraits(tmp_path, ["smile"], range(2)), TrainOptions(base))

    @pytest.mark.parametrize("name", ["broken.jpg", "broken.mp4"])
    def test_an_unreadable_file(self, base, tmp_path, name):
        (write_portraits(tmp_path, ["neutral", "smile"]) / "smile" / name).write_bytes(b"no picture")
        with pytest.raises(InputError, match=name):
            train(tmp_path, TrainOptions(base))

    def test_a_span_past_the_end(self, base, tmp_path):
        write_face_video(tmp_path / "clip.mp4", ["smile"], person=0)
        (tmp_path / "labels.csv").write_text("file,label,start_s,end_s\nclip.mp4,smile,1,9\n")
        with pytest.raises(InputError, match=r"row 2.*past the end"):
            train(tmp_path, TrainOptions(base))

    def test_missing_networks(self, tmp_path):
        with pytest.raises(InputError, match="lacks the face networks"):
            train(tmp_path, TrainOptions(build_bundle("0", [], {})))

    def test_an_unknown_model(self, base, tmp_path):
        with pytest.raises(InputError, match="--model forest"):
            train(tmp_path, TrainOptions(base, "forest"))


def test_a_class_without_readable_faces_is_refused(base, tmp_path):
    for path in write_portraits(tmp_path, ["neutral", "smile"], range(5)).glob("smile/*"):
        cv2.imwrite(str(path), np.zeros((64, 64), np.uint8))
    with pytest.raises(InputError, match=r"`smile` has too few readable faces \(0\)"):
        train(tmp_path, TrainOptions(base))


def test_cross_fitting_gives_no_credit_for_recognising_a_group():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(60), 4))
    features, labels = rng.normal(size=(60, 300))[groups], groups % 2
    folds = grouped_folds(labels, groups, seed=0)
    assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)
    assert np.mean((Discriminants.fit(features, labels, 0.3)(features).ravel() > 0) == labels) == 1
    assert np.mean((cross_fitted_scores(features, labels, 0.3, folds).ravel() > 0) == labels) < 0.7


def test_the_starter_holds_sitters_and_clips_out(data):
    trained, held_out = (
        {example.group for example in london_portraits(data, held)} for held in (False, True)
    )
    assert (len(trained), len(held_out), trained & held_out) == (62, 20, set())
    assert not set(grid_clips(data, False)) & set(grid_clips(data, True))


def test_the_starter_names_a_missing_data_set(base, tmp_path):
    with pytest.raises(InputError, match="holds no london"):
        fit(tmp_path, TrainOptions(base))


@pytest.mark.parametrize("yaw_deg", [-25, 25])
def test_a_turned_portrait_looks_turned_to_the_mesh(base, yaw_deg):
    finder, portrait = FaceFinder(base), draw_face("neutral")
    face = finder.find(turned(portrait, finder.find(portrait).landmarks, np.array([0, -yaw_deg, 0])))
    assert np.degrees(fit_head(face.landmarks.points_xyz)[0].yaw_rad) == pytest.approx(yaw_deg, abs=12)
