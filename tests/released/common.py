"""Where the specimens lie, and the generated sounds and pictures that both `write.py` and the tests use."""

from pathlib import Path

import cv2
import numpy as np

from roomseer_trainer.compose.video_file import write_video
from support.media import RATE, drawn_room

SPECIMENS = Path(__file__).with_name("specimens")
BUNDLE = SPECIMENS / "bundle.zip"
PASSPHRASE = "throwaway passphrase"
INSTALLED_FOLDER = "/etc/roomseer"
"""Where the ledger says that the device's files lie."""
_STRIPES_BGR = {"melon": ((40, 200, 40), (20, 220, 230)), "plum": ((220, 80, 20), (200, 40, 160))}


def tone(pitch_hz, duration_s=2.5):
    return 0.2 * np.sin(2 * np.pi * pitch_hz * np.arange(int(duration_s * RATE)) / RATE)


def kettle():
    """The first bundle takes it for an alarm, and the retrained one has a class for it."""
    return tone(2400)


def ball(name, turn_deg):
    """A striped ball before black."""
    y, x = np.mgrid[-48:48, -48:48]
    across = x * np.cos(np.radians(turn_deg)) + y * np.sin(np.radians(turn_deg))
    stripes = np.where((across // 11 % 2)[..., None], *_STRIPES_BGR[name])
    shading = (np.hypot(x, y) < 44) * (1 - (x**2 + y**2) / 6000)
    return cv2.GaussianBlur((stripes * shading[..., None]).astype(np.uint8), (0, 0), 1)


def write_room(path, duration_s, visits=(), shown=None, sound=None):
    """A video of a drawn room, with its visitors and the ball that is `shown`."""
    room, rng = drawn_room(), np.random.default_rng(0)
    if shown:
        picture = ball(shown, 10)
        np.copyto(room[40:136, 180:276], picture, where=picture.max(axis=2, keepdims=True) > 40)

    def frame(time_s):
        image = room.copy()
        for visit in visits:
            visit.draw(image, time_s)
        return cv2.add(image, rng.integers(0, 4, image.shape, np.uint8))

    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, map(frame, np.arange(0, duration_s, 0.1)), sound)
    return path
