"""How the light and the camera's gain change, place by place, from one small picture to the next."""

from functools import reduce

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array, median

WHITE = 255.0
BURNT_LEVELS = 245.0
"""The true brightness of such a pixel may be anything above it."""

_SAMPLES = np.s_[::4, ::4]
_REACH_SAMPLES = 6
"""Light changes over areas that are wider than a person, so a median over them leaves people out."""
WIDE_SHARE, _AGREEING_SHARE = 0.15, 0.75
"""It steps in this much of the picture or more, and mostly alike. Somebody close to the camera does not."""
_SWELL_NATS, _SMALL_NATS = 0.03, 0.08
_SMOOTHING_SAMPLES = 2.0
_STEPS_PER_NAT, _NO_CHANGE = 100, 128
"""OpenCV takes wide medians of bytes only."""
_BLACK_LEVELS = 2.0
_UNBURNT_SHARE = 0.8


def light_gain(room: Array, previous: Array, latest: Array, watched: Array, hidden: Array) -> Array:
    """What each pixel and colour of the room is to be multiplied by, to have the latest frame's light.

    That is the change common to the picture, then large steps, then smooth swells. The last two must be wide,
    or they are somebody's shadow. Where the foreground has `hidden` the room, the previous frame and the
    surroundings tell the light.
    """
    size_wh, after, hidden = room.shape[1::-1], latest[_SAMPLES], hidden[_SAMPLES]
    before = np.where(hidden[..., None], previous[_SAMPLES], room[_SAMPLES])
    is_telling = watched[_SAMPLES] & (largest_channel(np.maximum(before, after)) < BURNT_LEVELS)
    is_free = is_telling & ~hidden
    change = np.log((after + _BLACK_LEVELS) / (before + _BLACK_LEVELS))
    common = median(change[is_free].T) if is_free.any() else np.zeros(3, np.float32)
    uneven = (change - common) * is_telling[..., None]
    steps = _wide_steps(uneven, is_free)
    swell = _smoothed(uneven - steps, is_free & (largest_channel(np.abs(uneven - steps)) < 2 * _SMALL_NATS))
    has_swelled = np.mean(is_free & (largest_channel(np.abs(common + swell)) > _SWELL_NATS)) >= WIDE_SHARE
    return np.asarray(cv2.resize(np.exp(common + steps + swell * has_swelled), size_wh))


def relit(before: Array, gain: Array, after: Array) -> Array:
    """`before` in the light of `after`. What was burnt out is whatever bright thing it turns out to be."""
    expected = before * gain
    is_revealed = (before >= BURNT_LEVELS) & (after >= _UNBURNT_SHARE * WHITE)
    return cv2.copyTo(after, is_revealed.view(np.uint8), expected)


def largest_channel(picture: Array) -> Array:
    return reduce(cv2.max, cv2.split(picture))


def _wide_steps(nats: Array, is_free: Array) -> Array | float:
    """Small medians are left out: applied frame after frame, they would feed on each other."""
    reach, window = _REACH_SAMPLES, 2 * _REACH_SAMPLES + 1
    if np.count_nonzero(largest_channel(np.abs(nats)) > _SMALL_NATS) < WIDE_SHARE * is_free.size:
        return 0.0
    steps = np.rint(nats * _STEPS_PER_NAT + _NO_CHANGE).clip(0, 255).astype(np.uint8)
    # Mirrored: repeating the edge would pass whoever walks in there for light.
    padded = cv2.copyMakeBorder(steps, reach, reach, reach, reach, cv2.BORDER_REFLECT)
    usual = (
        cv2.medianBlur(padded, window)[reach:-reach, reach:-reach] - np.float32(_NO_CHANGE)
    ) / _STEPS_PER_NAT
    has_stepped = largest_channel(np.abs(usual)) > _SMALL_NATS
    agrees = largest_channel(np.abs(nats - usual))[has_stepped & is_free] < _SMALL_NATS
    is_light = has_stepped.mean() >= WIDE_SHARE and agrees.sum() > _AGREEING_SHARE * len(agrees)
    return usual * has_stepped[..., None] if is_light else 0.0


def _smoothed(nats: Array, where: Array) -> Array:
    """The local mean of the chosen samples, which also fills the gaps between them."""
    weights = where.astype(np.float32)[..., None]
    totals = cv2.GaussianBlur(np.dstack([nats * weights, weights]), (0, 0), _SMOOTHING_SAMPLES)
    return np.asarray(totals[..., :3] / (totals[..., 3:] + 1e-3))
