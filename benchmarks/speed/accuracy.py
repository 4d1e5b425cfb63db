"""What the savings must not cost, and what a lower frame rate does."""

import numpy as np

from benchmarks import expressions, faces, occupancy, sounds
from benchmarks.common import report
from benchmarks.speed.bench import Bench
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.pipeline.watcher import Watcher
from roomseer_edge.sources.recordings import Recording


def held_targets(bench: Bench) -> None:
    bundle = Bundle.read(bench.bundle_path)
    report("CMU/MIT", faces.cmu(bench.data, bundle))
    report("Face-free photos", faces.scenes(bench.data, bundle))
    expressions.london(bundle, bench.data)
    report("DCASE office sounds", sounds.office_clips(bench.data, bundle))
    report("Speech in AMI meetings", sounds.meetings(bench.data, bundle))


def lower_rates(bench: Bench) -> None:
    bundle = Bundle.read(bench.bundle_path)
    for fps in 10, 5, 2:
        watcher = Watcher(bundle, {"faces"})
        counts = [len(watcher.push(frame).tracks or []) for frame in Recording(bench.avdiar, fps).frames()]
        frames = Recording(bench.data / occupancy.ONE_BY_ONE, fps).frames()
        visits = occupancy.visits(bench.data / occupancy.ONE_BY_ONE, bundle, frames)
        report(f"At {fps} frames a second", f"AVDIAR {np.mean(counts):.2f} faces; one by one {visits}")
