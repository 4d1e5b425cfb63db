"""The face detector and tracker, at their default thresholds, on sets that they were not trained on.

python -m benchmarks.faces DATA [--bundle FILE]
"""

import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import data_and_bundle, print_header, print_row
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.spreadsheet import read_records
from roomseer_edge.pipeline.watcher import Watcher
from roomseer_edge.sources.pictures import read_picture
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.tasks.faces.cascade import MIN_FACE_PX
from roomseer_edge.tasks.faces.detector import FaceDetector, face_detector
from roomseer_edge.tasks.faces.finder import smallest_face_px
from roomseer_export.bundle import network_members
from roomseer_export.fitted import FittedTask
from roomseer_export.networks.convert import converted_networks
from roomseer_trainer.starter.faces import both_detectors
from roomseer_trainer.starter.fairface import recall_table

_CMU_POINTS = ("left_eye", "right_eye", "mouth_centre")
_MAX_BOX_PER_FACE = 4.0
"""Against the longest distance between those points; a well-placed box is about 2.1 times that."""


def found_xywh(detector: FaceDetector, path: Path, as_device: bool) -> Array:
    """A device leaves out the smallest of the faces that `roomseer detect` looks for."""
    image = read_picture(path)
    return detector.detect(
        image, min_face_px=smallest_face_px(image) if as_device else MIN_FACE_PX
    ).boxes_xywh


def cmu(data: Path, bundle: Bundle, as_device: bool = True) -> str:
    """A face is found by a box of fitting size that holds both eyes and the mouth. Others are false."""
    folder, detector = data / "cmu-mit-frontal", face_detector(bundle)
    truth = defaultdict(list)
    for row in read_records(folder / "faces.csv"):
        truth[row["image"]].append(
            [[float(row[f"{point}_{axis}"]) for axis in "xy"] for point in _CMU_POINTS]
        )
    total, found, false = sum(map(len, truth.values())), 0, 0
    for row in read_records(folder / "images.csv"):
        unclaimed = truth[row["image"]]
        for box in found_xywh(detector, folder / "images" / row["image"], as_device):
            if claimed := next((points for points in unclaimed if _holds(box, np.array(points))), None):
                unclaimed.remove(claimed)
                found += 1
            else:
                false += 1
    return f"{found / total:.1%} of {total} faces, {false} false alarms"


def scenes(data: Path, bundle: Bundle, as_device: bool = True) -> str:
    detector = face_detector(bundle)
    counts = [
        len(found_xywh(detector, path, as_device)) for path in data.glob("non-face-scenes/images/*.jpg")
    ]
    return f"{100 * np.mean(counts):.1f} false faces per 100 photos ({sum(counts)} in {len(counts)})"


def avdiar(data: Path, bundle: Bundle) -> str:
    """As a device runs it. The CPU time includes the motion mask that guides the tracker."""
    watcher, recording = Watcher(bundle, {"faces"}), Recording(data / "avdiar-clip" / "seq21.mp4")
    counts, ids, cpu_s = [], set(), 0.0
    for frame in recording.frames():
        start_s = time.process_time()
        tracks = watcher.push(frame).tracks or []
        cpu_s += time.process_time() - start_s
        counts.append(len(tracks))
        ids |= {track.id for track in tracks}
    two, more = np.mean(np.equal(counts, 2)), np.mean(np.greater(counts, 2))
    return (
        f"{np.mean(counts):.2f} faces, exactly two in {two:.0%} of frames and more in {more:.0%}, "
        f"{len(ids)} tracks, {cpu_s / frame.time_s:.2f} s of CPU per second"
    )


def _holds(box_xywh: Array, points_xy: Array) -> bool:
    inside = ((points_xy >= box_xywh[:2]) & (points_xy <= box_xywh[:2] + box_xywh[2:])).all()
    span = np.linalg.norm(points_xy[:, None] - points_xy, axis=-1).max()
    return bool(inside and box_xywh[2] <= _MAX_BOX_PER_FACE * span)


def main() -> None:
    data, source = data_and_bundle(__doc__)
    task = FittedTask.from_bundle(source, "faces")
    bundles = both_detectors(task, network_members(source) or converted_networks())
    tests = {
        "`cmu-mit-frontal`": cmu,
        "`non-face-scenes`": scenes,
        "`cmu-mit-frontal`, by `detect`": partial(cmu, as_device=False),
        "`non-face-scenes`, by `detect`": partial(scenes, as_device=False),
        "`avdiar-clip`": avdiar,
    }
    print_header("Test", *bundles)
    for name, measure in tests.items():
        print_row(name, *(measure(data, each) for each in bundles.values()))
    print(f"\n{recall_table(data, bundles)}")


if __name__ == "__main__":
    main()
