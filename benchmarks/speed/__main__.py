import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import speed
from benchmarks.speed import accuracy, latency, rooms, scaling, stacks
from benchmarks.speed.bench import Bench
from roomseer_export.bundle import write_bundle
from roomseer_export.complete_starter import completed_starter

PARTS = {
    "yunet": stacks.compare_with_yunet,
    "stacks": stacks.compare_stacks,
    "cascade": stacks.compare_cascades,
    "empty": rooms.empty_room,
    "device": rooms.site_device,
    "latency": latency.new_faces,
    "scaling": scaling.tenfold,
    "accuracy": accuracy.held_targets,
    "rates": accuracy.lower_rates,
}

parser = argparse.ArgumentParser(description=speed.__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("data", type=Path, help="the folder that holds the data sets")
parser.add_argument("--peers", type=Path, default=Path(sys.executable), metavar="PYTHON")
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
arguments = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    bench = Bench(arguments.data, arguments.peers, Path(scratch))
    write_bundle(completed_starter(), bench.bundle_path)
    bench.roomseer(bench.avdiar)  # compiles the byte code, as an install does
    for part in arguments.only:
        PARTS[part](bench)
