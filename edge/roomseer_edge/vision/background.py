"""What the room looks like without anybody in it, and how a frame differs from that."""

from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array, median

# Differences are between logarithms of brightness, so that a dim room behaves as a bright one.
# An offset inside the logarithm keeps the noise of dark corners small.
FOREGROUND_THRESHOLD = 0.14
MOTION_THRESHOLD = 0.06
NOISE_MULTIPLE = 3.0
DEEPEST_SHADOW = 0.3
LIGHT_SWITCH_STEP = 0.12
LIGHT_SWITCH_SHARE = 0.7
SETTLING_S = 1.0
ADAPTATION_S = 10.0

_SAMPLE_STEP = 11
_SPECK = np.ones((3, 3), np.uint8)
_BODY_GAPS = np.ones((9, 5), np.uint8)


@dataclass(frozen=True)
class Changes:
    """How a frame differs from the empty room, and from the frame before.

    Two boolean masks and the BGR picture, at the analysis size.
    """

    foreground: Array
    motion: Array
    picture: Array
    is_view_new: bool = False
    """The room is being learned anew, so whoever has just come is in neither mask."""


class Background:
    """A running picture of the empty room, which each frame is compared with."""

    def __init__(self) -> None:
        self._room: Array = np.empty(0)
        self._latest: Array = np.empty(0)
        self._latest_s = 0.0
        self._foreground: Array = np.empty(0)
        self._settled_at_s = 0.0
        self._motion_threshold = MOTION_THRESHOLD

    def compare(self, small: Array, watched: Array, time_s: float) -> Changes:
        """Nothing changes where `watched` is false."""
        picture = _logarithm(small)
        if is_first := picture.shape != self._room.shape:
            self._room, self._latest = picture.copy(), picture
            self._foreground = np.zeros(picture.shape[:2], bool)
        step, self._latest = picture - self._latest, picture
        elapsed_s, self._latest_s = time_s - self._latest_s, time_s

        # Exposure and white balance move every pixel alike: follow them at once.
        room_cells = np.flatnonzero(watched & ~self._foreground)[::_SAMPLE_STEP]
        self._room = _shifted(self._room, _common_shift(picture - self._room, room_cells))
        exposure_step = _common_shift(step, room_cells)
        movement = _largest_channel(np.abs(_shifted(step, -exposure_step)))
        noise = NOISE_MULTIPLE * float(median(movement[watched][::_SAMPLE_STEP]))
        self._motion_threshold = max(MOTION_THRESHOLD, noise)
        foreground = _unlike_room(picture - self._room, max(FOREGROUND_THRESHOLD, noise)) & watched
        motion = self._moving(movement) & watched

        view = small.astype(np.uint8)
        newly_changed = np.count_nonzero(foreground & ~self._foreground) / np.count_nonzero(watched)
        if np.abs(exposure_step).max() > LIGHT_SWITCH_STEP or newly_changed > LIGHT_SWITCH_SHARE:
            self._settled_at_s = time_s + SETTLING_S
        if time_s < self._settled_at_s:
            # The light has changed: learn the room again, round whoever was in it.
            self.absorb(~self._foreground)
            return Changes(self._foreground, np.zeros_like(motion), view, is_view_new=True)
        free = cv2.dilate(foreground.view(np.uint8), _SPECK) == 0
        cv2.accumulateWeighted(picture, self._room, min(elapsed_s / ADAPTATION_S, 1), free.view(np.uint8))
        self._foreground = foreground
        return Changes(foreground, motion, view, is_view_new=is_first)

    def has_stirred(self, small: Array, watched: Array) -> bool:
        """Since the last `compare`, and at a fraction of its cost. A change of light counts too."""
        if small.shape != self._latest.shape:
            return True
        movement = _largest_channel(cv2.absdiff(_logarithm(small), self._latest))
        return bool((self._moving(movement) & watched).any())

    def absorb(self, mask: Array) -> None:
        """Take what the latest frame shows there as part of the room."""
        self._room[mask] = self._latest[mask]

    def ghost_share(self, mask: Array) -> float:
        """The share of the outline where the frame blends in and the memory does not: something has left."""
        mask = mask & self._foreground  # a trail of mere motion looks like both
        rim = mask & (cv2.erode(mask.view(np.uint8), _SPECK) == 0)
        if not rim.any():
            return 0.0
        around = _local_mean(self._latest, cv2.dilate(mask.view(np.uint8), _SPECK) == 0)[rim]
        remembered, present = (
            np.abs(_local_mean(picture, mask)[rim] - around).sum(axis=1)
            for picture in (self._room, self._latest)
        )
        return float((remembered > present).mean())

    def _moving(self, movement: Array) -> Array:
        return _without_specks(movement > self._motion_threshold, _SPECK[:2, :2])


def _logarithm(small: Array) -> Array:
    return np.asarray(np.log(small + np.float32(0.4 * sum(cv2.mean(small)) / 3 + 1)))


def _common_shift(difference: Array, cells: Array) -> Array:
    return median(difference.reshape(-1, 3).take(cells, axis=0).T) if len(cells) else np.zeros(3)


def _shifted(picture: Array, shift_bgr: Array) -> Array:
    """Far faster than broadcasting along so short an axis."""
    return cv2.transform(picture, np.column_stack([np.eye(3), shift_bgr]))


def _local_mean(picture: Array, mask: Array) -> Array:
    weights = mask.astype(np.float32)
    totals = cv2.blur(picture * weights[..., None], (7, 7))
    return np.asarray(totals / (cv2.blur(weights, (7, 7))[..., None] + 1e-6))


def _largest_channel(picture: Array) -> Array:
    return reduce(cv2.max, cv2.split(picture))


def _unlike_room(difference: Array, threshold: float) -> Array:
    """A shadow is a little darker in every colour alike, and does not count."""
    channels = cv2.split(difference)
    brighter, darker = reduce(cv2.max, channels), -reduce(cv2.min, channels)
    shadow = (brighter < 0) & (darker < DEEPEST_SHADOW) & (brighter + darker < threshold * 0.7)
    changed = _without_specks((np.maximum(brighter, darker) > threshold) & ~shadow, _SPECK)
    return cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_CLOSE, _BODY_GAPS) > 0


def _without_specks(mask: Array, speck: Array) -> Array:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, speck) > 0
