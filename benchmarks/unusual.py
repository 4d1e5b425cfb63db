"""`unusual_sound`, learned from meetings, on other meetings with and without real sounds mixed in (composed).

python -m benchmarks.unusual DATA [--bundle FILE]
"""

from collections import Counter

import numpy as np

from benchmarks.common import data_and_bundle, report
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Sound
from roomseer_edge.core.readings import Moment
from roomseer_edge.core.spreadsheet import read_records
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.sources.recordings import read_samples
from roomseer_edge.tasks.events.detector import EventDetector
from roomseer_export.bundle import rebuild_bundle
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.events import unusual
from roomseer_trainer.tasks.scenes import Scene, perceive

CLIPS_PER_KIND = 4
ABOVE_DB = 10


def heard(bundle: Bundle, samples: Array) -> list[Moment]:
    return perceive(Senses(bundle, ["sounds"], has_video=False, has_sound=True), [Sound(0, samples)])


def onsets_s(bundle: Bundle, samples: Array) -> list[float]:
    detector = EventDetector(bundle)
    events = [event for moment in heard(bundle, samples) for event in detector.push(moment)]
    return [event.onset_s for event in events if (event.type, event.phase) == (unusual.LABEL, "start")]


def main() -> None:
    data, base = data_and_bundle(__doc__)
    meetings = {path.stem: read_samples(path) for path in sorted((data / "ami-excerpts").glob("*.flac"))}
    others = [samples for name, samples in meetings.items() if not name.startswith("trn")]
    scenes = [Scene(heard(base, samples), []) for name, samples in meetings.items() if name.startswith("trn")]
    bundle = rebuild_bundle("unusual", base, [unusual.fit_scenes(scenes, TrainOptions(base))])
    report("Learned from", f"{sum(len(scene.moments) for scene in scenes) / 10:.0f} s")
    false = sum(len(onsets_s(bundle, samples)) for samples in others)
    report("Other meetings", f"{false} events in {sum(map(len, others)) / SAMPLE_RATE_HZ:.0f} s")

    tried, found = Counter(), Counter()
    for row in read_records(data / "esc50-part" / "labels.csv"):
        if tried[row["label"]] < CLIPS_PER_KIND:
            room = others[tried.total() % len(others)][: 10 * SAMPLE_RATE_HZ].copy()
            clip = read_samples(data / "esc50-part" / row["file"])[: 5 * SAMPLE_RATE_HZ]
            loud = clip[np.abs(clip) > 0.01 * np.abs(clip).max()]
            room[3 * SAMPLE_RATE_HZ :][: len(clip)] += clip / loud.std() * room.std() * 10 ** (ABOVE_DB / 20)
            tried[row["label"]] += 1
            found[row["label"]] += any(2.5 < onset_s < 8.5 for onset_s in onsets_s(bundle, room))
    report(f"Sounds {ABOVE_DB} dB over the meeting", f"{found.total()} of {tried.total()}: {dict(found)}")


if __name__ == "__main__":
    main()
