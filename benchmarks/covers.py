"""Composed covers and changes of light over real clips: what the lens then reports.

python -m benchmarks.covers DATA
"""

from collections import Counter
from collections.abc import Callable, Iterator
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
"""The thresholds were chosen without these clips, and without the hand and the sticky note."""
WIDTH_PX, CLIPS_PER_FOLDER, CLEAR_S, SPOILED_S = 320, 22, 3, 5
SHARES = (0.7, 0.8, 0.9, 1.0)
COVERS = {
    "paper": ((190, 195, 200), 0.15),
    "dark tape": ((12, 12, 14), 0.3),
    "a hand": ((35, 55, 130), 0.4),
    "a sticky note": ((70, 200, 215), 0.2),
}
"""Each has a colour, and a depth of shading."""
MASKS = [NO_MASKS] + [
    Masks(privacy=(((left, top), (right, top), (right, bottom), (left, bottom)),))
    for left, top, right, bottom in [(0, 0, 0.5, 1), (0.5, 0, 1, 1), (0, 0.5, 1, 1), (0.3, 0.2, 0.7, 1)]
]
Rng = np.random.Generator
Spoil = Callable[[Array], Array]


def cover(kind: str, share: float, shape_hw: tuple[int, ...], rng: Rng) -> Spoil:
    """It comes from any side, and lies out of focus. A hand's edge is wavy, and a note's has a corner."""
    (height, width), angle = shape_hw[:2], rng.uniform(0, 2 * np.pi)
    y, x = np.mgrid[:height, :width] / width
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    edges = {"a hand": 0.03 * np.sin(20 * across), "a sticky note": np.abs(across - across.mean())}
    depth = along + edges.get(kind, 0)
    hidden = (depth <= np.quantile(depth, share)).astype(np.float32)
    opacity = cv2.GaussianBlur(hidden, (0, 0), width * rng.uniform(0.002, 0.03))[..., None]
    colour, shading = COVERS[kind]
    shade = cv2.resize(rng.uniform(1 - shading, 1, (3, 4)), (width, height), interpolation=cv2.INTER_CUBIC)
    return lambda image: image * (1 - opacity) + shade[..., None] * colour * opacity


def unlit(gain: float, lit_yx: tuple[slice, slice] = np.s_[:0, :0]) -> Spoil:
    def spoil(image: Array) -> Array:
        dimmed = image * gain
        dimmed[lit_yx] = image[lit_yx]
        return dimmed

    return spoil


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
}


def statuses(images: list[Array], spoil: Spoil, clear_s: int, rng: Rng, masks: Masks = NO_MASKS) -> list[str]:
    """One for each second after the first `clear_s`. The camera adds its grain."""
    lens, seen = Lens(), []
    for time_s, image in enumerate(islice(cycle(images), max(len(images), clear_s + SPOILED_S))):
        grain = 2 * rng.standard_normal(image.shape, np.float32)
        picture = ((spoil(image) if time_s >= clear_s else image) + grain).round().clip(0, 255)
        frame = masks.blanked(Frame(time_s, picture.astype(np.uint8)))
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


def measure(footage: list[list[Array]], kinds: list[str]) -> None:
    rng = np.random.default_rng(0)
    for kind, (when, clear_s) in product(kinds, {"put on": CLEAR_S, "from the start": 0}.items()):
        for share in SHARES:
            spoiled = ((images[:4], cover(kind, share, images[0].shape, rng)) for images in footage)
            last = Counter(statuses(images, spoil, clear_s, rng)[-1] for images, spoil in spoiled)
            report(f"{kind} over {share:.0%}, {when}", dict(last))
    for name, spoil in LIGHTS.items():
        runs = [statuses(images, spoil, clear_s, rng) for images in footage for clear_s in (0, CLEAR_S)]
        report(name, f"{sum('covered' in run for run in runs)} of {len(runs)} ever covered")
    runs = [statuses(images, LIGHTS["as it is"], 0, rng, masks) for images in footage for masks in MASKS[1:]]
    report(
        "with a large privacy mask", f"{sum('covered' in run for run in runs)} of {len(runs)} ever covered"
    )


def main() -> None:
    data = command_line(__doc__, data=True).parse_args().data
    for name, folders in {"tuning": TUNING, "held-out": HELD_OUT}.items():
        footage = list(clips(data, folders))
        report(f"{name} clips", len(footage))
        measure(footage, list(COVERS))


if __name__ == "__main__":
    main()
