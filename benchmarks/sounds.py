"""Sound classes and direction, on recordings that the starter never heard.

python -m benchmarks.sounds DATA [--bundle FILE]
"""

from collections import Counter
from pathlib import Path

import numpy as np
from scipy import signal

from benchmarks.common import data_and_bundle, report
from roomseer_edge.audio.direction import DirectionFinder, azimuth_deg
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Sound
from roomseer_edge.core.spreadsheet import read_records
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.sources.recordings import Recording, read_samples
from roomseer_edge.tasks.parts import Context
from roomseer_edge.tasks.sounds.listener import score_clip
from roomseer_edge.tasks.sounds.reporter import SoundsReporter
from roomseer_trainer.compose.rooms import excerpt, pick
from roomseer_trainer.starter.offices import read_pair
from roomseer_trainer.starter.sound_library import load_library
from roomseer_trainer.tasks.figures import classification_figures
from roomseer_trainer.tasks.scenes import perceive

COLLAR_S = 0.5
DCASE_CLASSES = {
    "doorslam": "door_slam",
    "keyboard": "typing",
    "knock": "knock",
    "phone": "phone_ring",
    "speech": "speech",
    **dict.fromkeys(["drawer", "keysDrop", "pageturn", "cough", "clearthroat"], "other"),
}


def office_clips(data: Path, bundle: Bundle) -> str:
    truths, answers = [], []
    for folder, label in DCASE_CLASSES.items():
        for path in sorted((data / "dcase2016-office" / folder).glob("*.flac")):
            scores = score_clip(bundle, read_samples(path))
            truths.append(label)
            answers.append(max(scores, key=scores.__getitem__))
    figures = classification_figures(truths, answers)
    recalls = ", ".join(f"{label} {recall:.0%}" for label, recall in figures["recall"].items())
    return f"{figures['balanced_accuracy']:.1%} balanced over {len(truths)} clips ({recalls})"


def meetings(data: Path, bundle: Bundle) -> str:
    """The published `state.sound` at each tick, against whether anybody's turn covers that tick."""
    folder, outcomes, clear_outcomes = data / "ami-excerpts", Counter(), Counter()
    turns = read_records(folder / "turns.csv")
    for path in sorted(folder.glob("dev*.flac")):
        spans = [
            (float(turn["start_s"]), float(turn["end_s"])) for turn in turns if turn["file"] == path.name
        ]
        reporter = SoundsReporter(Context(bundle, Config(), new_id=str))
        for moment in perceive(Senses(bundle, ["sounds"], False, True), Recording(path))[:300]:
            state = reporter.describe(moment)
            talking = any(start_s <= moment.time_s < end_s for start_s, end_s in spans)
            is_right = talking == (state.get("sound") == "speech")
            outcomes[is_right] += 1
            clear_outcomes[is_right] += bool(np.abs(np.subtract(spans, moment.time_s)).min() > COLLAR_S)
    whole, clear = (
        f"{each[True] / each.total():.1%} of {each.total() / 10:.0f} s" for each in (outcomes, clear_outcomes)
    )
    return f"{whole}; {clear} further than {COLLAR_S} s from a turn's start or end"


def direction(data: Path) -> str:
    """The dummy head's effective microphone spacing is fitted on the anechoic responses."""
    speech = [clip.samples for clip in load_library(data).test if clip.kind == "reading"]
    rng, measured = np.random.default_rng(0), {"anechoic": [], "room_a": []}
    for row in read_records(data / "surrey-brir/labels.csv"):
        if abs(angle_deg := float(row["azimuth_deg"])) <= 60:
            dry = excerpt(pick(speech, rng), 5 * SAMPLE_RATE_HZ, rng)
            pair = signal.fftconvolve(dry[None], read_pair(data / "surrey-brir" / row["file"]), axes=1)
            pair += rng.normal(0, pair.std() / 10, pair.shape)
            located = DirectionFinder().push(Sound(0, pair[0], pair))
            measured[row["room"]] += [(angle_deg, each.delay_s) for each in located]
    known = {
        room: np.array([pair for pair in pairs if pair[1] is not None]) for room, pairs in measured.items()
    }

    def median_error_deg(room: str, spacing_m: float) -> float:
        return np.median(
            [abs(azimuth_deg(delay_s, spacing_m) - angle_deg) for angle_deg, delay_s in known[room]]
        )

    spacing_m = min(np.arange(0.1, 0.3, 0.005), key=lambda spacing_m: median_error_deg("anechoic", spacing_m))
    share = len(known["room_a"]) / len(measured["room_a"])
    return f"median error {median_error_deg('room_a', spacing_m):.1f} degrees, given at {share:.0%} of ticks"


def main() -> None:
    data, bundle = data_and_bundle(__doc__)
    report("DCASE 2016 office sounds", office_clips(data, bundle))
    report("Speech against none, held-out AMI meetings", meetings(data, bundle))
    report("Direction, speech in Surrey room A at 20 dB SNR", direction(data))


if __name__ == "__main__":
    main()
