import cv2
import numpy as np
import pytest

from roomseer_edge.tasks.faces import pyramid
from roomseer_edge.tasks.faces.cascade import Cascade
from roomseer_edge.tasks.faces.patterns import CONTEXT, SITES_PYX, WINDOW, pattern_planes, window_codes
from support.cascades import drawn_bundle, wall, with_face


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)


def test_a_windows_codes_depend_on_nothing_beyond_its_context():
    span, corner_yx = WINDOW + 2 * CONTEXT, np.array([[20 + CONTEXT, 20 + CONTEXT]])
    codes = set()
    for seed in range(20):
        grey = noise(span + 40, span + 40, seed) // (seed + 1)
        grey[20:-20, 20:-20] = noise(span, span) // 16
        codes.add(window_codes(pattern_planes(grey), corner_yx).tobytes())
    assert [len(each) for each in codes] == [len(SITES_PYX)]


@pytest.mark.parametrize("size", [(201, 90), (170, 131)])
def test_each_window_is_reached_once_and_sees_the_same_however_sheets_are_cut(monkeypatch, size):
    def windows(sheet_pixels):
        monkeypatch.setattr(pyramid, "SHEET_PIXELS", sheet_pixels)
        sheets = list(pyramid.pyramid(noise(*size), 24))
        found = []
        for sheet in sheets:
            corners = sheet.around(sheet.grid())
            checksums = window_codes(sheet.planes, sheet.yx(corners)).sum(axis=0)
            found.append(np.column_stack([sheet.boxes_xywh(corners), checksums]))
        return len(sheets), np.vstack(found)

    (one, whole), (many, cut) = windows(10**7), windows(1)
    assert one == 1 < 10 < many
    assert len(np.unique(whole[:, :4], axis=0)) == len(whole)
    np.testing.assert_array_equal(cut, whole)


def test_a_face_on_the_seam_between_two_strips_keeps_its_score(monkeypatch):
    cascade = Cascade.from_bundle(drawn_bundle())
    for top in range(30, 70, 3):
        grey = cv2.cvtColor(with_face(wall(90, 130), [30, top, 26, 26]), cv2.COLOR_BGR2GRAY)
        monkeypatch.setattr(pyramid, "SHEET_PIXELS", 10**7)
        whole = cascade.candidates(grey, 24)
        monkeypatch.setattr(pyramid, "SHEET_PIXELS", 1)
        assert len(whole)
        np.testing.assert_array_equal(cascade.candidates(grey, 24).scores, whole.scores)


def test_sheets_stay_small_in_a_large_picture():
    assert (
        max(sheet.grey.size for sheet in pyramid.pyramid(noise(720, 1280), 24)) < 1.1 * pyramid.SHEET_PIXELS
    )
