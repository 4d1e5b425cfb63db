"""Occupancy and head counts in `state`, on real clips as they are and spoiled, with each person detector.

python -m benchmarks.occupancy DATA [--bundle FILE] [--only NAME...]

All but `falls` are scored from 2 s on. Time at which the answer is unknown counts as wrong.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import bundle_to_measure, command_line, print_header, print_row
from benchmarks.live import Played, watch
from roomseer_edge.bundle.networks import YOLOX
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import ANALYSED_FPS, Frame
from roomseer_edge.core.readings import TICKS_PER_S
from roomseer_edge.core.spreadsheet import read_records
from roomseer_edge.sources.recordings import Recording
from roomseer_export.bundle import without_networks

Measure = Callable[[Bundle], str]
Spoiler = Callable[[Array, float], Array]
ONE_BY_ONE = "intel-indoor/one-by-one.mp4"
UNSCORED_TICKS = 2 * TICKS_PER_S
UNLABELLED = -1
GRAIN = np.random.default_rng(0).normal(size=(7, 432, 768, 3)).astype(np.float32)


def lit(image: Array, gain: Array | float) -> Array:
    return cv2.convertScaleAbs(image * np.float32(gain))


def noisy(image: Array, time_s: float, levels: float = 12) -> Array:
    grain = GRAIN[round(time_s * ANALYSED_FPS) % len(GRAIN), : image.shape[0], : image.shape[1]]
    return cv2.add(image, levels * grain, dtype=cv2.CV_8U)


def side_light(image: Array, strength: float) -> Array:
    return lit(image, 1 + strength * np.linspace(-1, 1, image.shape[1])[:, None])


def half_lit(image: Array, gain: float) -> Array:
    return lit(image, np.where(np.arange(image.shape[1]) < image.shape[1] / 2, gain, 1)[:, None])


SPOILERS: dict[str, Spoiler] = {
    "as it is": lambda image, _: image,
    "tinted": lambda image, _: lit(image, np.array([0.6, 0.9, 1.2])),
    "mirrored, dim and noisy": lambda image, time_s: noisy(lit(image[:, ::-1], 0.3), time_s),
    "with a gain that hunts by 30%": lambda image, time_s: lit(image, 1 + 0.3 * math.sin(math.tau * time_s)),
    "with a side light that swells": lambda image, time_s: side_light(image, 0.4 * math.sin(2 * time_s)),
    "with half the lights blinking": lambda image, time_s: half_lit(image, 0.6 if time_s % 1.4 < 0.7 else 1),
}


@cache
def pictures(path: Path) -> list[Array]:
    return [frame.image for frame in Recording(path).frames()]


def filmed(images: Iterable[Array], spoil: Spoiler = SPOILERS["as it is"]) -> Iterator[Frame]:
    for index, image in enumerate(images):
        yield Frame(index / ANALYSED_FPS, spoil(image, index / ANALYSED_FPS))


def held(images: Sequence[Array], duration_s: float) -> Iterator[Frame]:
    """And then the last for so long, with fresh grain: for 5 s at the full rate, then twice a second."""
    yield from filmed(images)
    for tick in range(round(duration_s * TICKS_PER_S)):
        if tick < 5 * TICKS_PER_S or tick % 5 == 0:
            time_s = (len(images) + tick) / TICKS_PER_S
            yield Frame(time_s, noisy(images[-1], time_s, 2))


def true_counts(path: Path) -> Array:
    """At each tick."""
    counts = np.full(len(pictures(path)), UNLABELLED)
    for row in read_records(path.with_name("people.csv")):
        if row["file"] == path.name:
            start, end = (round(float(row[key]) * TICKS_PER_S) for key in ("start_s", "end_s"))
            counts[start:end] = int(row["people"])
    return counts


def scored(runs: Sequence[tuple[Played, Array]]) -> str:
    """Of runs and their true counts, together."""
    said, true = np.transpose(
        [
            (count, truth)
            for played, truths in runs
            for count, truth in list(zip(played.states("people"), truths, strict=False))[UNSCORED_TICKS:]
            if truth != UNLABELLED
        ]
    ).astype(float)
    return f"{np.mean(np.sign(said) == np.sign(true)):.1%} right, {np.mean(said == true):.1%} exact"


def visits(path: Path, bundle: Bundle, frames: Iterable[Frame], step: int = 1) -> str:
    """A `step` of -1 says that the frames run backwards."""
    played = watch(bundle, frames)
    arrivals, departures, falls = (len(played.starts_s(name)) for name in ("arrival", "departure", "fall"))
    events = f"{arrivals} in, {departures} out" + f", {falls} false falls" * bool(falls)
    cost = played.cpu_s * TICKS_PER_S / len(played.moments)
    return f"{scored([(played, true_counts(path)[::step])])}; {events}; {cost:.1%} of a core"


def counted(paths: Sequence[Path], bundle: Bundle) -> str:
    return scored([(watch(bundle, filmed(pictures(path))), true_counts(path)) for path in paths])


def one_by_one(data: Path) -> Iterator[tuple[str, Measure]]:
    def measure(spoil: Spoiler, step: int, bundle: Bundle) -> str:
        return visits(data / ONE_BY_ONE, bundle, filmed(pictures(data / ONE_BY_ONE)[::step], spoil), step)

    for name, spoil in SPOILERS.items():
        yield f"One by one, {name}", partial(measure, spoil, 1)
    yield "One by one, reversed", partial(measure, SPOILERS["as it is"], -1)


def rooms(data: Path) -> Iterator[tuple[str, Measure]]:
    paths = [path for name in ("cdnet-office", "sbi-indoor") for path in sorted(data.glob(f"{name}/*.mp4"))]
    real = [path for path in paths if not path.name.startswith("composed")]
    yield "The five real clips together", partial(counted, real)
    for path in paths:
        yield f"`{path.stem}`", partial(counted, [path])


def long_runs(data: Path) -> Iterator[tuple[str, Measure]]:
    def looped(name: str, count: int, bundle: Bundle) -> str:
        images = list(islice(cycle(pictures(data / name)), round(300 * ANALYSED_FPS)))
        return scored([(watch(bundle, filmed(images)), np.full(len(images), count))])

    def frozen(bundle: Bundle) -> str:
        opening = pictures(data / ONE_BY_ONE)[: round(15 * ANALYSED_FPS)]
        played = watch(bundle, held(opening, 1800))
        return f"{np.mean(played.states('occupied')[len(opening) :] == np.True_):.1%} right"

    yield "A video call, for 5 minutes", partial(looped, "cdnet-office/composed-video-call.mp4", 0)
    yield "Seated from the start, for 5 minutes", partial(looped, "sbi-indoor/composed-still.mp4", 1)
    yield "Somebody who walks in and freezes for 30 minutes", frozen


def crowd(data: Path) -> Iterator[tuple[str, Measure]]:
    """Four copies of a classroom of four, two by two, played forwards and backwards."""

    def measure(bundle: Bundle) -> str:
        once = pictures(data / "intel-indoor/classroom.mp4")
        quarters = (islice(cycle(once + once[::-1]), lead, lead + 200) for lead in range(0, 60, 15))
        images = (
            np.vstack([np.hstack(four[:2]), np.hstack(four[2:])]) for four in zip(*quarters, strict=True)
        )
        return f"counts {np.mean(watch(bundle, filmed(images)).states('people')[UNSCORED_TICKS + 5 :]):.1f}"

    yield "A classroom of 16", measure


def falls(data: Path) -> Iterator[tuple[str, Measure]]:
    paths = [*sorted(data.glob("gmdcsa24-falls/*fall*.mp4")), *sorted(data.glob("ur-fall/*.mp4"))]

    def measure(bundle: Bundle) -> str:
        runs = (watch(bundle, held(pictures(path), 150)) for path in paths)
        return f"{sum(run.states('occupied')[-1] is True for run in runs)} of {len(paths)}"

    yield "Still occupied 150 s after a fall", measure


PARTS = {part.__name__: part for part in (one_by_one, rooms, long_runs, crowd, falls)}


def main() -> None:
    arguments = command_line(__doc__, data=True, bundle=True, parts=PARTS).parse_args()
    bundle = bundle_to_measure(arguments.bundle)
    bundles = {"With YOLOX": bundle} if bundle.has_graph(YOLOX) else {}
    bundles["The foreground alone"] = without_networks(bundle, {YOLOX})
    print_header("Test", *bundles)
    for part in arguments.only:
        for name, measure in PARTS[part](arguments.data):
            print_row(name, *map(measure, bundles.values()))


if __name__ == "__main__":
    main()
