import os
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from roomseer_edge.core.errors import InputError
from roomseer_edge.sources.pictures import read_picture
from roomseer_edge.tasks.objects.pictures import read_pictures

BGR = np.kron(np.random.default_rng(0).integers(0, 200, (2, 3, 3)), np.ones((16, 16, 1))).astype(np.uint8)
BGR[:16, :16], BGR[16:, :16] = 255, 40
UPRIGHT = Image.fromarray(BGR[..., ::-1])
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    8: Image.Transpose.ROTATE_270,
}


def save_turned(image, path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image.transpose(STORED_AS[orientation]).save(path, exif=exif, quality=98, subsampling=0)
    return path


def assert_shows(path, expected):
    image = read_picture(path)
    assert image.dtype == np.uint8
    np.testing.assert_allclose(image.astype(int), expected, atol=4)


@pytest.mark.parametrize("orientation", STORED_AS)
def test_a_photo_is_turned_upright(tmp_path, orientation):
    assert_shows(save_turned(UPRIGHT, tmp_path / "a.jpg", orientation), BGR)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("RGBA", "png"), ("P", "png"), ("CMYK", "jpg"), ("CMYK", "tif"), ("L", "png")]
)
def test_every_colour_mode_gives_the_same_pixels(tmp_path, mode, suffix):
    image = UPRIGHT.convert(mode, palette=Image.Palette.ADAPTIVE)
    image.save(path := tmp_path / f"a.{suffix}", **({"quality": 98} if suffix == "jpg" else {}))
    assert_shows(path, np.array(image.convert("RGB"))[..., ::-1])


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_sixteen_bits_need_not_be_filled(tmp_path, bits):
    cv2.imwrite(str(tmp_path / "a.png"), (BGR * ((2**bits - 1) / 255)).round().astype(np.uint16))
    assert_shows(tmp_path / "a.png", BGR)


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize(("shown", "backdrop"), [(np.s_[:16, :16], 0), (np.s_[16:, :16], 255)])
def test_transparent_pixels_show_a_backdrop_that_sets_the_rest_off(tmp_path, orientation, shown, backdrop):
    alpha, expected = np.zeros(BGR.shape[:2], np.uint8), np.full_like(BGR, backdrop)
    alpha[shown], expected[shown] = 255, BGR[shown]
    cut_out = Image.fromarray(np.dstack([UPRIGHT, alpha]))
    assert_shows(save_turned(cut_out, tmp_path / "a.png", orientation), expected)


def test_a_name_need_not_be_utf_8(tmp_path):
    UPRIGHT.save(tmp_path / "a.png")
    path = shutil.move(tmp_path / "a.png", tmp_path / os.fsdecode("büro.PNG".encode("cp850")))
    np.testing.assert_array_equal(read_pictures(path)[0].image_bgr, BGR)


@pytest.mark.parametrize("kept_bytes", [0, 20, 100])
def test_a_picture_that_is_cut_off_is_refused(tmp_path, kept_bytes):
    (tmp_path / "a.png").write_bytes(cv2.imencode(".png", BGR)[1][:kept_bytes])
    with pytest.raises(InputError, match=r"damaged|decoded"):
        read_picture(tmp_path / "a.png")
