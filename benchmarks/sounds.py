"""Sound classes on collections that the starter never heard.

python -m benchmarks.sounds DATA [--bundle FILE]
"""

import argparse
import csv
from collections import Counter
from pathlib import Path

from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.room_state import RoomState
from roomseer_edge.senses import Senses
from roomseer_edge.sounds.listener import score_clip
from roomseer_edge.sources.recordings import Recording, read_samples
from roomseer_trainer.tasks.events.scenes import perceive
from roomseer_trainer.tasks.figures import classification_figures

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
    folder, outcomes = data / "ami-excerpts", Counter()
    turns = list(csv.DictReader((folder / "turns.csv").read_text().splitlines()))
    for path in sorted(folder.glob("dev*.flac")):
        spans = [
            (float(turn["start_s"]), float(turn["end_s"])) for turn in turns if turn["file"] == path.name
        ]
        room, state = RoomState([]), {}
        for moment in perceive(Senses(bundle, ["sounds"], False, True), Recording(path))[:300]:
            state = room.update(moment) or state
            talking = any(start_s <= moment.time_s < end_s for start_s, end_s in spans)
            outcomes[talking == (state["sound"] == "speech")] += 1
    return f"{outcomes[True] / outcomes.total():.1%} of {outcomes.total() / 10:.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--bundle", type=Path, default=STARTER_PATH)
    arguments = parser.parse_args()
    bundle = Bundle.read(arguments.bundle)
    print("DCASE 2016 office sounds:", office_clips(arguments.data, bundle))
    print("Speech against none, held-out AMI meetings:", meetings(arguments.data, bundle))


if __name__ == "__main__":
    main()
