from functools import reduce

import cv2
import numpy as np
import pytest

from roomseer_edge.tasks.faces.blazeface import BlazeFace
from roomseer_edge.tasks.faces.detector import face_detector
from roomseer_edge.tasks.faces.patterns import pattern_planes, window_codes
from roomseer_edge.tasks.faces.pixels import window_pixels
from roomseer_edge.vision.crops import Crop
from roomseer_edge.vision.detections import Detections, distinct, overlaps
from support.cascades import drawn_bundle, tight_face, wall, with_face


@pytest.fixture(scope="module", params=["cascade alone", "with BlazeFace"])
def detector(request):
    return face_detector(
        drawn_bundle(request.getfixturevalue("networks") if "Blaze" in request.param else {})
    )


def test_each_face_is_found_once_whatever_its_size(detector):
    boxes = np.array([[30, 40, 26, 26], [110, 150, 48, 48], [290, 90, 110, 110]])
    image = wall(480, 300)
    for person, box in enumerate(boxes, 50):
        image = with_face(image, box, person)
    faces = detector.detect(image)
    assert len(faces) == 3
    assert (overlaps(boxes, faces.boxes_xywh).max(axis=1) > 0.5).all()
    assert ((faces.scores >= 0.5) & (faces.scores <= 1)).all()


@pytest.mark.parametrize("side", [19, 40, 300])
def test_a_tight_crop_holds_one_face(detector, side):
    assert len(detector.detect(tight_face(50, side))) == 1


@pytest.mark.parametrize("size_wh", [(1, 1), (5, 400), (400, 12), (320, 240)])
def test_a_face_free_picture_of_any_shape_holds_none(detector, size_wh):
    assert len(detector.detect(wall(*size_wh))) == 0


def test_blazeface_adds_a_tilted_head_and_tells_its_roll(networks):
    turn = cv2.getRotationMatrix2D((160, 120), -40, 1)
    image = cv2.warpAffine(with_face(wall(), [120, 80, 80, 80]), turn, (320, 240))
    assert len(face_detector(drawn_bundle()).detect(image)) == 0
    assert np.degrees(face_detector(drawn_bundle(networks)).detect(image).rolls_rad) == pytest.approx(
        [40], abs=20
    )


def test_pixels_ignore_the_contrast_and_light_from_one_side():
    grey = cv2.cvtColor(tight_face(50, 24), cv2.COLOR_BGR2GRAY)
    side_lit = (0.6 * grey + 4 * np.arange(24)).astype(np.uint8)
    even, uneven = (window_pixels(each, np.array([[0, 0]])) for each in (grey, side_lit))
    assert even.shape == (1, 361)
    assert np.abs(even - uneven).mean() < 0.05 < even.std() / 10


def test_codes_hardly_change_with_the_lighting():
    grey = cv2.cvtColor(with_face(wall(60, 60), [18, 18, 24, 24]), cv2.COLOR_BGR2GRAY)
    bright, dim = (window_codes(pattern_planes(each), np.array([[18, 18]])) for each in (grey, grey // 2 + 9))
    assert np.unpackbits(bright ^ dim).mean() < 0.06


def test_a_box_inside_a_better_one_is_dropped_and_a_neighbour_is_kept():
    boxes = np.array([[10, 10, 20, 20], [0, 0, 100, 100], [80, 0, 100, 100]])
    assert distinct(Detections.upright(boxes, np.array([0.8, 0.9, 0.7]))).scores.tolist() == [0.9, 0.7]


@pytest.mark.parametrize("step_px", [0.5, 1.0, 3.0])
def test_a_crop_maps_its_pixels_back_to_the_picture(step_px):
    centres_xy = np.mgrid[:200, :200][::-1].transpose(1, 2, 0).astype(np.float32) + 0.5
    crop = Crop(np.array([100.0, 90.0]), (32, 16), step_px, roll_rad=0.4)
    np.testing.assert_allclose(crop.cut(centres_xy), crop.to_picture(centres_xy[:16, :32]), atol=0.05)


def test_blazeface_finds_a_face_on_the_seam_between_two_tiles(networks):
    boxes = np.array([[40, 60, 36, 36], [682, 60, 36, 36], [1330, 60, 36, 36]])
    image = reduce(with_face, boxes, wall(1400, 160))
    faces = BlazeFace(drawn_bundle(networks)).search(image, np.array([0, 0, 1400, 160]), 18, 0.35)
    assert (overlaps(boxes, faces.boxes_xywh) > 0.5).sum(axis=1).tolist() == [1, 1, 1]
