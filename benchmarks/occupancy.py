"""Occupancy and arrivals on Intel's one-by-one clip, as it is and spoiled.

python -m benchmarks.occupancy DATA [--bundle FILE]
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import data_and_bundle, report
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.spreadsheet import read_records
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.sources.recordings import Recording
from roomseer_trainer.tasks.events.scoring import detect_live
from roomseer_trainer.tasks.scenes import Scene, perceive

CLIP = "one-by-one.mp4"
FROZEN_S = 30 * 60
GRAIN = np.random.default_rng(0).normal(size=(7, 432, 768, 3)).astype(np.float32)


def spoiled(
    frames: Iterable[Frame], gain: float = 1, noise: float = 0, mirror: bool = False
) -> Iterator[Frame]:
    for index, frame in enumerate(frames):
        image = (
            gain * frame.image[:, :: -1 if mirror else 1].astype(np.float32)
            + noise * GRAIN[index % len(GRAIN)]
        )
        yield Frame(frame.time_s, np.clip(image, 0, 255).astype(np.uint8))


def visits(data: Path, bundle: Bundle, frames: Iterable[Frame]) -> str:
    """Time at which occupancy is unknown counts as wrong."""
    moments = perceive(Senses(bundle, ["faces", "presence"], True, False), frames)
    table = read_records(data / "intel-indoor/people.csv")
    stays = [row for row in table if row["file"] == CLIP and row["people"] != "0"]
    right = [
        moment.presence is not None
        and (moment.presence.people > 0)
        == any(float(row["start_s"]) <= moment.time_s < float(row["end_s"]) for row in stays)
        for moment in moments
    ]
    events = [span.label for span in detect_live(bundle, Scene(moments, []))]
    counts = ", ".join(f"{events.count(name)} {name}s" for name in ("arrival", "departure", "fall"))
    return f"{np.mean(right):.1%} of the time right; {counts}"


def frozen(data: Path, bundle: Bundle) -> str:
    """The frame at 15 s, with fresh grain, twice a second."""
    opening = [frame for frame in Recording(data / "intel-indoor" / CLIP).frames() if frame.time_s <= 15]
    still = (Frame(time_s, opening[-1].image) for time_s in np.arange(15.5, 15 + FROZEN_S, 0.5))
    moments = perceive(
        Senses(bundle, ["faces", "presence"], True, False), spoiled([*opening, *still], noise=2)
    )
    return f"occupied for {np.mean([moment.presence.people > 0 for moment in moments[150:]]):.1%} of the time"


def main() -> None:
    data, bundle = data_and_bundle(__doc__)
    spoilers = {
        "as it is": {},
        "mirrored": {"mirror": True},
        "dimmed to 30%": {"gain": 0.3},
        "noise of 12 grey levels": {"noise": 12},
        "all three": {"mirror": True, "gain": 0.3, "noise": 12},
    }
    for name, spoiler in spoilers.items():
        report(
            f"One by one, {name}",
            visits(data, bundle, spoiled(Recording(data / "intel-indoor" / CLIP).frames(), **spoiler)),
        )
    report("A person frozen for 30 minutes", frozen(data, bundle))


if __name__ == "__main__":
    main()
