"""Still pictures."""

from pathlib import Path

import cv2
import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.errors import InputError


def read_picture(path: Path) -> Array:
    """Upright BGR pixels, (height, width, 3) uint8, whatever the file's depth, channels and EXIF rotation."""
    try:
        content = np.fromfile(path, np.uint8)
        image = cv2.imdecode(content, cv2.IMREAD_COLOR)
    except OSError as error:
        raise InputError(path, f"cannot read the picture ({error.strerror})", "Check the path") from error
    except cv2.error:
        image = None
    if image is None:
        raise InputError(path, "not a picture that can be decoded", "Save it as JPEG or PNG")
    return image
