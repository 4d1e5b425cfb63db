"""Pictures to learn from. They are held in memory, and never written."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import cv2

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.sources.pictures import PICTURE_SUFFIXES, read_picture
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.tasks.objects.views import MAX_VIEWS

MAX_SIDE_PX = 480
VIDEO_FPS = 4.0


@dataclass(frozen=True)
class Picture:
    """A picture of an object, with where it came from for error messages."""

    image_bgr: Array
    origin: str

    @classmethod
    def reduced(cls, image_bgr: Array, origin: object) -> "Picture":
        if (scale := MAX_SIDE_PX / max(image_bgr.shape)) < 1:
            size_wh = [math.ceil(side * scale) for side in image_bgr.shape[1::-1]]
            image_bgr = cv2.resize(image_bgr, size_wh, interpolation=cv2.INTER_AREA)
        return cls(image_bgr, str(origin))


def read_pictures(path: Path, start_s: float = 0.0, end_s: float = math.inf) -> list[Picture]:
    """A still picture, or frames from that span of a video."""
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return [Picture.reduced(read_picture(path), path)]
    pictures = sparse(
        Picture.reduced(frame.image, f"{path} at {frame.time_s:.1f} s")
        for frame in takewhile(lambda frame: frame.time_s <= end_s, Recording(path, VIDEO_FPS).frames())
        if frame.time_s >= start_s
    )
    if not pictures:
        raise InputError(path, "has no pictures to learn from", "Give a picture or a video")
    return pictures


def sparse(pictures: Iterable[Picture]) -> list[Picture]:
    """At most `MAX_VIEWS`, evenly through a stream of unknown length."""
    kept: list[Picture] = []
    stride = 1
    for index, picture in enumerate(pictures):
        if index % stride == 0:
            kept.append(picture)
        if len(kept) > MAX_VIEWS:
            kept, stride = kept[::2], 2 * stride
    return kept
