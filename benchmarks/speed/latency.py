"""From a face's first frame to the `state` message that counts it, by the wall clock."""

from functools import partial
from itertools import pairwise

import numpy as np

from benchmarks.common import report
from benchmarks.speed.bench import Bench
from benchmarks.speed.clips import (
    FPS,
    SEAT_PX,
    SIZE_WH,
    filmed,
    paste,
    portraits,
    room_tone,
    sway,
    write_clip,
)
from roomseer_edge.core.arrays import Array
from roomseer_edge.sources.recordings import read_samples

VISITS = 40
VISIT_EVERY_S, VISIT_S = 6.0, 1.5
PORTRAIT_SIDES_PX = (100, 300)
WALK_PX_PER_S = 60


def new_faces(bench: Bench) -> None:
    """Portraits appear at random times, places and sizes, and drift. The clip plays at its own pace."""
    rng, (sitter, *faces) = np.random.default_rng(0), portraits(bench.data, 1 + VISITS)
    starts_s = np.ceil((VISIT_EVERY_S * np.arange(1, VISITS + 1) + rng.random(VISITS)) * FPS) / FPS
    sides_px = rng.integers(*PORTRAIT_SIDES_PX, VISITS)
    room_wh = np.subtract(SIZE_WH, (SEAT_PX + WALK_PX_PER_S * VISIT_S, 0)) - sides_px[:, None]
    corners_xy = (SEAT_PX, 0) + rng.random((VISITS, 2)) * room_wh

    def draw(sitters: list[Array], image: Array, time_s: float) -> None:
        sway(sitters, image, time_s)
        for visit in np.flatnonzero((starts_s <= time_s + 1e-6) & (time_s < starts_s + VISIT_S)):
            walked_xy = (WALK_PX_PER_S * (time_s - starts_s[visit]), 0)
            paste(image, faces[visit], corners_xy[visit] + walked_xy, sides_px[visit])

    rooms = {
        "in an empty, quiet room": ([], room_tone(bench.data)),
        "beside somebody, with talk": ([sitter], read_samples(bench.data / "ami-excerpts/dev00.flac")),
    }
    for name, (sitters, samples) in rooms.items():
        pictures = filmed(bench.data, starts_s[-1] + VISIT_S, partial(draw, sitters))
        clip = write_clip(bench.scratch / "visits.mp4", pictures, samples)
        run = bench.roomseer(clip, "--realtime")
        began_s = run.lines[0][0]  # `online` comes just before the first frame, so no delay is left out
        counts = [(at_s - began_s, state["faces"] or 0) for at_s, state in run.messages("state")]
        counted_s = [at_s for (_, before), (at_s, count) in pairwise(counts) if count > before]
        delays_s = [
            next((at_s for at_s in counted_s if at_s >= start_s), np.inf) - start_s for start_s in starts_s
        ]
        median_s, p95_s, worst_s = np.percentile(delays_s, [50, 95, 100], method="higher")
        report(
            f"A new face to its state, {name}",
            f"median {median_s:.2f} s, 95% {p95_s:.2f} s, worst {worst_s:.2f} s",
        )
