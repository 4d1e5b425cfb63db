"""Still pictures."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError

MAX_PICTURE_PIXELS = 70_000_000
"""A phone's 64 megapixels fit."""
MAX_PICTURE_BYTES = 256 * 2**20
PICTURE_SUFFIXES = frozenset(
    {".bmp", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
_FULL_SCALES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1)
"""Of floats, and of the sensors whose values are stored in 16 bits without being stretched."""
_REMEDY = "Save it as JPEG or PNG"


def read_picture(path: Path) -> Array:
    """Upright BGR pixels, (height, width, 3) uint8, whatever the file's depth, channels and EXIF rotation."""
    content = _read(path)
    pixel_format = _checked_pixel_format(path, content)
    image = _decoded(path, content, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if pixel_format.has_palette or any(component.is_alpha for component in pixel_format.components):
        stored = _decoded(path, content, cv2.IMREAD_UNCHANGED)
        if stored.shape[2:] == (4,):
            return _on_backdrop(_eight_bit(image), _eight_bit(_turned_like(image, stored)[..., 3]))
    return _eight_bit(image)


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_PICTURE_BYTES:
            raise InputError(path, f"is over the {MAX_PICTURE_BYTES >> 20} MB of a picture", "Scale it down")
        return path.read_bytes()
    except OSError as error:
        raise InputError(path, f"cannot read the picture ({error.strerror})", "Check the path") from error


def _checked_pixel_format(path: Path, content: bytes) -> Any:
    """OpenCV cannot read a header alone, and takes whatever memory one asks for. FFmpeg takes a limit."""
    try:
        with av.open(io.BytesIO(content), options={"max_pixels": str(MAX_PICTURE_PIXELS)}) as container:
            codec = container.streams.video[0].codec_context
            if codec and codec.format and 0 < codec.width * codec.height <= MAX_PICTURE_PIXELS:
                return codec.format
    except (av.FFmpegError, IndexError):
        raise InputError(path, "not a picture that can be decoded", _REMEDY) from None
    cause = f"the picture is over {MAX_PICTURE_PIXELS / 1e6:g} megapixels, or damaged"
    raise InputError(path, cause, "Save a smaller one as JPEG or PNG")


def _decoded(path: Path, content: bytes, flags: int) -> Array:
    try:
        image = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(path, "not a picture that can be decoded", _REMEDY)
    return image


def _eight_bit(values: Array) -> Array:
    if values.dtype == np.uint8:
        return values
    peak = np.nanmax(values)
    full_scale = next((scale for scale in _FULL_SCALES if peak <= scale), max(peak, 2**16 - 1))
    return cv2.convertScaleAbs(values, alpha=255 / float(full_scale))


def _turned_like(upright: Array, stored: Array) -> Array:
    """OpenCV gives either the alpha channel or the EXIF rotation, so the rotation is found by comparing."""
    return next((each for each in _orientations(stored) if np.array_equal(each[..., :3], upright)), stored)


def _orientations(image: Array) -> Iterator[Array]:
    return (np.rot90(side, turns) for side in (image, image[:, ::-1]) for turns in range(4))


def _on_backdrop(image: Array, alpha: Array) -> Array:
    """Transparent pixels keep their erased colours. They become white, or black behind light things."""
    cover = cv2.cvtColor(np.ascontiguousarray(alpha), cv2.COLOR_GRAY2BGR)
    shown = cv2.multiply(image, cover, scale=1 / 255)
    is_light = shown.mean() > cover.mean() / 2
    return shown if is_light else cv2.add(shown, cv2.bitwise_not(cover))
