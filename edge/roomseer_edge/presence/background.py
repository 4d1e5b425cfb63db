"""What the room looks like without anybody in it, and how a frame differs from that."""

from dataclasses import dataclass

import cv2
import numpy as np

from roomseer_edge.arrays import Array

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

_SPECK = np.ones((3, 3), np.uint8)
_BODY_GAPS = np.ones((9, 5), np.uint8)


@dataclass(frozen=True)
class Changes:
    """Two boolean masks and the BGR picture, at the analysis size."""

    foreground: Array
    motion: Array
    picture: Array


class Background:
    def __init__(self) -> None:
        self._room: Array = np.empty(0)
        self._latest: Array = np.empty(0)
        self._latest_s = 0.0
        self._foreground: Array = np.empty(0)
        self._settled_at_s = 0.0

    def compare(self, small: Array, watched: Array, time_s: float) -> Changes:
        """Nothing changes where `watched` is false."""
        picture = np.log(small + np.float32(0.4 * small.mean() + 1))
        if picture.shape != self._room.shape:
            self._room, self._latest = picture.copy(), picture
            self._foreground = np.zeros(picture.shape[:2], bool)
        step, self._latest = picture - self._latest, picture
        elapsed_s, self._latest_s = time_s - self._latest_s, time_s

        # Exposure and white balance move every pixel alike: follow them at once.
        self._room += self._common_shift(picture - self._room, watched)
        exposure_step = self._common_shift(step, watched)
        movement = _largest_channel(np.abs(step - exposure_step))
        noise = NOISE_MULTIPLE * float(np.median(movement[::3, ::3][watched[::3, ::3]]))
        foreground = _unlike_room(picture - self._room, max(FOREGROUND_THRESHOLD, noise)) & watched
        motion = _without_specks(movement > max(MOTION_THRESHOLD, noise), _SPECK[:2, :2]) & watched

        view = small.astype(np.uint8)
        newly_changed = np.count_nonzero(foreground & ~self._foreground) / np.count_nonzero(watched)
        if np.abs(exposure_step).max() > LIGHT_SWITCH_STEP or newly_changed > LIGHT_SWITCH_SHARE:
            self._settled_at_s = time_s + SETTLING_S
        if time_s < self._settled_at_s:
            # The light has changed: learn the room again, round whoever was in it.
            self.absorb(~self._foreground)
            return Changes(self._foreground, np.zeros_like(motion), view)
        free = cv2.dilate(foreground.view(np.uint8), _SPECK) == 0
        cv2.accumulateWeighted(picture, self._room, min(elapsed_s / ADAPTATION_S, 1), free.view(np.uint8))
        self._foreground = foreground
        return Changes(foreground, motion, view)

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

    def _common_shift(self, difference: Array, watched: Array) -> Array:
        room_pixels = difference[::3, ::3][watched[::3, ::3] & ~self._foreground[::3, ::3]]
        return np.median(room_pixels, axis=0) if len(room_pixels) else np.zeros(3, np.float32)


def _local_mean(picture: Array, mask: Array) -> Array:
    weights = mask.astype(np.float32)
    totals = cv2.blur(picture * weights[..., None], (7, 7))
    return np.asarray(totals / (cv2.blur(weights, (7, 7))[..., None] + 1e-6))


def _largest_channel(picture: Array) -> Array:
    return np.asarray(np.maximum(np.maximum(picture[..., 0], picture[..., 1]), picture[..., 2]))


def _unlike_room(difference: Array, threshold: float) -> Array:
    """A shadow is a little darker in every colour alike, and does not count."""
    brighter, darker = _largest_channel(difference), _largest_channel(-difference)
    shadow = (brighter < 0) & (darker < DEEPEST_SHADOW) & (brighter + darker < threshold * 0.7)
    changed = _without_specks((np.maximum(brighter, darker) > threshold) & ~shadow, _SPECK)
    return cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_CLOSE, _BODY_GAPS) > 0


def _without_specks(mask: Array, speck: Array) -> Array:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, speck) > 0
