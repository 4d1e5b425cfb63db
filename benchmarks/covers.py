"""Composed covers and changes of light over real clips: what the lens then reports.

python -m benchmarks.covers DATA
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle, islice, product
from pathlib import Path

import cv2
import numpy as np

from benchmarks.camera import infrared, lit_from_one_side
from benchmarks.common import command_line, report
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.vision.lens import Lens, shrink
from roomseer_edge.vision.masks import NO_MASKS, Masks

TUNING = ("avdiar-clip", "cdnet-office", "gmdcsa24-falls", "intel-indoor", "intel-sample-videos")
HELD_OUT = ("sbi-indoor", "ur-fall", "grid-talking/other", "javanese-emotion-video/clips")
"""The thresholds were chosen without these clips, and without the card, the hand and the note."""
WIDTH_PX, CLIPS_PER_FOLDER, CLEAR_S, SPOILED_S = 320, 22, 3, 5
SHARES = (0.7, 0.8, 0.9, 1.0)
COVERS = {
    "paper": ((190, 195, 200), 0.15),
    "grey card": ((115, 115, 115), 0.15),
    "dark tape": ((12, 12, 14), 0.3),
    "a black box": ((0, 0, 0), 0.0),
    "a hand": ((35, 55, 130), 0.4),
    "a sticky note": ((70, 200, 215), 0.2),
}
"""Each has a colour, and a depth of shading."""
MASKS = [NO_MASKS] + [
    Masks(privacy=(((left, top), (right, top), (right, bottom), (left, bottom)),))
    for left, top, right, bottom in [(0, 0, 0.5, 1), (0.5, 0, 1, 1), (0, 0.5, 1, 1), (0.3, 0.2, 0.7, 1)]
]
GRAIN = 2 * np.random.default_rng(0).standard_normal(4_000_000, np.float32)
Rng = np.random.Generator
Spoil = Callable[[Array], Array]


@dataclass(frozen=True)
class Placing:
    """When and where a cover goes on, and what the camera then does."""

    clear_s: int = CLEAR_S
    is_central: bool = False
    exposure_gain: float = 1.0
    is_compressed: bool = False


PLACINGS = {
    "put on": Placing(),
    "from the start": Placing(clear_s=0),
    "put on the middle": Placing(is_central=True),
    "on the middle from the start": Placing(clear_s=0, is_central=True),
    "put on, and the exposure rises": Placing(exposure_gain=1.6),
    "put on, compressed": Placing(is_compressed=True),
    "from the start, compressed": Placing(clear_s=0, is_compressed=True),
}


def cover(kind: str, share: float, placing: Placing, shape_hw: tuple[int, ...], rng: Rng) -> Spoil:
    """A cover that lies out of focus. From a side, a hand's edge is wavy, and a note's has a corner."""
    (height, width), angle = shape_hw[:2], rng.uniform(0, 2 * np.pi)
    y, x = np.mgrid[:height, :width] / width
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    edges = {"a hand": 0.03 * np.sin(20 * across), "a sticky note": np.abs(across - across.mean())}
    depth = along + edges.get(kind, 0)
    if placing.is_central:
        depth = np.maximum(np.abs(x / x.mean() - 1), np.abs(y / y.mean() - 1))
    hidden = (depth <= np.quantile(depth, share)).astype(np.float32)
    opacity = cv2.GaussianBlur(hidden, (0, 0), width * rng.uniform(0.002, 0.03))[..., None]
    colour, shading = COVERS[kind]
    shade = cv2.resize(rng.uniform(1 - shading, 1, (3, 4)), (width, height), interpolation=cv2.INTER_CUBIC)
    passed = np.repeat(placing.exposure_gain * (1 - opacity), 3, axis=2)
    added = (shade[..., None] * colour * opacity).astype(np.float32)

    def spoil(image: Array) -> Array:
        return np.minimum(image * passed + added, 255)

    return compressed(spoil) if placing.is_compressed else spoil


def unlit(gain: float, lit_yx: tuple[slice, slice] = np.s_[:0, :0]) -> Spoil:
    def spoil(image: Array) -> Array:
        dimmed = image * gain
        dimmed[lit_yx] = image[lit_yx]
        return dimmed

    return spoil


def raised(black_bgr: tuple[int, int, int], spoil: Spoil) -> Spoil:
    """With the black level that a high gain gives."""
    return lambda image: spoil(image) + black_bgr


def compressed(spoil: Spoil) -> Spoil:
    def through_jpeg(image: Array) -> Array:
        _, packed = cv2.imencode(".jpg", spoil(image).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 60])
        return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))

    return through_jpeg


LIGHTS: dict[str, Spoil] = {
    "as it is": lambda image: image,
    "lit from one side": lit_from_one_side,
    "infrared": infrared,
    "dusk, half the light": unlit(0.5),
    "dusk, a third": unlit(0.33),
    "dusk, a tenth": unlit(0.1),
    "lights off": unlit(0.02),
    "lights off, a screen on": unlit(0.02, np.s_[60:110, 180:260]),
    "lights off, a lit doorway": unlit(0.02, np.s_[:, :50]),
    "the same, compressed": compressed(unlit(0.02, np.s_[:, :50])),
    "pitch black, a lit doorway": unlit(0, np.s_[:, :50]),
    "a twentieth of the light, a lit doorway, compressed": compressed(unlit(0.05, np.s_[:, :50])),
    "pitch black, a screen on": unlit(0, np.s_[60:110, 180:260]),
    "lights off, black at 45": raised((45, 45, 45), unlit(0.03)),
    "pitch black, black at 65 and tinted": raised((69, 60, 66), unlit(0)),
    "lights off, black at 45, a lit doorway": raised((45, 45, 45), unlit(0.03, np.s_[:, :50])),
}


def grainy(picture: Array, rng: Rng) -> Array:
    """As a sensor gives it. Drawing fresh noise for every picture would take most of the run."""
    start = rng.integers(GRAIN.size - picture.size)
    grain = GRAIN[start : start + picture.size].reshape(picture.shape)
    return cv2.add(picture, grain, dtype=cv2.CV_8U)


def statuses(images: list[Array], spoil: Spoil, clear_s: int, rng: Rng, masks: Masks = NO_MASKS) -> list[str]:
    """One for each second after the first `clear_s`."""
    lens, seen = Lens(), []
    for time_s, image in enumerate(islice(cycle(images), max(len(images), clear_s + SPOILED_S))):
        picture = spoil(image) if time_s >= clear_s else image
        frame = masks.blanked(Frame(time_s, grainy(picture, rng)))
        small = shrink(frame.image)
        status = lens.status(frame, small, masks.watched(small.shape))
        seen.append(lens.cover.view if status == "ok" else status)
    return seen[clear_s:]


def clips(data: Path, folders: tuple[str, ...]) -> Iterator[list[Array]]:
    """Up to a dozen pictures from all through each."""
    for paths in (sorted((data / folder).glob("*.mp4")) for folder in folders):
        for path in paths[:: -(-len(paths) // CLIPS_PER_FOLDER)]:
            images = [frame.image for frame in Recording(path, 1).frames()]
            size_wh = WIDTH_PX, round(WIDTH_PX * images[0].shape[0] / images[0].shape[1])
            yield [
                cv2.resize(each, size_wh, interpolation=cv2.INTER_AREA)
                for each in images[:: 1 + len(images) // 12]
            ]


def false_covers(runs: list[list[str]]) -> str:
    ever, at_last = sum("covered" in run for run in runs), sum(run[-1] == "covered" for run in runs)
    return f"{ever} of {len(runs)} ever covered, and {at_last} at the end"


def measure(footage: list[list[Array]]) -> None:
    rng = np.random.default_rng(0)
    for kind, (how, placing), share in product(COVERS, PLACINGS.items(), SHARES):
        spoiled = ((images[:4], cover(kind, share, placing, images[0].shape, rng)) for images in footage)
        last = Counter(statuses(images, spoil, placing.clear_s, rng)[-1] for images, spoil in spoiled)
        report(f"{kind} over {share:.0%}, {how}", dict(last))
    for (name, spoil), (when, clear_s) in product(LIGHTS.items(), {"later": CLEAR_S, "at once": 0}.items()):
        runs = [statuses(images, spoil, clear_s, rng) for images in footage]
        report(f"{name}, {when}", false_covers(runs))
    runs = [statuses(images, LIGHTS["as it is"], 0, rng, masks) for images in footage for masks in MASKS[1:]]
    report("with a large privacy mask", false_covers(runs))


def main() -> None:
    data = command_line(__doc__, data=True).parse_args().data
    for name, folders in {"tuning": TUNING, "held-out": HELD_OUT}.items():
        footage = list(clips(data, folders))
        report(f"{name} clips", len(footage))
        measure(footage)


if __name__ == "__main__":
    main()
