"""Alerts from sound, through the whole pipeline, on clips that the starter never heard.

python -m benchmarks.alerts DATA [--bundle FILE]
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.common import data_and_bundle, report
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Sound
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.sources.recordings import read_samples
from roomseer_trainer.compose.clips import Clip, loud_excerpt
from roomseer_trainer.compose.rooms import Rooms, amplitude, trimmed
from roomseer_trainer.compose.soundtrack import compose_soundtrack
from roomseer_trainer.starter.sound_library import load_library

DEADLINE_S = 1.5
ORDINARY_HOURS = 8
ORDINARY_KINDS = {
    # Kind: its share of what is played, one sound about every five seconds.
    "reading": 20,
    "Speech": 10,
    "meeting": 10,
    "between_turns": 10,
    "Keyboard": 20,
    "Paper": 10,
    "coughing": 4,
    "laughing": 4,
    "sneezing": 1,
    "Dishes": 3,
    "Keys": 2,
    "DoorOpening": 2,
    "footsteps": 2,
    "phone_ring_tone": 2,
}


def alerts(bundle: Bundle, samples: Array) -> list[tuple[str, float]]:
    """Each alert's rule, and the time in the stream at which it went out."""
    source = SimpleNamespace(has_video=False, has_sound=True)
    pipeline = Pipeline(bundle, ["sounds", "events"], source, "benchmark", Config())
    messages = pipeline.push(Sound(0, samples)).messages + pipeline.finish().messages
    raised = [message.payload for message in messages if message.topic == "alerts"]
    return [(alert["rule"], alert["event"]["t"] + alert["event"]["duration_s"]) for alert in raised]


def recall(bundle: Bundle, clips: Iterable[Clip], label: str, rooms: Rooms, above_db: float) -> str:
    """In a generated room, `above_db` over the background in mean square, not counting its faint ends."""
    rng, outcomes, clips = np.random.default_rng(0), Counter(), list(clips)
    for clip in clips * (1 + 60 // len(clips)):
        sound = rooms.play(loud_excerpt(clip.samples, 3 * SAMPLE_RATE_HZ, rng), rng)
        track = np.pad(sound / trimmed(sound, range_db=20).std() * amplitude(above_db), 2 * SAMPLE_RATE_HZ)
        raised = alerts(bundle, (track + rooms.background(len(track), rng)) * amplitude(-50))
        outcomes[any(rule == label and time_s <= 2 + DEADLINE_S for rule, time_s in raised)] += 1
    return f"{outcomes[True] / outcomes.total():.0%} ({len(clips)} clips)"


def ordinary_day(bundle: Bundle, clips: list[Clip], rooms: Rooms) -> str:
    rng, raised, hours = np.random.default_rng(0), Counter(), 0.0
    ordinary = [clip for clip in clips if clip.kind in ORDINARY_KINDS]
    sizes = Counter(clip.kind for clip in ordinary)
    shares = np.array([ORDINARY_KINDS[clip.kind] / sizes[clip.kind] for clip in ordinary])
    while hours < ORDINARY_HOURS:
        played = [ordinary[index] for index in rng.choice(len(ordinary), 30, p=shares / shares.sum())]
        samples, _ = compose_soundtrack(played, rooms, rng, above_background_db=(10, 35))
        raised.update(rule for rule, _ in alerts(bundle, samples))
        hours += len(samples) / SAMPLE_RATE_HZ / 3600
    unique_min = sum(len(clip.samples) for clip in ordinary) / SAMPLE_RATE_HZ / 60
    return f"{raised.total()} in {hours:.1f} hours, from {unique_min:.0f} unique minutes {dict(raised)}"


def real_meetings(data: Path, bundle: Bundle) -> str:
    paths = [*sorted(data.glob("ami-excerpts/dev*.flac")), data / "avdiar-clip/seq21.mp4"]
    recordings = [read_samples(path) for path in paths]
    total_s = sum(map(len, recordings)) / SAMPLE_RATE_HZ
    return f"{sum(len(alerts(bundle, samples)) for samples in recordings)} in {total_s:.0f} s"


def main() -> None:
    data, bundle = data_and_bundle(__doc__)
    library = load_library(data)
    test, rooms = library.test, library.test_rooms
    for label in ("glass_break", "door_slam", "alarm"):
        for origin, is_generated in (("real", False), ("generated", True)):
            own = [
                clip
                for clip in test
                if clip.label == label and clip.kind.startswith("generated") == is_generated
            ]
            if own:
                figures = (
                    f"{recall(bundle, own, label, rooms, above_db)} at {above_db} dB" for above_db in (10, 25)
                )
                report(f"{label}, {origin}, within {DEADLINE_S} s", ", ".join(figures))
    report("False alerts, real meetings", real_meetings(data, bundle))
    report("False alerts, composed ordinary office sound", ordinary_day(bundle, test, rooms))


if __name__ == "__main__":
    main()
