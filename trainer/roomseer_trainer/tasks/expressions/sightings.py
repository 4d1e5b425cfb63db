"""Find the face that an example's label speaks of: the largest one in each picture or frame."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roomseer_edge.bundle.networks import BLAZEFACE, FACE_MESH
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.errors import InputError
from roomseer_edge.sources.pictures import read_picture
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.tasks.faces.blazeface import NATIVE_SIZE, BlazeFace
from roomseer_edge.tasks.faces.detector import face_detector
from roomseer_edge.tasks.faces.mesh import FaceMesh, Landmarks
from roomseer_edge.vision.crops import Crop
from roomseer_edge.vision.detections import Detections
from roomseer_trainer.examples import Example

logger = logging.getLogger(__name__)

MAX_CROP_PX = 96
"""A picture no larger than this is first tried as a tight crop of a face."""


@dataclass(frozen=True)
class Face:
    """A face's box and landmarks in one picture."""

    box_xywh: Array
    landmarks: Landmarks


@dataclass(frozen=True)
class Footage:
    """A picture or a video, and the time that each of its examples covers."""

    path: Path
    is_picture: bool
    spans_s: list[tuple[float, float]]

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Footage":
        """The examples are all of one file."""
        spans_s = [(example.start_s or 0.0, example.end_s or math.inf) for example in examples]
        return cls(examples[0].path.absolute(), examples[0].is_picture, spans_s)


@dataclass(frozen=True)
class Sighting:
    """A frame of some footage, and the face in it if one was found."""

    span: int
    """Its place among the footage's."""
    frame: Frame
    face: Face | None


class FaceFinder:
    """A finder of the largest face in a picture, by whichever detectors a bundle has."""

    def __init__(self, bundle: Bundle) -> None:
        if not (bundle.has_graph(FACE_MESH) and bundle.has_graph(BLAZEFACE)):
            cause = "lacks the face networks, which `expressions` needs"
            raise InputError(
                bundle.origin, cause, "Use a bundle exported by a workstation that has fetched them"
            )
        self._mesh = FaceMesh(bundle)
        self._blazeface = BlazeFace(bundle)
        self._detector = face_detector(bundle) if "faces" in bundle.manifest.tasks else None

    def find(self, image_bgr: Array, previous: Face | None = None) -> Face | None:
        """The largest face, or the one that was at `previous` in the last frame."""
        if previous and (face := self.at(image_bgr, previous.landmarks.box_xywh, previous.landmarks)):
            return face
        return next(filter(None, (self.at(image_bgr, box) for box in self._likely_boxes(image_bgr))), None)

    def at(self, image_bgr: Array, box_xywh: Array, previous: Landmarks | None = None) -> Face | None:
        landmarks = self._mesh.locate(image_bgr, box_xywh, previous)
        return Face(box_xywh, landmarks) if landmarks else None

    def sightings(self, footage: Footage, fps: float) -> Iterator[Sighting]:
        """The picture, or each frame within a span. The file is decoded once."""
        path, face = footage.path, None
        for frame in (
            [Frame(0.0, read_picture(path))] if footage.is_picture else Recording(path, fps).frames()
        ):
            covering = [
                span
                for span, (start_s, end_s) in enumerate(footage.spans_s)
                if footage.is_picture or start_s <= frame.time_s < end_s
            ]
            face = self.find(frame.image, face) if covering else None
            yield from (Sighting(span, frame, face) for span in covering)

    def _likely_boxes(self, image_bgr: Array) -> Iterator[Array]:
        """The cheapest guesses first; the mesh confirms or rejects each."""
        height, width = image_bgr.shape[:2]
        whole_xywh = np.array([0.0, 0.0, width, height])
        if max(width, height) <= MAX_CROP_PX:
            yield whole_xywh
        with_margin = Crop.square(whole_xywh[2:] / 2, 1.25 * max(width, height), NATIVE_SIZE)
        yield from _largest_first(self._blazeface.detect(image_bgr, with_margin))
        if self._detector:  # slower, but finds a small face in a view of a room
            yield from _largest_first(self._detector.detect(image_bgr))
        if max(width, height) > MAX_CROP_PX:
            yield whole_xywh


def count_frames(example: Example, fps: float) -> float:
    """The most sightings that an example can give. Raises InputError if its file or span is no good."""
    if example.is_picture:
        read_picture(example.path)
        return 1
    recording = Recording(example.path)
    if not recording.has_video:
        raise InputError(example.origin, "holds no video", "Give `expressions` pictures and videos only")
    start_s, end_s = example.span_s(recording.duration_s or math.inf)
    return (end_s - start_s) * fps + 1


def report_unread(unread: Sequence[Example], total: int) -> None:
    if unread:
        shown = ", ".join(example.origin for example in unread[:3]) + (", ..." if len(unread) > 3 else "")
        logger.warning("No readable face in %d of %d examples: %s", len(unread), total, shown)


def _largest_first(faces: Detections) -> Array:
    return faces.boxes_xywh[np.argsort(-faces.boxes_xywh[:, 2])]
