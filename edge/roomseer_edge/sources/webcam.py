"""USB and built-in cameras, through OpenCV."""

from collections.abc import Generator

import cv2

from roomseer_edge.arrays import Array

WANTED_SIZE = (1280, 720)


def capture_webcam(device: int | str) -> Generator[Array, None, None]:
    """`device` is a camera's number, or a path such as /dev/video0."""
    camera = cv2.VideoCapture(device)
    try:
        if not camera.isOpened():
            raise OSError("it does not open")
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, WANTED_SIZE[0])
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, WANTED_SIZE[1])
        while True:
            delivered, image = camera.read()
            if not delivered:
                raise OSError("it gives no picture")
            yield image
    finally:
        camera.release()
