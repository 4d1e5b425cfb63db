"""Ten times the faces, and ten times the length."""

from functools import partial

from benchmarks.common import report
from benchmarks.speed.bench import Bench, Run
from benchmarks.speed.clips import filmed, portraits, sway, write_clip
from benchmarks.speed.stacks import time_mean
from roomseer_edge.sources.recordings import Recording, read_samples

CROWD_S = 20


def tenfold(bench: Bench) -> None:
    for name, measure in {"faces": _crowd, "length": _length}.items():
        one, ten = measure(bench, 1), measure(bench, 10)
        times = f"{one.cpu_s:.1f} s to {ten.cpu_s:.1f} s ({ten.cpu_s / one.cpu_s:.1f} x)"
        report(f"Ten times the {name}", f"{times}; {one.peak_mb:.0f} MB to {ten.peak_mb:.0f} MB")


def _crowd(bench: Bench, count: int) -> Run:
    draw = partial(sway, portraits(bench.data, count))
    clip = write_clip(
        bench.scratch / "crowd.mp4", filmed(bench.data, CROWD_S, draw), read_samples(bench.avdiar)
    )
    run = bench.roomseer(clip)
    report(f"A crowd of {count}", f"{time_mean(run, lambda state: state['faces'] or 0):.1f} faces counted")
    return run


def _length(bench: Bench, times: int) -> Run:
    pictures = (frame.image for _ in range(times) for frame in Recording(bench.avdiar).frames())
    return bench.roomseer(
        write_clip(bench.scratch / "long.mp4", pictures, read_samples(bench.avdiar), fps=10)
    )
