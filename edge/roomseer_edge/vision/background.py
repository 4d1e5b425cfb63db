"""What the room looks like without anybody in it, and how a frame differs from that."""

from dataclasses import dataclass
from functools import cached_property, reduce

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array, median
from roomseer_edge.vision.lighting import WHITE, WIDE_SHARE, largest_channel, light_gain, relit

# Differences are between logarithms of brightness, so that a dim room behaves as a bright one.
# An offset inside the logarithm keeps the noise of dark corners small.
FOREGROUND_THRESHOLD = 0.14
MOTION_THRESHOLD = 0.06
NOISE_MULTIPLE, MAX_NOISE = 3.0, 0.35
"""Thresholds rise with the noise. Beyond the limit they would hide people, so the view counts as new."""
DEEPEST_SHADOW = 0.3
LIGHT_STEP = 0.12
UNEXPLAINED_SHARE, REPLACED_SHARE = 0.05, 0.7
"""The room is learned anew when so much of it changes at once: with a step in the light, and without."""
ADAPTATION_S = 10.0
MAX_ELAPSED_S = 1.0
"""A longer gap was not watched, and says nothing of what kept still."""
MAX_MOTION_S = 0.4
"""One changed frame must not count as sustained movement, however long after the last it comes."""

_DARK_OFFSET_LEVELS = 8
_SAMPLE_STEP = 11
_SPECK = np.ones((3, 3), np.uint8)
_BODY_GAPS = np.ones((9, 5), np.uint8)
_LOCAL_WINDOW = (7, 7)

_Part = tuple[slice, slice]
"""Of a picture: rows and columns."""


@dataclass(frozen=True)
class Changes:
    """How a frame differs from the empty room, and from the frame before.

    Boolean masks and the BGR picture, at the analysis size.
    """

    foreground: Array
    motion: Array
    moved_s: Array
    """When each cell last moved, or may have."""
    watched: Array
    """True where no mask lies."""
    picture: Array
    elapsed_s: float
    """Since the last frame that was analysed."""
    motion_s: float
    """The part of that in which the motion may have happened."""
    is_view_new: bool = False
    """The room is being learned anew, so whoever has just come is in neither mask."""
    is_light_changing: bool = False
    """Over much of the picture. The next frame is then wanted: small steps tell light from movement best."""

    @cached_property
    def changed(self) -> Array:
        """True where either mask is."""
        return np.asarray(self.foreground | self.motion)


class Background:
    """A running picture of the empty room, which each frame is compared with in that frame's light."""

    def __init__(self) -> None:
        self._room: Array = np.empty(0)
        self._latest: Array = np.empty(0)
        self._latest_s = 0.0
        self._foreground: Array = np.empty(0)
        self._moved_s: Array = np.empty(0)

    def compare(self, small: Array, watched: Array, time_s: float, unchanged_s: float = 0.0) -> Changes:
        """Nothing changes where `watched` is false. Until `unchanged_s`, the picture was as before."""
        if is_first := small.shape != self._room.shape:
            self._room, self._latest = small.copy(), small
            self._foreground, self._latest_s = np.zeros(watched.shape, bool), time_s
        previous, self._latest = self._latest, small
        elapsed_s, self._latest_s = min(time_s - self._latest_s, MAX_ELAPSED_S), time_s
        motion_s = min(elapsed_s, time_s - unchanged_s, MAX_MOTION_S)

        gain = light_gain(self._room, previous, small, watched, self._foreground)
        self._room, previous = relit(self._room, gain, small), relit(previous, gain, small)
        picture, room, previous = _logarithms(small, self._room, previous)
        movement = largest_channel(cv2.absdiff(picture, previous))
        noise = NOISE_MULTIPLE * float(median(movement[watched][::_SAMPLE_STEP]))
        foreground = _unlike_room(picture - room, max(FOREGROUND_THRESHOLD, noise)) & watched
        motion = _without_specks(movement > max(MOTION_THRESHOLD, noise), _SPECK[:2, :2]) & watched

        newly_changed = np.count_nonzero(foreground & ~self._foreground) / np.count_nonzero(watched)
        light_change = np.abs(np.log(gain))
        is_lit_anew = newly_changed > UNEXPLAINED_SHARE and np.mean(light_change > LIGHT_STEP) > WIDE_SHARE
        is_light_changing = bool(np.mean(light_change > MOTION_THRESHOLD) > WIDE_SHARE)
        if is_new := bool(is_first or is_lit_anew or newly_changed > REPLACED_SHARE or noise > MAX_NOISE):
            self.absorb(~self._foreground)  # round whoever was in it
            self._moved_s, motion = np.full(watched.shape, time_s), np.zeros_like(motion)
        else:
            free = cv2.dilate(foreground.view(np.uint8), _SPECK) == 0
            cv2.accumulateWeighted(small, self._room, elapsed_s / ADAPTATION_S, free.view(np.uint8))
            self._foreground, self._moved_s = foreground, np.where(motion, time_s, self._moved_s)
        return Changes(
            self._foreground,
            motion,
            self._moved_s,
            watched,
            small.astype(np.uint8),
            elapsed_s,
            motion_s,
            is_new,
            is_light_changing,
        )

    def absorb(self, mask: Array) -> None:
        """Take what the latest frame shows there as part of the room."""
        self._room[mask] = self._latest[mask]

    def ghost_share(self, mask: Array) -> float:
        """The share of the outline where the frame blends in and the memory does not: something has left."""
        mask = mask & self._foreground  # a trail of mere motion looks like both
        rim = mask & (cv2.erode(mask.view(np.uint8), _SPECK) == 0)
        if not rim.any():
            return 0.0
        near = _surroundings(mask)
        latest, room = _logarithms(self._latest, self._room, part=near)
        mask, rim = mask[near], rim[near]
        around = _local_mean(latest, cv2.dilate(mask.view(np.uint8), _SPECK) == 0)[rim]
        remembered, present = (
            np.abs(_local_mean(picture, mask)[rim] - around).sum(axis=1) for picture in (room, latest)
        )
        return float((remembered > present).mean())


def dark_offset_levels(mean_levels: float) -> float:
    """What is added to each pixel of a picture with this mean, before its logarithm is taken."""
    return 0.4 * mean_levels + _DARK_OFFSET_LEVELS


def _logarithms(*pictures: Array, part: _Part = np.s_[:, :]) -> list[Array]:
    """As a camera would show them, and all with the offset that suits the whole of the first."""
    offset = np.float32(dark_offset_levels(sum(cv2.mean(pictures[0])) / 3))
    return [np.log(np.minimum(picture[part], WHITE) + offset) for picture in pictures]


def _surroundings(mask: Array) -> _Part:
    """All that a local mean within the mask can reach."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    reach = _LOCAL_WINDOW[0] // 2
    return np.s_[max(top - reach, 0) : top + height + reach, max(left - reach, 0) : left + width + reach]


def _local_mean(picture: Array, mask: Array) -> Array:
    weights = mask.astype(np.float32)
    totals = cv2.blur(picture * weights[..., None], _LOCAL_WINDOW)
    return np.asarray(totals / (cv2.blur(weights, _LOCAL_WINDOW)[..., None] + 1e-6))


def _unlike_room(difference: Array, threshold: float) -> Array:
    """A shadow is a little darker in every colour alike, and does not count."""
    channels = cv2.split(difference)
    brighter, darker = reduce(cv2.max, channels), -reduce(cv2.min, channels)
    shadow = (brighter < 0) & (darker < DEEPEST_SHADOW) & (brighter + darker < threshold * 0.7)
    changed = _without_specks((np.maximum(brighter, darker) > threshold) & ~shadow, _SPECK)
    return cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_CLOSE, _BODY_GAPS) > 0


def _without_specks(mask: Array, speck: Array) -> Array:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, speck) > 0
