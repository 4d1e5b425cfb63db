import random
import tempfile
from pathlib import Path

from benchmarks import outages
from benchmarks.common import command_line, report
from benchmarks.outages.office import PARTS, TROUBLES, Round, small_disk, troubled_office
from benchmarks.outages.tally import figures


def main() -> None:
    parser = command_line(outages.__doc__)
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    rounds = [
        Round(rng.sample(TROUBLES, rng.randint(1, 3)), rng.sample(PARTS, rng.choice([1, 1, 2, 3])))
        for _ in range(arguments.rounds)
    ]
    with tempfile.TemporaryDirectory() as folder, troubled_office(Path(folder), rng, small_disk) as office:
        outcome = office.live_through(rounds)
    for name, figure in figures(outcome).items():
        report(name, figure)


if __name__ == "__main__":
    main()
