"""A small cascade for drawn faces, and rooms to put them in."""

from functools import cache

import cv2
import numpy as np

from roomseer_edge.vision.detections import centres_xy
from roomseer_export.bundle import build_bundle
from roomseer_trainer.learn.boosting import Stage
from roomseer_trainer.tasks.faces.bootstrap import Material, Plan, fit_cascade
from roomseer_trainer.tasks.faces.patches import whole_patch
from roomseer_trainer.tasks.faces.scenes import Backdrop, Scenes
from support.drawn_faces import BOX_XYWH, SIZE, draw_face
from support.sharing import once_per_run

QUICK_PLAN = Plan(
    stages=[(Stage(8, learning_rate=1.0), 4), (Stage(30), 12), (Stage(60), 30)],
    windows=1500,
    calibration_scenes=15,
)


@cache
def _portrait(person):
    return draw_face("neutral", person)


def tight_face(person, side=96):
    x, y, width, height = BOX_XYWH.astype(int)
    crop = _portrait(person)[y : y + height, x : x + width]
    return cv2.resize(crop, (side, side), interpolation=cv2.INTER_AREA)


def wall(width=320, height=240, seed=0):
    """A blotchy, face-free picture."""
    blotches = np.random.default_rng(seed).integers(90, 170, (12, 16, 1), np.uint8).repeat(3, axis=2)
    return cv2.resize(blotches, (width, height), interpolation=cv2.INTER_CUBIC)


def with_face(image, box_xywh, person=50):
    """A copy with a portrait pasted in, so that its face fills the box."""
    box_xywh = np.asarray(box_xywh, float)
    side = round(SIZE * box_xywh[2] / BOX_XYWH[2])
    portrait = cv2.resize(_portrait(person), (side, side), interpolation=cv2.INTER_AREA)
    shift = centres_xy(box_xywh) - centres_xy(BOX_XYWH) * side / SIZE
    matrix = np.column_stack([np.eye(2), shift])
    return cv2.warpAffine(
        portrait, matrix, image.shape[1::-1], image.copy(), borderMode=cv2.BORDER_TRANSPARENT
    )


@once_per_run
def drawn_cascade():
    def material(people):
        patches = [whole_patch(cv2.cvtColor(tight_face(person), cv2.COLOR_BGR2GRAY)) for person in people]
        pictures = [wall(seed=people[0]), with_face(wall(), [110, 70, 100, 100], people[0])[::-1]]
        backdrops = [Backdrop(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), 0.5) for picture in pictures]
        return Material(np.array(patches), Scenes(backdrops))

    return fit_cascade(material(range(1, 25)), material(range(25, 35)), QUICK_PLAN, 0, "Drawn faces.")


def drawn_bundle(networks=()):
    return build_bundle("drawn", [drawn_cascade()], dict(networks))
