"""Generated rooms and sounds."""

import cv2
import numpy as np
from scipy import signal
from scipy.io import wavfile

from roomseer_edge.core.chunks import SAMPLE_RATE_HZ as RATE
from roomseer_trainer.compose.rooms import Rooms
from roomseer_trainer.compose.visits import Visit


def drawn_room(seed=0):
    rng = np.random.default_rng(seed)
    room = np.full((180, 320, 3), (205, 210, 215), np.uint8)
    room[130:] = (120, 160, 190)
    for _ in range(12):
        x, y = rng.integers(0, 300), rng.integers(0, 110)
        cv2.rectangle(room, (x, y, *rng.integers(10, 40, 2)), rng.integers(130, 250, 3).tolist(), cv2.FILLED)
    return room


def visit(enter_s, leave_s, path_x=(-0.12, 0.4, -0.12)):
    return Visit(enter_s, leave_s, path_x, 0.7, np.array([[80, 110, 160], [110, 40, 30], [40, 40, 40]]))


def room_noise(duration_s, level=0.002, seed=0):
    return Rooms().background(int(duration_s * RATE), np.random.default_rng(seed)) * np.float32(level)


def smoke_alarm(duration_s=2.5):
    time_s = np.arange(int(duration_s * RATE)) / RATE
    return 0.2 * np.sin(2 * np.pi * 3150 * time_s) * (time_s % 1 < 0.5)


def zipper(seed):
    """A sound that belongs to none of the starter's classes: a rising rasp."""
    rng = np.random.default_rng(seed)
    time_s = np.arange(int(rng.uniform(0.9, 1.2) * RATE)) / RATE
    teeth = signal.square(2 * np.pi * rng.uniform(14, 16) * time_s, 0.3) > 0
    carrier = signal.chirp(time_s, rng.uniform(300, 360), time_s[-1], rng.uniform(4500, 5500))
    return 0.2 * teeth * carrier * rng.normal(1, 0.7, len(time_s))


def mixed(track, *placed):
    """`placed` are pairs of a start in seconds and samples."""
    track = track.copy()
    for start_s, sound in placed:
        track[int(start_s * RATE) :][: len(sound)] += sound
    return track


def write_wav(path, samples, rate_hz=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    wavfile.write(path, rate_hz, samples.astype(np.float32))
    return path
