import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import commands
from benchmarks.commands import media, models, routes, sites
from benchmarks.commands.stopwatch import Cost, Stopwatch
from benchmarks.common import command_line, print_header, print_row

PARTS = {
    "media": media.time_media,
    "fit": models.time_fit,
    "train": models.time_training,
    "retrain": models.time_retraining,
    "site": sites.time_site,
    "fleet": sites.time_fleet,
    "dashboard": routes.time_dashboard,
}


def costs_of(part: Callable[[Stopwatch], None], times: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        part(watch := Stopwatch(arguments.data.absolute(), Path(folder), times))
    return watch.costs


parser = command_line(commands.__doc__, data=True, parts=PARTS)
parser.add_argument("--times", type=int, nargs="+", default=[1, 10], help="sizes, as multiples of the small")
arguments = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    os.environ |= {"PYTHONDONTWRITEBYTECODE": "", "XDG_STATE_HOME": scratch}
    costs_of(media.warm_up, 1)
    for name in arguments.only:
        print_header(name, *(f"CPU s, {times}x" for times in arguments.times), "Peak MB", "Silent for, s")
        sizes = [costs_of(PARTS[name], times) for times in arguments.times]
        for row in sizes[0]:
            costs = [size[row] for size in sizes]
            peaks = " to ".join(f"{cost.peak_mb:.0f}" for cost in costs if cost.peak_mb)
            silences = " to ".join(f"{cost.silence_s:.1f}" for cost in costs if cost.silence_s)
            print_row(row, *(f"{cost.cpu_s:.{2 if cost.peak_mb else 3}f}" for cost in costs), peaks, silences)
