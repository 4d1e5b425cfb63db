"""The borrowed network perceives."""

import cv2
import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.readings import Seen
from roomseer_edge.tasks.lights import BRIGHTNESS
from roomseer_edge.tasks.parts import FrameReader

FEATURES = "brightness-1"


class BrightnessReader(FrameReader):
    """Gives each frame's brightness. The trainer measures its pictures with this too."""

    def __init__(self, bundle: Bundle) -> None:
        self._network = bundle.graph(BRIGHTNESS)

    def see(self, frame: Frame, seen: Seen) -> Array:
        return self.measure(frame.image)

    def measure(self, image_bgr: Array) -> Array:
        return self._network(pixels=cv2.resize(image_bgr, (8, 8)).reshape(1, -1).astype(np.float32))[0][0]
