"""False alerts before and after retraining, on real sounds that the starter never heard, in generated rooms.

python -m benchmarks.retraining DATA [--bundle FILE]
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.common import data_and_bundle, print_header, print_row, report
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
from roomseer_trainer.compose.rooms import Rng, Rooms, amplitude, excerpt, trimmed
from roomseer_trainer.retrain import retrain
from roomseer_trainer.starter.sound_library import load_library

EVENTS = ("alarm", "door_slam", "glass_break", "knock")
DISHES = ("clean-dishes", "cutlery", "plates")
SCREENING_SEEDS, ROOM_SEEDS, ELSEWHERE_SEEDS = range(90, 94), range(100, 120), range(40)
RECURRING_PER_ROOM = 4
MARKED, MAX_ROUNDS = 10, 4
TAKES, TRUE_TAKES = 24, 40
SHUFFLES = 15
TASKS = ["sounds", "events"]
SLOT_S, MARKED_SLOT_S = 5, 8


@dataclass(frozen=True)
class Room:
    """A generated room: one response, microphone and background, in which clips are played."""

    rooms: Rooms
    seed: int

    @cached_property
    def background(self) -> Array:
        return self.rooms.background(20 * SAMPLE_RATE_HZ, np.random.default_rng(self.seed + 1000))

    def play(self, clips: Sequence[Array], count: int, rng: Rng, slot_s: int = SLOT_S) -> Array:
        """The clips in turn, each take with its own excerpt, level, timing and noise."""
        slots, length = [], slot_s * SAMPLE_RATE_HZ
        for clip in islice(cycle(clips), count):
            part = loud_excerpt(trimmed(clip), 2 * SAMPLE_RATE_HZ, rng)
            sound = self.rooms.play(part, np.random.default_rng(self.seed))
            sound = sound / (trimmed(sound, range_db=20).std() + 1e-12) * amplitude(rng.uniform(12, 30))
            slot = np.pad(sound, (int(rng.uniform(1, 1.5) * SAMPLE_RATE_HZ), length))[:length]
            slots.append((slot + excerpt(self.background, length, rng)) * amplitude(-50))
        return np.concatenate(slots)


@dataclass(frozen=True)
class Nuisance:
    """A sound that is taken for an event: the clips whose alerts are marked, and those that come later."""

    name: str
    event: str
    earlier: Sequence[Array]
    later: Sequence[Array]


def listen(bundle: Bundle, track: Array, *events: str, lesson: str | None = None) -> list[Sample]:
    """The samples that a device keeps of those events' alerts, or of the lesson."""
    rules = [{"name": event, "event": event, "cooldown_s": 0} for event in events]
    config, stream = Config.model_validate({"rules": rules}), f"{zlib.crc32(track.tobytes()):x}"
    pooler = Pooler(bundle, TASKS, stream, config.active_rules)
    if lesson:
        pooler.teach(lesson, "sounds", lesson, len(track) / SAMPLE_RATE_HZ)
    pipeline = Pipeline(bundle, TASKS, SimpleNamespace(has_video=False, has_sound=True), stream, config)
    pipeline.push(Sound(0, track)).show_to([pooler])
    pipeline.finish().show_to([pooler])
    pooler.finish()
    return [each for each in pooler.take() if (each.reason == "taught" if lesson else each.event in events)]


def take_of(alert: Sample) -> int:
    return int((alert.t - 1) // SLOT_S)


def found(bundle: Bundle, tracks: Sequence[Array], event: str) -> int:
    """How many takes raise its alert."""
    return sum(len({take_of(alert) for alert in listen(bundle, track, event)}) for track in tracks)


def marked(samples: Sequence[Sample], verdicts: Sequence[str]) -> list[Sample]:
    pairs = zip(samples, verdicts, strict=True)
    return [each.model_copy(update={"verdict": verdict}) for each, verdict in pairs]


def wrong_alerts(bundle: Bundle, room: Room, clips: Sequence[Array], event: str, rng: Rng) -> list[Sample]:
    """The first ten alerts, marked wrong. None at all if forty takes, or the first ten, raise too few."""
    alerts: list[Sample] = []
    for _ in range(MAX_ROUNDS):
        alerts += listen(bundle, room.play(shuffled(clips, rng), MARKED, rng, MARKED_SLOT_S), event)
        if not 0 < len(alerts) < MARKED:
            break
    return marked(alerts[:MARKED], ["wrong"] * MARKED) if len(alerts) >= MARKED else []


def shuffled(clips: Sequence[Array], rng: Rng) -> list[Array]:
    return [clips[index] for index in rng.permutation(len(clips))]


def mistaken(bundle: Bundle, clips: Sequence[Clip], rooms: Rooms) -> list[tuple[Clip, str]]:
    """The clips that raise an alert in any of a few rooms that serve for nothing else, with its event."""
    sounds, rng = [clip.samples for clip in clips], np.random.default_rng(0)
    tracks = (Room(rooms, seed).play(sounds, len(sounds), rng) for seed in SCREENING_SEEDS)
    hits = {(take_of(alert), alert.event) for track in tracks for alert in listen(bundle, track, *EVENTS)}
    return [(clips[take], str(event)) for take, event in sorted(hits)]


def trials(bundle: Bundle, ordinary: Sequence[Clip], rooms: Rooms) -> Iterator[tuple[Room, Nuisance]]:
    """Every room gets the three kinds of sound, and the next few of the single clips."""
    confused = mistaken(bundle, ordinary, rooms)
    report("Ordinary clips that raise an alert", f"{len(confused)} of {len(ordinary)}")
    dishes = [clip.samples for clip, event in confused if clip.kind in DISHES and event == "glass_break"]
    drawers, chopping = (
        [c.samples for c in ordinary if c.kind == kind] for kind in ("desk_drawer", "chopping")
    )
    kinds = [
        Nuisance("Dishes", "glass_break", dishes, dishes),  # too few are mistaken to hold some out
        Nuisance("Other drawers", "door_slam", drawers[::2], drawers[1::2]),
        Nuisance("Other chopping", "knock", chopping[::2], chopping[1::2]),
    ]
    recurring = cycle(Nuisance("One clip", event, [c.samples], [c.samples]) for c, event in confused)
    for room in (Room(rooms, seed) for seed in ROOM_SEEDS):
        yield from ((room, each) for each in [*kinds, *islice(recurring, RECURRING_PER_ROOM)] if each.earlier)


def false_alerts(
    bundle: Bundle, ordinary: Sequence[Clip], real: dict[str, list[Array]], rooms: Rooms
) -> None:
    rng, totals = np.random.default_rng(1), defaultdict[str, Counter[str]](Counter)
    others = [Room(rooms, seed) for seed in ELSEWHERE_SEEDS]
    elsewhere = {
        event: [room.play([clip], 1, rng) for room, clip in zip(others, cycle(shuffled(real[event], rng)))]
        for event in EVENTS
    }
    found_elsewhere = {event: found(bundle, elsewhere[event], event) for event in EVENTS}
    for room, nuisance in trials(bundle, ordinary, rooms):
        event, counts = nuisance.event, Counter(tried=1)
        if samples := wrong_alerts(bundle, room, nuisance.earlier, event, rng):
            later = [room.play(shuffled(nuisance.later, rng), TAKES, rng)]
            here = [room.play(shuffled(real[event], rng), TRUE_TAKES, rng)]
            before = {"false": found(bundle, later, event), "here": found(bundle, here, event)}
            counts.update(before, troubled=1, elsewhere=found_elsewhere[event])
            if (result := retrain(bundle, samples)).refusal:
                counts["refused"] = 1
            else:
                adapted = rebuild_bundle("adapted", bundle, result.tasks, replace=True)
                for name, tracks in (("false", later), ("here", here), ("elsewhere", elsewhere[event])):
                    counts[f"{name} gone"] = counts[name] - found(adapted, tracks, event)
        for name in (f"{nuisance.name}, for `{event}`", *{"One clip"} & {nuisance.name}, "Together"):
            totals[name].update(counts)
    print_header(
        "Sound", "Rooms with ten alerts", "Refused", "False alerts removed", "Lost here", "Elsewhere"
    )
    for name, each in sorted(totals.items()):
        takes = max(each["troubled"], 1)
        print_row(
            name,
            f"{each['troubled']} of {each['tried']}",
            str(each["refused"]),
            f"{each['false gone']} of {each['false']} ({each['false gone'] / max(each['false'], 1):.1%})",
            f"{100 * each['here gone'] / (takes * TRUE_TAKES):.2f}",
            f"{100 * each['elsewhere gone'] / (takes * len(others)):.2f}",
        )


def real_events_marked_wrong(bundle: Bundle, clips: Sequence[Array], event: str, rooms: Rooms) -> None:
    rng = np.random.default_rng(2)
    for name, count in (("different clips", len(clips)), ("one clip again and again", 1)):
        plays = ((Room(rooms, seed), shuffled(clips, rng)[:count]) for seed in ROOM_SEEDS)
        alerts = (wrong_alerts(bundle, room, own, event, rng) for room, own in plays)
        refused = [retrain(bundle, samples).refusal is not None for samples in alerts if samples]
        report(f"Real {event} marked wrong, {name}", f"refused in {sum(refused)} of {len(refused)} rooms")


def shuffled_labels(
    bundle: Bundle, ordinary: Sequence[Clip], real: dict[str, list[Array]], rooms: Rooms
) -> None:
    def shuffles(field: str, samples: Sequence[Sample]) -> str:
        def is_accepted(values: Sequence[str], seed: int) -> bool:
            changed = [each.model_copy(update={field: x}) for each, x in zip(samples, values, strict=True)]
            return retrain(bundle, changed, seed=seed).refusal is None

        values = [getattr(each, field) for each in samples]
        accepted = sum(is_accepted(rng.permutation(values).tolist(), seed) for seed in range(SHUFFLES))
        return f"{accepted} of {SHUFFLES} accepted (unshuffled: {is_accepted(values, 0)})"

    rng, chopping = np.random.default_rng(3), [clip.samples for clip in ordinary if clip.kind == "chopping"]
    every_room = (Room(rooms, seed) for seed in ROOM_SEEDS)
    room, false = next((r, s) for r in every_room if (s := wrong_alerts(bundle, r, chopping, "knock", rng)))
    knocks = listen(bundle, room.play(shuffled(real["knock"], rng), 15, rng, MARKED_SLOT_S), "knock")
    for count in (3, 6):
        right = marked(knocks[:count], ["right"] * count)
        report(f"Shuffled verdicts, {count} of them right", shuffles("verdict", false + right))
    tracks = {label: room.play(real[label], 30, rng, 4) for label in ("pages", "speech", "typing")}
    lessons = [part for label, track in tracks.items() for part in listen(bundle, track, lesson=label)]
    report("Shuffled taught labels", shuffles("label", lessons))


def read_clips(folder: Path, label: str) -> list[Array]:
    rows = read_records(folder / "labels.csv")
    return [read_samples(folder / row["file"]) for row in rows if row["label"] == label]


def main() -> None:
    data, bundle = data_and_bundle(__doc__)
    library, office = load_library(data), data / "dcase2016-office"
    recorded = [clip for clip in library.test if not clip.kind.startswith(("derived", "generated"))]
    ordinary = [clip for clip in recorded if clip.label == "other"]
    ordinary += [Clip(samples, "other", "desk_drawer", "") for samples in read_clips(office, "drawer")]
    real = {"pages": read_clips(office, "pageturn")}
    for clip in library.test:
        real.setdefault(clip.label, []).append(clip.samples)
    rooms = Rooms()  # the one held-out room tone has a bump, which is heard as a knock whenever it loops
    false_alerts(bundle, ordinary, real, rooms)
    for event in ("glass_break", "alarm", "door_slam"):
        clips = [clip.samples for clip in recorded if clip.label == event]
        real_events_marked_wrong(bundle, clips, event, rooms)
    shuffled_labels(bundle, ordinary, real, rooms)


if __name__ == "__main__":
    main()
