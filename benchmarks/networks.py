"""How closely the converted face networks agree with MediaPipe's own.

python -m benchmarks.networks DATA PYTHON

PYTHON is an interpreter that has mediapipe 0.10.21, which cannot share an environment with roomseer.
"""

import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import command_line, print_header, print_row
from roomseer_edge.sources.pictures import read_picture
from roomseer_edge.tasks.faces.blazeface import NATIVE_SIZE, BlazeFace
from roomseer_edge.tasks.faces.mesh import FaceMesh
from roomseer_edge.vision.crops import Crop
from roomseer_export.bundle import build_bundle
from roomseer_export.networks.convert import converted_networks

PEER = """
import json, sys
import cv2
from mediapipe import solutions

detector = solutions.face_detection.FaceDetection(model_selection=1)
for path in sys.argv[1:]:
    image = cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB)
    height, width = image.shape[:2]
    face = detector.process(image).detections[0]
    box = face.location_data.relative_bounding_box
    with solutions.face_mesh.FaceMesh() as mesh:
        mesh.process(image)  # the second pass is cropped by the first one's landmarks
        points = mesh.process(image).multi_face_landmarks[0].landmark
    print(json.dumps({
        "score": face.score[0],
        "box_xywh": [box.xmin * width, box.ymin * height, box.width * width, box.height * height],
        "points_xyz": [[point.x * width, point.y * height, point.z * width] for point in points],
    }))
"""


def differences(paths: list[Path], python: Path) -> dict[str, list[float]]:
    peer = subprocess.run([python, "-c", PEER, *paths], capture_output=True, text=True, check=True)
    bundle = build_bundle("networks", [], converted_networks())
    blazeface, mesh = BlazeFace(bundle), FaceMesh(bundle)
    found = defaultdict(list)
    for path, theirs in zip(paths, map(json.loads, peer.stdout.splitlines()), strict=True):
        image = read_picture(path)
        faces = blazeface.detect(image, Crop.square(np.full(2, NATIVE_SIZE / 2), NATIVE_SIZE, NATIVE_SIZE))
        landmarks = mesh.locate(image, faces.boxes_xywh[0])
        assert landmarks, f"no mesh on {path}"
        found["box, pixels"].append(np.abs(faces.boxes_xywh[0] - theirs["box_xywh"]).max())
        found["score"].append(abs(faces.scores[0] - theirs["score"]))
        found["landmarks, pixels"].append(
            np.linalg.norm(landmarks.points_xyz - theirs["points_xyz"], axis=1).mean()
        )
    return found


def main() -> None:
    parser = command_line(__doc__, data=True)
    parser.add_argument("python", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # At the detector's own size both see the same pixels, whichever way they would resample.
        for path in arguments.data.glob("london-neutral-smiling/images/*_smiling.jpg"):
            small = cv2.resize(read_picture(path), (NATIVE_SIZE, NATIVE_SIZE), interpolation=cv2.INTER_AREA)
            cv2.imwrite(f"{folder}/{path.stem}.png", small)
        paths = sorted(Path(folder).iterdir())
        found = differences(paths, arguments.python)
    print_header(f"Difference on {len(paths)} portraits", "Mean", "Worst")
    for name, values in found.items():
        print_row(name, f"{np.mean(values):.5f}", f"{max(values):.5f}")


if __name__ == "__main__":
    main()
