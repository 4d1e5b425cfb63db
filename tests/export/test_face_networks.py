import zipfile

import cv2
import numpy as np
import pytest

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import cache_dir
from roomseer_edge.sources.pictures import read_picture
from roomseer_edge.tasks.faces.blazeface import BlazeFace
from roomseer_edge.tasks.faces.mesh import FaceMesh
from roomseer_edge.vision.crops import Crop
from roomseer_export.bundle import build_bundle, write_bundle
from roomseer_export.networks import CACHE_NAME, NETWORKS, face_networks
from roomseer_export.wheels import download_wheel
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


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """An empty cache, and a pip that sees only the folder returned."""
    index = tmp_path / "index"
    index.mkdir()
    monkeypatch.setenv("ROOMSEER_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("ROOMSEER_NETWORKS", raising=False)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))
    return index


def write_wheel(folder, name, version, files):
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        for member, content in files.items():
            wheel.writestr(member, content)
    return path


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


def test_the_cache_serves_an_offline_machine(bundle, networks, offline):
    write_bundle(bundle, cache_dir() / CACHE_NAME)
    assert face_networks() == networks


def test_offline_with_a_damaged_cache_is_a_clear_error(offline):
    cache_dir().mkdir()
    (cache_dir() / CACHE_NAME).write_bytes(b"damaged")
    with pytest.raises(InputError, match="pip cannot download"):
        face_networks()


def test_a_folder_without_the_networks_is_refused(offline, monkeypatch):
    monkeypatch.setenv("ROOMSEER_NETWORKS", str(offline))
    with pytest.raises(InputError, match="holds no face_detection"):
        face_networks()


def test_a_wheel_with_other_weights_is_refused(offline, monkeypatch):
    write_wheel(offline, "mediapipe", "0.10.21", {f"modules/{NETWORKS[0].file_name}": b"other weights"})
    monkeypatch.setenv("ROOMSEER_NETWORKS", str(offline))
    with pytest.raises(InputError, match="wrong hash"):
        face_networks()


def test_a_wheel_comes_from_the_users_own_index(offline, tmp_path):
    served = write_wheel(offline, "sample", "1.0", {})
    wheel = download_wheel("sample==1.0", tmp_path / "wheels")
    assert wheel.read_bytes() == served.read_bytes()
    assert list(wheel.parent.iterdir()) == [wheel]
