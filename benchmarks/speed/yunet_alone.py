"""The rival to beat, as a process that imports nothing of roomseer: yunet_alone.py NETWORK CLIP

YuNet runs in ONNX Runtime on one thread, on each whole frame ten times a second. OpenCV decodes, and converts
only the frames that are analysed.
"""

import json
import math
import sys
from collections.abc import Iterator

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

FPS = 10
STRIDES = (8, 16, 32)
MIN_SCORE, SAME_FACE_OVERLAP = 0.6, 0.3


def frames(clip: str) -> Iterator[NDArray[np.uint8]]:
    capture, last_interval = cv2.VideoCapture(clip, cv2.CAP_ANY, [cv2.CAP_PROP_N_THREADS, 1]), -1
    while capture.grab():
        if (interval := math.floor(capture.get(cv2.CAP_PROP_POS_MSEC) * FPS / 1000 + 0.01)) > last_interval:
            last_interval = interval
            yield capture.retrieve()[1]


def count_faces(session: onnxruntime.InferenceSession, image_bgr: NDArray[np.uint8]) -> int:
    below, right = (-length % STRIDES[-1] for length in image_bgr.shape[:2])
    padded = cv2.copyMakeBorder(image_bgr, 0, below, 0, right, cv2.BORDER_CONSTANT)
    outputs = session.run(None, {"input": np.ascontiguousarray(padded.transpose(2, 0, 1)[None], np.float32)})
    boxes_xywh, scores = [], []
    for level, stride in enumerate(STRIDES):
        classes, objects, boxes, _ = (output[0] for output in outputs[level :: len(STRIDES)])
        cell_scores = np.sqrt(classes * objects).ravel()
        cells = np.flatnonzero(cell_scores >= MIN_SCORE)
        rows, columns = np.divmod(cells, padded.shape[1] // stride)
        centres, sizes = np.column_stack([columns, rows]) + boxes[cells, :2], np.exp(boxes[cells, 2:])
        boxes_xywh += (stride * np.hstack([centres - sizes / 2, sizes])).tolist()
        scores += cell_scores[cells].tolist()
    return len(cv2.dnn.NMSBoxes(boxes_xywh, scores, MIN_SCORE, SAME_FACE_OVERLAP))


def main(network: str, clip: str) -> None:
    cv2.setNumThreads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
    print(json.dumps({"faces": np.mean([count_faces(session, image) for image in frames(clip)])}))


if __name__ == "__main__":
    main(*sys.argv[1:])
