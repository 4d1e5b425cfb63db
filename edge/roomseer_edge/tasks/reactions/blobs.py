"""One person's head and hands, as three Gaussian blobs that EM fits to the pixels of skin colour."""

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array, softmax

PARTS = ("head", "left_hand", "right_hand")
"""Left and right are the picture's."""
BLOB_FIELDS = ("x", "y", "xx", "xy", "yy")
"""The centre and the square root of the covariance, in face widths from where the head usually is."""
BLOB_COLUMNS = [f"{part}_{field}" for part in PARTS for field in BLOB_FIELDS]
REACH_XYWH = np.array([-3.0, -1.6, 6.0, 8.4])
"""Where hands are looked for."""

_PIXELS_PER_FACE = 10
_AT_REST = np.array([[0, 0, 0.3, 0, 0.4], [-1.5, 5, 0.25, 0, 0.3], [1.5, 5, 0.25, 0, 0.3]])
_FOLLOWING = 0.05
"""The origin and the skin colour move this share of the way at each step, so that a nod still shows."""
_COLOUR_SLACK = np.diag([40.0**2, 2.0**2, 3.0**2])
"""In YCrCb: hands are lit differently from the face."""
_MAX_COLOUR_DISTANCE = 2.8
_MIN_REDNESS = 4
"""Of Cr over Cb. Under a cold light a face is nearly grey, and walls must not pass for it."""
_SEARCH_SPREADS = (0.6, 0.3, 0.1, 0.05)
"""Each iteration widens the hands by one of these, so that the first can catch one that has jumped."""
_LOG_CLUTTER = -7.0
_MIN_PIXELS = 8
_MIN_VARIANCE = 0.01
_LOST = -1


class BlobTracker:
    """Follows one person's head and hands from frame to frame."""

    def __init__(self, face_xywh: Array) -> None:
        self.origin_xy = face_xywh[:2] + face_xywh[2:] / 2
        self.face_px = float(face_xywh[2])
        self._blobs = _AT_REST
        self._colour: tuple[Array, Array] | None = None

    def update(self, image_bgr: Array, face_xywh: Array, expected: Array | None = None) -> Array:
        """The values of `BLOB_COLUMNS`. EM starts from those `expected`, which a hidden hand keeps."""
        face_xy = face_xywh[:2] + face_xywh[2:] / 2
        self.origin_xy = self.origin_xy + _FOLLOWING * (face_xy - self.origin_xy)
        self.face_px += _FOLLOWING * (float(face_xywh[2]) - self.face_px)
        start = (self._blobs if expected is None else expected.reshape(_AT_REST.shape)).copy()
        start[0] = [*(face_xy - self.origin_xy) / self.face_px, *_AT_REST[0, 2:]]
        blobs = fit_blobs(self._skin(self._cut(image_bgr), start[0, :2]), start)
        self._blobs = blobs[[0, 1, 2] if blobs[1, 0] <= blobs[2, 0] else [0, 2, 1]]
        return self._blobs.ravel()

    def _cut(self, image_bgr: Array) -> Array:
        """What is within reach, in YCrCb. Its size is fixed, and so is the cost of a person."""
        size_wh = np.rint(REACH_XYWH[2:] * _PIXELS_PER_FACE).astype(int)
        step_px = self.face_px / _PIXELS_PER_FACE / 2
        corner_xy = self.origin_xy + REACH_XYWH[:2] * self.face_px - step_px / 2
        to_picture = np.column_stack([step_px * np.eye(2), corner_xy])
        twofold = cv2.warpAffine(
            image_bgr, to_picture, (2 * size_wh).tolist(), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        )
        small = cv2.resize(twofold, size_wh.tolist(), interpolation=cv2.INTER_AREA)
        return cv2.cvtColor(small, cv2.COLOR_BGR2YCrCb).astype(np.float32)

    def _skin(self, window: Array, face_xy: Array) -> Array:
        """A mask of what has the colour of this person's face."""
        x, y = np.rint((face_xy - REACH_XYWH[:2]) * _PIXELS_PER_FACE).astype(int)
        cheeks = cv2.getRectSubPix(window, (6, 6), (float(x), float(y))).reshape(-1, 3)
        seen = np.median(cheeks, axis=0), np.cov(cheeks.T)
        mean, covariance = (
            old + _FOLLOWING * (new - old) for old, new in zip(self._colour or seen, seen, strict=True)
        )
        self._colour = mean, covariance
        whitened = (window - mean) @ np.linalg.cholesky(np.linalg.inv(covariance + _COLOUR_SLACK))
        is_near = np.einsum("yxc,yxc->yx", whitened, whitened) < _MAX_COLOUR_DISTANCE**2
        skin = (is_near & (window[..., 1] - window[..., 2] > _MIN_REDNESS)).astype(np.uint8)
        return np.asarray(cv2.medianBlur(skin, 3))


def fit_blobs(skin: Array, start: Array) -> Array:
    """Blobs (parts, fields), from a mask of the reach. A uniform fourth component takes the clutter."""
    rows, columns = np.nonzero(skin)
    points_xy = np.column_stack([columns, rows]) / _PIXELS_PER_FACE + REACH_XYWH[:2]
    bridged = cv2.dilate(skin, np.ones((3, 3), np.uint8))  # a shadow or a watch does not part an arm
    blobs, patches = start, cv2.connectedComponents(bridged)[1][rows, columns]
    for spread in _SEARCH_SPREADS:
        shares = _shares(points_xy, blobs, spread)
        homes = _confine(shares, patches)
        if spread == _SEARCH_SPREADS[1]:
            _reclaim(shares, patches, homes)
        blobs = np.array([_likeliest(points_xy, *each) for each in zip(shares.T, start, strict=False)])
        head, blobs[0] = blobs[0].copy(), start[0]  # or it would grow along an arm that touches it
    return np.vstack([head, blobs[1:]])


def spread_matrices(blobs: Array) -> Array:
    """(..., fields) -> (..., 2, 2), the square roots of the covariances."""
    return np.asarray(blobs[..., [[2, 3], [3, 4]]])


def _shares(points_xy: Array, blobs: Array, spread: float) -> Array:
    """The E step: (points, parts + 1)."""
    roots = spread_matrices(blobs)
    covariances = roots @ roots + np.array([0.1, spread, spread])[:, None, None] ** 2 * np.eye(2)
    offsets = points_xy - blobs[:, None, :2]
    distances = np.sum(offsets @ np.linalg.inv(covariances) * offsets, axis=2)
    log_densities = -(distances.T + np.log(np.linalg.det(covariances))) / 2 - np.log(2 * np.pi)
    return softmax(np.column_stack([log_densities, np.full(len(points_xy), _LOG_CLUTTER)]))


def _confine(shares: Array, patches: Array) -> Array:
    """Each blob gives up all but the patch of skin that it has most of. Returns those patches."""
    homes = np.array([np.bincount(patches, own, minlength=1).argmax() for own in shares.T[:-1]])
    shares[:, :-1] *= patches[:, None] == homes
    return np.where(shares[:, :-1].sum(axis=0) < _MIN_PIXELS, _LOST, homes)


def _reclaim(shares: Array, patches: Array, homes: Array) -> None:
    """Move a hand to a large enough patch that has no blob. A lost one takes any skin that is unexplained."""
    for hand in 1 + np.argsort(shares[:, 1:-1].sum(axis=0)):
        is_free = ~np.isin(patches, homes) | ((shares[:, -1] > 0.5) & (homes[hand] == _LOST))
        free_pixels = np.bincount(patches, is_free, minlength=1)
        is_alone = np.sum(homes == homes[hand]) == 1
        if free_pixels.max() >= max(_MIN_PIXELS, shares[:, hand].sum() * (2 if is_alone else 0.3)):
            homes[hand], shares[:, hand] = free_pixels.argmax(), 0
            shares[is_free & (patches == homes[hand])] = np.eye(shares.shape[1])[hand]


def _likeliest(points_xy: Array, shares: Array, otherwise: Array) -> Array:
    """The M step, for one blob."""
    if (mass := shares.sum()) < _MIN_PIXELS:
        return otherwise
    centre = shares @ points_xy / mass
    offsets = points_xy - centre
    (xx, xy), (_, yy) = (offsets.T * shares) @ offsets / mass + _MIN_VARIANCE * np.eye(2)
    area = np.sqrt(xx * yy - xy**2)
    return np.concatenate([centre, np.array([xx + area, xy, yy + area]) / np.sqrt(xx + yy + 2 * area)])
