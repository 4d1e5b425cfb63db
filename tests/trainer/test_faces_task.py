import cv2
import numpy as np
import pytest

from roomseer_edge.errors import InputError
from roomseer_edge.faces.cascade import MIN_FACE_PX, Cascade
from roomseer_export.bundle import build_bundle
from roomseer_trainer.starter.backdrops import backdrop_paths
from roomseer_trainer.tasks import TrainOptions, faces
from roomseer_trainer.tasks.faces.bootstrap import FALSE_ALARMS_PER_MEGAPIXEL, calibrate
from roomseer_trainer.tasks.faces.patches import Aligner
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


def test_training_on_tight_patches_tells_new_ones_apart(tmp_path, monkeypatch):
    monkeypatch.setitem(faces.PLANS, "boosted", QUICK_PLAN)
    task = faces.train(write_folder(tmp_path / "train", **patches(range(40))), BARE)
    figures = faces.evaluate(
        build_bundle("1", [task], {}), write_folder(tmp_path / "test", **patches(range(40, 60)))
    )
    assert figures["accuracy"] >= 0.9
    assert "40 faces" in task.card


@pytest.mark.parametrize("use_networks", [False, True])
def test_a_face_is_aligned_alike_wherever_it_is_in_a_portrait(request, use_networks):
    aligner = Aligner(drawn_bundle(request.getfixturevalue("networks") if use_networks else {}))
    first, second = (aligner.patch(with_face(wall(), box)) for box in ([40, 50, 80, 80], [150, 70, 110, 110]))
    assert np.corrcoef(first[16:48, 16:48].ravel(), second[16:48, 16:48].ravel())[0, 1] > 0.8


def test_calibrated_evidence_foretells_the_false_alarms_in_new_scenes():
    graph, scenes, rng = drawn_bundle().graph("faces/cascade"), Scenes([]), np.random.default_rng(7)
    cascade = Cascade(graph, **calibrate(graph, scenes, 25, rng))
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
    with pytest.raises(InputError, match="Choose boosted"):
        faces.train(tmp_path, TrainOptions(BARE.base, model="forest"))


def test_a_wallpaper_in_several_sizes_counts_once(tmp_path, monkeypatch):
    names = ["Kite/contents/screenshot.jpg", "Kite/contents/images/99x99.jpg", "Sea.png", "Sea_99x99.png"]
    for size, name in enumerate(names):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(bytes(size))
    monkeypatch.setenv("ROOMSEER_BACKDROPS", str(tmp_path))
    assert backdrop_paths() == [tmp_path / names[1], tmp_path / names[3]]
