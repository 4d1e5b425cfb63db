"""False alerts before and after retraining, on real sounds that the starter never heard, in generated rooms.

python -m benchmarks.retraining DATA [--bundle FILE]
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.common import data_and_bundle, report
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Sound
from roomseer_edge.core.spreadsheet import read_records
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.samples.pooler import Pooler
from roomseer_edge.samples.sample import Sample
from roomseer_edge.sources.recordings import read_samples
from roomseer_export.bundle import rebuild_bundle
from roomseer_trainer.compose.clips import Clip, loud_excerpt
from roomseer_trainer.compose.rooms import Rooms, amplitude, excerpt, trimmed
from roomseer_trainer.retrain import retrain
from roomseer_trainer.starter.sound_library import load_library

DISHES = ("219218", "439584")
"""Kitchen20's recordings of washing up and of plates that the starter takes for glass."""
ROOM_SEEDS = range(100, 130)
ROOMS_PER_SOUND = 2
MARKED = 10
TAKES = 32
TRUE_TAKES = 100
SHUFFLES = 15
TASKS = ["sounds", "events"]
SLOT_S = 5


@dataclass(frozen=True)
class Room:
    """A generated room: one response, microphone and background, in which clips are played."""

    rooms: Rooms
    seed: int

    @cached_property
    def background(self) -> Array:
        return self.rooms.background(20 * SAMPLE_RATE_HZ, np.random.default_rng(self.seed + 1000))

    def play(self, clips: Sequence[Array], count: int, slot_s: int = SLOT_S) -> Array:
        rng, slots, length = np.random.default_rng(self.seed), [], slot_s * SAMPLE_RATE_HZ
        for index in range(count):
            part = loud_excerpt(clips[index % len(clips)], 2 * SAMPLE_RATE_HZ, rng)
            sound = self.rooms.play(part, np.random.default_rng(self.seed))
            sound = sound / trimmed(sound, range_db=20).std() * amplitude(rng.uniform(12, 30))
            slot = np.pad(sound, (SAMPLE_RATE_HZ + int(rng.integers(1600)), length))[:length]
            slots.append((slot + excerpt(self.background, length, rng)) * amplitude(-50))
        return np.concatenate(slots)


def listen(bundle: Bundle, track: Array, event: str, lesson: str | None = None) -> list[Sample]:
    """The samples that a device keeps of that event's alerts, or of the lesson."""
    config = Config.model_validate({"rules": [{"name": event, "event": event, "cooldown_s": 0}]})
    pooler = Pooler(bundle, TASKS, f"{event}-{lesson}", config.active_rules)
    if lesson:
        pooler.teach(lesson, "sounds", lesson, len(track) / SAMPLE_RATE_HZ)
    source = SimpleNamespace(has_video=False, has_sound=True)
    pipeline = Pipeline(bundle, TASKS, source, str(len(track)), config)
    pipeline.push(Sound(0, track)).show_to([pooler])
    pipeline.finish().show_to([pooler])
    pooler.finish()
    return [each for each in pooler.take() if (each.reason == "taught" if lesson else each.event == event)]


def found(bundle: Bundle, takes: Sequence[Array], event: str) -> int:
    return sum(bool(listen(bundle, take, event)) for take in takes)


def marked(samples: Sequence[Sample], verdicts: Sequence[str]) -> list[Sample]:
    return [
        each.model_copy(update={"verdict": verdict}) for each, verdict in zip(samples, verdicts, strict=False)
    ]


def troubled_rooms(bundle: Bundle, clips: Sequence[Array], event: str, rooms: Rooms) -> Iterator[tuple]:
    """Rooms in which even-numbered clips raise alerts, each with the samples of up to ten of them."""
    for room in (Room(rooms, seed) for seed in ROOM_SEEDS):
        if len(listen(bundle, room.play(clips[::2], 6), event)) >= 2:
            samples = listen(bundle, room.play(clips[::2], TAKES, slot_s=8), event)[:MARKED]
            if len(samples) >= MARKED / 2:
                yield room, samples


def false_alerts(
    bundle: Bundle, clips: Sequence[Array], event: str, test: Sequence[Clip], rooms: Rooms
) -> Iterator[str]:
    true_clips = [clip.samples for clip in test if clip.label == event]
    elsewhere = true_events(true_clips, [Room(rooms, seed) for seed in range(TRUE_TAKES)])
    found_elsewhere = found(bundle, elsewhere, event)
    for room, samples in islice(troubled_rooms(bundle, clips, event, rooms), ROOMS_PER_SOUND):
        started_s = time.process_time()
        result = retrain(bundle, marked(samples, ["wrong"] * MARKED))
        if result.refusal:
            yield f"{len(samples)} marked; refused: {result.refusal}"
            continue
        adapted = rebuild_bundle("adapted", bundle, result.tasks, replace=True)
        taken_s, others = time.process_time() - started_s, room.play(clips[1::2], TAKES)
        before, after = (len(listen(each, others, event)) for each in (bundle, adapted))
        here = true_events(true_clips, [room] * len(true_clips))
        yield (
            f"{len(samples)} marked; {TAKES} other takes raise {before} alerts, then {after}; "
            f"of {TRUE_TAKES} true events in other rooms {found_elsewhere} are found, "
            f"then {found(adapted, elsewhere, event)}; "
            f"of {len(here)} in this room {found(bundle, here, event)}, then {found(adapted, here, event)}; "
            f"{taken_s:.1f} s of CPU"
        )


def bad_labels(
    bundle: Bundle, dishes: Sequence[Array], pages: Sequence[Array], test: Sequence[Clip], rooms: Rooms
) -> None:

    def clips(label: str) -> list[Array]:
        return [clip.samples for clip in test if clip.label == label]

    def acceptance(field: str, samples: Sequence[Sample], values: Sequence[str], seed: int = 0) -> bool:
        relabelled = [
            each.model_copy(update={field: value}) for each, value in zip(samples, values, strict=True)
        ]
        return retrain(bundle, relabelled, seed=seed).refusal is None

    def shuffles(field: str, samples: Sequence[Sample], values: Sequence[str]) -> str:
        orders = (np.random.default_rng(seed).permutation(values).tolist() for seed in range(SHUFFLES))
        accepted = sum(acceptance(field, samples, order, seed) for seed, order in enumerate(orders))
        return f"{accepted} of {SHUFFLES} accepted (unshuffled: {acceptance(field, samples, values)})"

    room, false = next(troubled_rooms(bundle, dishes, "glass_break", rooms))
    real = listen(bundle, room.play(clips("glass_break"), 15, slot_s=8), "glass_break")
    for count in (2, 6):
        verdicts = ["wrong"] * len(false) + ["right"] * len(real[:count])
        report(
            f"Shuffled verdicts, {count} of them right", shuffles("verdict", false + real[:count], verdicts)
        )
    taught = {"pages": pages, "speech": clips("speech"), "typing": clips("typing")}
    lessons = [
        part
        for label, own in taught.items()
        for part in listen(bundle, room.play(own, 30, 4), "alarm", label)
    ]
    report("Shuffled taught labels", shuffles("label", lessons, [each.label or "" for each in lessons]))
    outcomes = []
    for seed in ROOM_SEEDS[10:18]:
        real = listen(bundle, Room(rooms, seed).play(clips("glass_break"), 12, slot_s=8), "glass_break")
        outcomes.append(acceptance("verdict", real, ["wrong"] * len(real)))
    report("Real glass marked wrong", f"accepted in {sum(outcomes)} of {len(outcomes)} rooms")


def read_clips(folder: Path, label: str) -> list[Array]:
    rows = read_records(folder / "labels.csv")
    return [read_samples(folder / row["file"]) for row in rows if row["label"] == label]


def true_events(clips: Sequence[Array], rooms: Sequence[Room]) -> list[Array]:
    """One take in each room."""
    return [room.play([clip], 1, slot_s=4) for clip, room in zip(cycle(clips), rooms, strict=False)]


def main() -> None:
    data, bundle = data_and_bundle(__doc__)
    library = load_library(data)
    test, rooms = library.test, library.test_rooms
    unheard, office = [*library.calibration, *test], data / "dcase2016-office"
    # Too few clips of dishes are mistaken to hold some out, so each is both marked and played again.
    mistaken = [
        clip.samples
        for clip in unheard
        if clip.group in DISHES
        and found(
            bundle, true_events([clip.samples], [Room(rooms, seed) for seed in range(5)]), "glass_break"
        )
    ]
    dishes = [samples for samples in mistaken for _ in range(2)]
    nuisances = [
        ("Dishes", dishes, "glass_break"),
        ("Drawers", read_clips(office, "drawer"), "door_slam"),
        ("Chopping", [clip.samples for clip in unheard if clip.kind == "chopping"], "knock"),
    ]
    for name, clips, event in nuisances:
        for figure in list(false_alerts(bundle, clips, event, test, rooms)) or ["too few alerts in any room"]:
            report(f"{name} as {event}", figure)
    bad_labels(bundle, dishes, read_clips(office, "pageturn"), test, rooms)


if __name__ == "__main__":
    main()
