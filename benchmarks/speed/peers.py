"""The other stacks, each a process of its own: peers.py NAME CLIP [SETTING]. All decode as roomseer does."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from roomseer_edge.core.chunks import Frame
from roomseer_edge.sources.recordings import Recording

CountFaces = Callable[[Any], int]
SCAN_FACE_PX = 24


def decoding() -> CountFaces:
    return lambda _: 0


def do_it_yourself(bundle_file: str) -> CountFaces:
    """YuNet over the whole frame, and one pass of the face mesh for each face, on roomseer's tuned graph."""
    import cv2
    import yuface

    from roomseer_edge.bundle.networks import FACE_MESH
    from roomseer_edge.bundle.reader import Bundle
    from roomseer_edge.tasks.faces.mesh import INPUT_SIZE
    from roomseer_edge.vision.crops import Crop
    from roomseer_edge.vision.detections import centres_xy

    mesh = Bundle.read(Path(bundle_file)).graph(FACE_MESH)

    def count(image_bgr: Any) -> int:
        _, boxes_xywh, _ = yuface.detect(image_bgr)
        for box_xywh in boxes_xywh.astype(float):
            crop = Crop.square(centres_xy(box_xywh), 1.5 * box_xywh[2:].max(), INPUT_SIZE)
            mesh(image=cv2.cvtColor(crop.cut(image_bgr), cv2.COLOR_BGR2RGB)[None])
        return len(boxes_xywh)

    return count


def mediapipe() -> CountFaces:
    """Its full-range detector, which gives the count, and its face mesh in tracking mode."""
    import cv2
    from mediapipe import solutions

    detector = solutions.face_detection.FaceDetection(model_selection=1)
    mesh = solutions.face_mesh.FaceMesh(max_num_faces=4)

    def count(image_bgr: Any) -> int:
        image_rgb = cv2.cvtColor(image_bgr, cv2.COLOR_BGR2RGB)
        mesh.process(image_rgb)
        return len(detector.process(image_rgb).detections or [])

    return count


def haar(level_ratio: str = "1.1") -> CountFaces:
    """At OpenCV's defaults, whose smallest face is 24 pixels."""
    import cv2

    cv2.setNumThreads(1)
    cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")
    return lambda image_bgr: len(
        cascade.detectMultiScale(cv2.cvtColor(image_bgr, cv2.COLOR_BGR2GRAY), float(level_ratio))
    )


def bayesian(bundle_file: str) -> CountFaces:
    import cv2

    from roomseer_edge.bundle.reader import Bundle
    from roomseer_edge.tasks.faces.cascade import Cascade

    cascade = Cascade.from_bundle(Bundle.read(Path(bundle_file)))
    return lambda image_bgr: int(
        (cascade.candidates(cv2.cvtColor(image_bgr, cv2.COLOR_BGR2GRAY), SCAN_FACE_PX).scores > 0).sum()
    )


def main(name: str, clip: str, *settings: str) -> None:
    stacks = {each.__name__: each for each in (decoding, do_it_yourself, mediapipe, haar, bayesian)}
    count = stacks[name](*settings)
    frames, faces, counting_s = 0, 0, 0.0
    for chunk in Recording(Path(clip)):
        if isinstance(chunk, Frame):
            started_s = time.process_time()
            frames, faces = frames + 1, faces + count(chunk.image)
            counting_s += time.process_time() - started_s
    print(json.dumps({"faces": faces / frames, "frame_ms": 1000 * counting_s / frames}))


if __name__ == "__main__":
    main(*sys.argv[1:])
