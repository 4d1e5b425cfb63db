"""The one set-up of OpenCV, so that training, benchmarks and a device round alike."""

import cv2


def set_up_opencv() -> None:
    """Importing `vision` or `audio` calls this. A new thread must too, since OpenCV keeps it by thread."""
    cv2.setNumThreads(1)  # on pictures this small, more threads only spin
    cv2.ipp.setUseIPP(False)  # Intel's routines take memory, and round differently from OpenCV's own
