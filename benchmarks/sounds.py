"""Sound classes and direction, on recordings that the starter never heard.

python -m benchmarks.sounds DATA [--bundle FILE]
"""

import shutil
import tempfile
import time
import timeit
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage, signal

from benchmarks.common import data_and_bundle, report
from benchmarks.live import hear
from roomseer_edge.audio.classes import AMBIENT, SILENCE, SPEECH
from roomseer_edge.audio.direction import DirectionFinder, azimuth_deg
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Sound
from roomseer_edge.core.readings import TICKS_PER_S
from roomseer_edge.core.spreadsheet import read_records
from roomseer_edge.sources.recordings import read_samples
from roomseer_edge.tasks.sounds.clip import score_clip
from roomseer_export.bundle import rebuild_bundle
from roomseer_trainer.compose.clips import Clip
from roomseer_trainer.compose.rooms import Rng, Rooms, amplitude, excerpt, pick
from roomseer_trainer.compose.soundtrack import as_recorded
from roomseer_trainer.spans import Span
from roomseer_trainer.starter.offices import read_pair
from roomseer_trainer.starter.sound_library import load_library
from roomseer_trainer.tasks import TrainOptions, sounds
from roomseer_trainer.tasks.figures import classification_figures

COLLAR_TICKS = 5
NEW_CLASSES = ("clearthroat", "cough", "drawer", "keysDrop", "laughter", "pageturn")
DCASE_CLASSES = {
    "doorslam": "door_slam",
    "keyboard": "typing",
    "knock": "knock",
    "phone": "phone_ring",
    "speech": "speech",
    **dict.fromkeys(["drawer", "keysDrop", "pageturn", "cough", "clearthroat"], "other"),
}


def named(bundle: Bundle, samples: Array, rng: Rng) -> str | None:
    """The `sound` that stood longest in `state` while the clip played, or None if all was quiet."""
    track, (span,) = as_recorded([Clip(samples, "", "", "")], rng)
    heard = Counter(hear(bundle, track).states("sound")[span.ticks(late_s=1.0)])
    return next((label for label, _ in heard.most_common() if label not in (AMBIENT, SILENCE)), None)


def office_clips(data: Path, bundle: Bundle) -> str:
    rng, truths, live, whole = np.random.default_rng(0), [], [], []
    for folder, label in DCASE_CLASSES.items():
        for samples in map(read_samples, sorted((data / "dcase2016-office" / folder).glob("*.flac"))):
            scores = score_clip(bundle, samples)
            truths.append(label)
            live.append(named(bundle, samples, rng))
            whole.append(max(scores, key=scores.__getitem__))

    def summary(answers: Sequence[str | None]) -> str:
        figures = classification_figures(truths, answers)
        recalls = ", ".join(f"{label} {recall:.0%}" for label, recall in figures["recall"].items())
        return f"{figures['balanced_accuracy']:.1%} ({recalls})"

    return f"balanced over {len(truths)} clips: in `state` {summary(live)}; by `listen` {summary(whole)}"


def meetings(data: Path, bundle: Bundle) -> str:
    """The published `state.sound` at each tick, against whether anybody's turn covers that tick."""
    turns, by_stamp, by_sending, is_clear = read_records(data / "ami-excerpts/turns.csv"), [], [], []
    for path in sorted((data / "ami-excerpts").glob("dev*.flac")):
        samples = read_samples(path)
        talking = np.zeros(len(samples) * TICKS_PER_S // SAMPLE_RATE_HZ, bool)
        for turn in turns:
            if turn["file"] == path.name:
                talking[Span(SPEECH, float(turn["start_s"]), float(turn["end_s"])).ticks()] = True
        is_clear += list(~ndimage.binary_dilation(np.diff(talking, prepend=False), iterations=COLLAR_TICKS))
        hearing = hear(bundle, samples)
        for outcomes, as_stamped in ((by_stamp, True), (by_sending, False)):
            outcomes += list((hearing.states("sound", as_stamped)[: len(talking)] == SPEECH) == talking)
    return (
        f"{np.mean(by_stamp):.1%} of {len(by_stamp) / TICKS_PER_S:.0f} s by each state's `t`; "
        f"{np.mean(by_stamp, where=is_clear):.1%} away from where turns start and end; "
        f"{np.mean(by_sending):.1%} by when it went out"
    )


def new_classes(data: Path, bundle: Bundle) -> str:
    """Each class in turn is trained from ten clips. The starter has heard none of the collection."""
    rng, folder = np.random.default_rng(0), data / "dcase2016-office"
    clips = {path.name: sorted(path.glob("*.flac")) for path in sorted(folder.glob("*/"))}
    found, taken = {}, []
    for name in NEW_CLASSES:
        with tempfile.TemporaryDirectory() as scratch:
            (own := Path(scratch, "new")).mkdir()
            for path in clips[name][:10]:
                shutil.copy(path, own)
            taught = rebuild_bundle("taught", bundle, [sounds.train(Path(scratch), TrainOptions(bundle))])
        is_new = {
            other: [named(taught, read_samples(path), rng) == "new" for path in paths[10:]]
            for other, paths in clips.items()
        }
        found[name] = np.mean(is_new.pop(name))
        taken += is_new.values()
    each = ", ".join(f"{name} {share:.0%}" for name, share in found.items())
    recall = np.mean(list(found.values()))
    return f"{recall:.0%} of their other clips ({each}); {np.mean(taken):.1%} of other sounds"


def cost(data: Path, bundle: Bundle) -> str:
    """Of the whole pipeline without a camera, on one core. The least of five runs counts."""
    meeting = read_samples(data / "ami-excerpts/dev00.flac")
    quiet = Rooms().background(len(meeting), np.random.default_rng(0)) * amplitude(-55)
    busy_ms, quiet_ms = (
        1000
        * min(timeit.repeat(partial(hear, bundle, samples), timer=time.process_time, number=1))
        * SAMPLE_RATE_HZ
        / len(samples)
        for samples in (meeting, quiet)
    )
    return f"{busy_ms:.1f} ms for each second of a meeting, and {quiet_ms:.1f} ms of steady noise"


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
    report("A new class from ten clips", new_classes(data, bundle))
    report("CPU", cost(data, bundle))
    report("Direction, speech in Surrey room A at 20 dB SNR", direction(data))


if __name__ == "__main__":
    main()
