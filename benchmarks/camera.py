"""The camera's own status on real clips: false reports as they are, and true ones once they are spoiled.

python -m benchmarks.camera DATA
"""

from collections import Counter
from collections.abc import Callable
from itertools import cycle, islice

import cv2
import numpy as np

from benchmarks.common import (
    command_line,
    report,
)
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.vision.lens import Lens, shrink

FPS, SPOILED_FROM_S, PLAYED_S = 2, 4, 14
Spoil = Callable[[Array], Array]


def shifted(right: float, down: float, turn_deg: float = 0.0) -> Spoil:
    def spoil(image: Array) -> Array:
        height, width = image.shape[:2]
        motion = cv2.getRotationMatrix2D((width / 2, height / 2), turn_deg, 1)
        motion[:, 2] += (right * width, down * height)
        return cv2.warpAffine(image, motion, (width, height), borderMode=cv2.BORDER_REFLECT)

    return spoil


def lit_from_one_side(image: Array) -> Array:
    return (image * np.linspace(0.25, 0.9, image.shape[1])[:, None]).astype(np.uint8)


def infrared(image: Array) -> Array:
    return np.repeat((255 * (image[..., 2:] / 255) ** 0.6).astype(np.uint8), 3, axis=2)


def behind_paper(image: Array) -> Array:
    glow = cv2.resize(cv2.resize(image, (3, 2), interpolation=cv2.INTER_AREA), image.shape[1::-1])
    return cv2.add(glow // 2 + 60, np.random.default_rng(0).normal(0, 3, image.shape), dtype=cv2.CV_8U)


SPOILS: dict[str, Spoil] = {
    "lit from one side": lit_from_one_side,
    "infrared": infrared,
    "a tenth of the light": lambda image: image // 10,
    "behind paper": behind_paper,
    "panned 3%": shifted(0.03, 0),
    "panned 20%": shifted(0.2, 0),
    "tilted 5%": shifted(0, 0.05),
    "rolled 15 degrees": shifted(0, 0, 15),
}


def statuses(images: list[Array], spoil: Spoil = lambda image: image) -> list[str]:
    """A short clip is played forth and back."""
    lens, seen = Lens(), []
    for index, image in enumerate(islice(cycle(images + images[::-1]), max(len(images), PLAYED_S * FPS))):
        frame = Frame(index / FPS, spoil(image) if index >= SPOILED_FROM_S * FPS else image)
        small = shrink(frame.image)
        seen.append(lens.status(frame, small, np.ones(small.shape[:2], bool)))
    return seen


def main() -> None:
    data = command_line(__doc__, data=True).parse_args().data
    folders = ("intel-indoor", "avdiar-clip", "gmdcsa24-falls", "ur-fall")
    outcomes: dict[str, Counter[str]] = {name: Counter() for name in ("as it is, worst", *SPOILS)}
    for path in (path for folder in folders for path in sorted((data / folder).rglob("*.mp4"))):
        images = [frame.image for frame in Recording(path, FPS).frames()]
        worst = next((status for status in statuses(images) if status != "ok"), "ok")
        outcomes["as it is, worst"][worst] += 1
        for name, spoil in SPOILS.items():
            outcomes[name][statuses(images[: PLAYED_S * FPS], spoil)[-1]] += 1
    for name, counts in outcomes.items():
        report(name, dict(counts))


if __name__ == "__main__":
    main()
