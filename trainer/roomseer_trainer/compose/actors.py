"""Real people, cut from footage shot against a blue screen, who walk into a picture of a room."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import ANALYSED_FPS
from roomseer_edge.sources.recordings import Recording

WALK_S = 2.5
OFF_STAGE_X = (-0.2, 1.2)


@dataclass(frozen=True)
class Actor:
    """A person, cut out of blue-screen footage."""

    poses: Sequence[Array]
    """BGRA frames of a head and shoulders, played forwards and backwards."""

    @classmethod
    def cut_from(cls, path: Path) -> "Actor":
        cut_outs = [_cut_out(frame.image) for frame in Recording(path).frames()]
        # In a damaged frame, much of the screen passes for the person.
        poses = [pose for pose in cut_outs if pose[..., 3].mean() < 0.6 * 255]
        return cls(poses + poses[::-1])


@dataclass(frozen=True)
class Part:
    """What one actor does in a scene."""

    actor: Actor
    times_s: Sequence[float]
    places_x: Sequence[float]
    """Where the actor is at each of those times, as shares of the width."""
    height_share: float

    def draw(self, image: Array, time_s: float) -> None:
        pose = self.actor.poses[round(time_s * ANALYSED_FPS) % len(self.actor.poses)]
        height, width = image.shape[:2]
        scale = 0.5 * self.height_share * height / len(pose)
        bust = cv2.resize(pose, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        figure = cv2.copyMakeBorder(bust, 0, len(bust), 0, 0, cv2.BORDER_REPLICATE)  # shoulders, drawn out
        left = round(np.interp(time_s, self.times_s, self.places_x) * width - figure.shape[1] / 2)
        shift = np.array([[1, 0, left], [0, 1, height - len(figure)]], float)
        layer = cv2.warpAffine(figure, shift, (width, height), flags=cv2.INTER_NEAREST)
        cv2.copyTo(layer[..., :3], layer[..., 3] // 128, image)


def _cut_out(image: Array) -> Array:
    """The screen has the hue of the top corners, and about their saturation."""
    hue, saturation, _ = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2HSV).astype(np.float32))
    corners = np.s_[10:30, [10, -10]]
    is_screen = (np.abs(hue - np.median(hue[corners])) < 15) & (saturation > 0.55 * saturation[corners].min())
    figure = cv2.morphologyEx((~is_screen).astype(np.uint8), cv2.MORPH_OPEN, np.ones((9, 9), np.uint8))
    return np.dstack([image, 255 * figure])
