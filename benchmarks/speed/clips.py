"""Composed recordings: a real room at 720p, with a camera's grain, real portraits and real sound."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_edge.sources.pictures import read_picture
from roomseer_edge.sources.recordings import Recording, read_samples

FPS = 25
SIZE_WH = (1280, 720)
GRAIN_LEVELS = 2
QUIET_DBFS = -55
SEAT_PX, SITTER_PX = 250, 220
FADE_FRAMES = 5
"""Some clips begin or end in black."""


def room_tone(data: Path) -> Array:
    samples = read_samples(data / "room-tone/bg_noise.flac")
    return np.asarray(samples / samples.std() * 10 ** (QUIET_DBFS / 20))


def portraits(data: Path, count: int) -> list[Array]:
    paths = sorted(data.glob("london-neutral-smiling/images/*_neutral.jpg"))
    return [read_picture(path) for path in islice(paths, count)]


def paste(image: Array, portrait: Array, corner_xy: Iterable[float], side_px: int) -> None:
    x, y = map(round, corner_xy)
    image[y : y + side_px, x : x + side_px] = cv2.resize(
        portrait, (side_px, side_px), None, 0, 0, cv2.INTER_AREA
    )


def sway(sitters: list[Array], image: Array, time_s: float) -> None:
    """Seats them from the top left, in rows of five."""
    for seat, sitter in enumerate(sitters):
        row, column = divmod(seat, 5)
        corner_xy = 15 + SEAT_PX * column + 12 * math.sin(2 * time_s + seat), 80 + 320 * row
        paste(image, sitter, corner_xy, SITTER_PX)


def filmed(data: Path, duration_s: float, draw: Callable[[Array, float], None]) -> Iterator[Array]:
    """`draw` is given each picture of the empty room, and its time."""
    room = cv2.resize(next(Recording(data / "intel-indoor/one-by-one.mp4").frames()).image, SIZE_WH)
    grain = np.random.default_rng(0).normal(0, GRAIN_LEVELS, (7, *room.shape)).round().astype(np.int16)
    for index in range(round(duration_s * FPS)):
        image = room.copy()
        draw(image, index / FPS)
        yield cv2.add(image, grain[index % len(grain)], dtype=cv2.CV_8U)


def meeting(clips: Sequence[Path], duration_s: float) -> Iterator[Array]:
    """Six real clips of one person each, in two rows at 960x540, played forwards and backwards."""
    tiles = [
        [cv2.resize(frame.image, (320, 270)) for frame in Recording(clip, FPS).frames()][
            FADE_FRAMES:-FADE_FRAMES
        ]
        for clip in clips
    ]
    for six in islice(
        zip(*(cycle(each + each[::-1]) for each in tiles), strict=True), round(duration_s * FPS)
    ):
        yield np.vstack([np.hstack(six[:3]), np.hstack(six[3:])])


def write_clip(path: Path, pictures: Iterable[Array], samples: Array | None = None, fps: int = FPS) -> Path:
    """H.264 and AAC. The sound is repeated for as long as the pictures last."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("h264", fps, {"preset": "veryfast", "crf": "20"})
        coder = {"aac_coder": "fast"}  # the default one can search for ever in faint noise
        audio = None if samples is None else container.add_stream("aac", SAMPLE_RATE_HZ, coder, layout="mono")
        for index, picture in enumerate(pictures):
            if not index:
                video.height, video.width = picture.shape[:2]
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        container.mux(video.encode())
        if audio:
            track = np.resize(samples, (index + 1) * SAMPLE_RATE_HZ // fps).astype(np.float32)
            block = av.AudioFrame.from_ndarray(track[None], "fltp", "mono")
            block.sample_rate = SAMPLE_RATE_HZ
            container.mux([*audio.encode(block), *audio.encode()])
    return path
