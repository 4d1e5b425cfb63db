"""Memory and disk writes over a composed day, through the runtime, the outbox and a real Mosquitto.

python -m benchmarks.day DATA [--bundle FILE] [--hours N]

The stream is the room of `avdiar-clip` at 1280x720. Every half hour a third of that clip plays, with its
two people and their speech, at 10 frames/s. Every five minutes there is a sound that should raise an event.
Otherwise the room is empty and quiet: the clip's median picture with noise, and to save time only one frame
in three seconds. The runtime has a process of its own, and reads each picture and sound from a scratch
folder when it is due. No capture process takes part.
"""

import multiprocessing
import re
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import command_line, report
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Chunk, Frame, Sound
from roomseer_edge.core.messages import Payload
from roomseer_edge.device import runtime
from roomseer_edge.pipeline.selection import runnable_tasks
from support.broker import Mosquitto

FPS = 10
EMPTY_EVERY_S, EMPTY_PICTURES = 3, 5
VISIT_S, VISITS = 15, 3
SOUNDS = [
    "esc50-part/glass_breaking",
    "dcase2016-office/knock",
    "dcase2016-office/doorslam",
    "dcase2016-office/phone",
    "esc50-part/clock_alarm",
    "esc50-part/clapping",
]
CLIPS_PER_SOUND = 8
VISIT_EVERY_S, SOUND_EVERY_S = 1800, 300
HOUR_S = 3600


def prepare(data: Path, folder: Path) -> None:
    from roomseer_edge.sources.recordings import Recording, read_samples  # kept from the measured process

    def save(name: str, samples: Array, peak_dbfs: float) -> None:
        (samples / np.abs(samples).max() * 10 ** (peak_dbfs / 20)).astype(np.float32).tofile(folder / name)

    clip, rng, stills = data / "avdiar-clip/seq21.mp4", np.random.default_rng(0), []
    for number, frame in enumerate(Recording(clip, FPS).frames()):
        picture = cv2.resize(frame.image, (1280, 800))[40:-40]
        cv2.imwrite(str(folder / f"visit-{number}.jpg"), picture)
        if number % FPS == 0:
            stills.append(picture)
    room = np.median(stills[:25], axis=0)  # later on, the two hardly move
    for number in range(EMPTY_PICTURES):
        noisy = np.clip(room + rng.normal(0, 2, room.shape), 0, 255).astype(np.uint8)
        cv2.imwrite(str(folder / f"empty-{number}.jpg"), noisy)
    save("hiss", rng.normal(size=60 * SAMPLE_RATE_HZ), -55)
    save("speech", read_samples(clip), -10)
    for kind, name in enumerate(SOUNDS):
        for take, path in enumerate(sorted((data / name).iterdir())[:CLIPS_PER_SOUND]):
            save(f"sound-{take * len(SOUNDS) + kind}", read_samples(path), -10)


@dataclass(frozen=True)
class Day:
    """A source that plays a composed day of visits and sounds."""

    folder: Path
    hours: int
    has_video = has_sound = True

    def __iter__(self) -> Iterator[Chunk]:
        for second in range(self.hours * HOUR_S):
            visit, into_s = divmod(second - 60, VISIT_EVERY_S)
            samples = self._samples("hiss", second % 60) + self._sound(second)
            if into_s < VISIT_S:
                clip_s = visit % VISITS * VISIT_S + into_s
                for step, block in enumerate(np.split(samples + self._samples("speech", clip_s), FPS)):
                    yield self._frame(second + step / FPS, f"visit-{clip_s * FPS + step}")
                    yield Sound(second + step / FPS, block)
            else:
                if second % EMPTY_EVERY_S == 0:
                    yield self._frame(second, f"empty-{second % EMPTY_PICTURES}")
                yield Sound(second, samples)

    def _frame(self, time_s: float, name: str) -> Frame:
        return Frame(time_s, cv2.imread(str(self.folder / f"{name}.jpg")))

    def _sound(self, second: int) -> Array:
        number, into_s = divmod(second - 150, SOUND_EVERY_S)
        return self._samples(f"sound-{number % (len(SOUNDS) * CLIPS_PER_SOUND)}", into_s)

    def _samples(self, name: str, second: int) -> Array:
        """One second, silent past the clip's end."""
        samples = np.fromfile(
            self.folder / name, np.float32, SAMPLE_RATE_HZ, offset=4 * SAMPLE_RATE_HZ * second
        )
        return np.pad(samples, (0, SAMPLE_RATE_HZ - len(samples)))


def megabytes(table: str, field: str) -> float:
    number, unit = re.search(
        rf"^{field}:\s+(\d+) ?(kB)?", Path("/proc/self", table).read_text(), re.M
    ).groups()
    return int(number) * (1024 if unit else 1) / 1e6


def sense(day: Day, bundle_path: Path, config: Config) -> set[str]:
    """Prints the figures, and returns the ids of the alerts that were raised."""
    hourly_mb, counts, alerts = [], Counter(), set()

    def show(topic: str, payload: Payload | str) -> None:
        if isinstance(payload, str):
            return
        kind = topic.split("/")[3]
        counts[kind] += payload.get("phase") != "end"
        if kind == "alerts":
            alerts.add(payload["id"])
        if kind == "state":
            counts["states with a face"] += bool(payload["faces"])
            counts["states with an expression"] += any((payload["expressions"] or {}).values())
            counts["states with something unknown"] += None in (payload["sound"], payload["occupied"])
        if payload["t"] >= HOUR_S * (len(hourly_mb) + 1):
            hourly_mb.append(megabytes("status", "VmRSS"))
            print(
                f"hour {len(hourly_mb)}: {hourly_mb[-1]:.1f} MB, {time.process_time():.0f} s of CPU",
                flush=True,
            )

    bundle = Bundle.read(bundle_path)
    runtime.run(runtime.Job(config, bundle, runnable_tasks(bundle), day, config.broker_address()), show)
    state_mb = sum(path.stat().st_size for path in config.state_dir.rglob("*")) / 1e6
    print(f"tasks: {', '.join(sorted(runnable_tasks(bundle)))}")
    print("messages:", ", ".join(f"{count} {kind}" for kind, count in counts.items()))
    print(f"growth from the first hour to the highest later one: {max(hourly_mb) / hourly_mb[0] - 1:.1%}")
    peak_mb, code_mb = megabytes("status", "VmHWM"), megabytes("status", "RssFile")
    print(f"peak memory: {peak_mb:.0f} MB, with {code_mb:.0f} MB of libraries that processes share")
    print(f"written to disk: {megabytes('io', 'write_bytes'):.1f} MB")
    print(f"state folder at the end: {state_mb:.2f} MB")
    return alerts


def main() -> None:
    from roomseer.bundles import load_bundle

    parser = command_line(__doc__, data=True, bundle=True)
    parser.add_argument("--hours", type=int, default=24)
    arguments = parser.parse_args()
    bundle_path = load_bundle(arguments.bundle).origin
    # /tmp may be in memory, where writes are not counted.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        prepare(arguments.data, folder)
        broker = Mosquitto(folder)
        try:
            broker.start()
            received = broker.subscribe("roomseer/+/+/alerts")
            config = Config(broker=broker.url, state_dir=folder / "state")
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh_process:
                day = Day(folder, arguments.hours)
                raised = fresh_process.submit(sense, day, bundle_path, config).result()
            time.sleep(2)  # for the broker to pass on the last one
            arrived = raised & {alert["id"] for _, alert in received()}
        finally:
            broker.stop()
    report("alerts that reached a subscriber", f"{len(arrived)} of {len(raised)}")


if __name__ == "__main__":
    main()
