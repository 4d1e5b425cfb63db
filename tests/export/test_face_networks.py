import cv2
import numpy as np
import pytest

from roomseer_edge.sources.pictures import read_picture
from roomseer_edge.tasks.faces.blazeface import BlazeFace
from roomseer_edge.tasks.faces.mesh import FaceMesh
from roomseer_edge.vision.crops import Crop
from roomseer_export.bundle import build_bundle
from support.cascades import wall
from support.drawn_faces import BOX_XYWH, draw_face

# What mediapipe 0.10.21 answers for this portrait at 192x192, through the peer in benchmarks/networks.py.
PORTRAIT = "london-neutral-smiling/images/001_smiling.jpg"
MEDIAPIPE_SCORE = 0.7011
MEDIAPIPE_BOX_XYWH = [55.26, 72.61, 77.66, 77.66]
MEDIAPIPE_POINTS_XYZ = {
    1: [91.98, 119.38, -14.59],
    33: [72.76, 101.3, 6.15],
    61: [84.3, 129.12, 5.02],
    152: [97.69, 150.15, 5.79],
    263: [115.5, 97.73, -0.03],
}


@pytest.fixture(scope="module")
def bundle(networks):
    return build_bundle("networks", [], networks)


def test_the_converted_networks_agree_with_mediapipe(bundle, data):
    image = cv2.resize(read_picture(data / PORTRAIT), (192, 192), interpolation=cv2.INTER_AREA)
    faces = BlazeFace(bundle).detect(image, Crop.square(np.full(2, 96.0), 192, 192))
    assert faces.scores == pytest.approx([MEDIAPIPE_SCORE], abs=0.005)
    assert faces.boxes_xywh[0] == pytest.approx(MEDIAPIPE_BOX_XYWH, abs=0.5)
    points = FaceMesh(bundle).locate(image, faces.boxes_xywh[0]).points_xyz
    np.testing.assert_allclose(points[list(MEDIAPIPE_POINTS_XYZ)], [*MEDIAPIPE_POINTS_XYZ.values()], atol=0.7)


def test_landmarks_turn_and_scale_with_the_picture(bundle):
    mesh, image = FaceMesh(bundle), draw_face("neutral")
    matrix = cv2.getRotationMatrix2D((96, 96), 25, 2) + np.array([[0, 0, 150], [0, 0, 100]])
    upright = mesh.locate(image, BOX_XYWH)
    turned = mesh.locate(cv2.warpAffine(image, matrix, (500, 400)), np.array([158, 118, 192, 192]))
    expected = cv2.transform(upright.points_xyz[None, :, :2], matrix)[0]
    assert np.linalg.norm(turned.points_xyz[:, :2] - expected, axis=1).mean() < 4
    assert np.degrees(upright.roll_rad - turned.roll_rad) == pytest.approx(25, abs=3)


def test_the_mesh_lets_go_when_the_face_has_gone(bundle):
    mesh = FaceMesh(bundle)
    previous = mesh.locate(draw_face("neutral"), BOX_XYWH)
    assert mesh.locate(draw_face("smile"), BOX_XYWH, previous).presence > 0.9
    assert mesh.locate(wall(), BOX_XYWH, previous) is None
