"""The commands that read pictures, sound and video, and `roomseer.analyse`."""

import sys
from itertools import chain, islice
from pathlib import Path

from benchmarks.commands.stopwatch import Stopwatch
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_edge.core.readings import TICKS_PER_S
from roomseer_edge.sources.recordings import Recording, read_samples
from roomseer_trainer.compose.video_file import write_video

SOURCES = [Path(__file__).parents[2] / name for name in ("cli", "deploy", "edge", "export", "trainer")]


def warm_up(watch: Stopwatch) -> None:
    """Compiles the byte code and completes the starter, as an install and a first run do."""
    watch.run("compiling", [sys.executable, "-m", "compileall", "-q", *SOURCES])
    watch.roomseer("demo", "demo")


def time_media(watch: Stopwatch) -> None:
    meeting, duration_s = watch.data / "avdiar-clip/seq21.mp4", 10 * watch.times
    frames = chain.from_iterable(Recording(meeting).frames() for _ in range(duration_s))
    pictures = (frame.image for frame in islice(frames, duration_s * TICKS_PER_S))
    sound = read_samples(meeting).take(range(duration_s * SAMPLE_RATE_HZ), mode="wrap")
    write_video(video := watch.folder / "meeting.mp4", pictures, sound)
    faces = sorted(watch.data.glob("genki-4k-smile/images/*"))[: 5 * watch.times]
    clips = sorted(watch.data.glob("kitchen20-part/*/*"))[: 5 * watch.times]

    watch.roomseer("--help", "--help")
    watch.roomseer("demo", "demo")
    watch.roomseer("run, 10 s of a meeting", "run", video)
    analyse = "import roomseer; print(len(list(roomseer.analyse('meeting.mp4'))))"
    watch.run("roomseer.analyse, the same", [sys.executable, "-c", analyse])
    watch.roomseer("react units, the same", "react", "units", video, "--out", "units.csv")
    watch.roomseer("doctor, the same", "doctor", video)
    watch.roomseer("preview --once, the same", "preview", video, "--once")
    watch.roomseer("detect, 5 pictures", "detect", *faces)
    watch.roomseer("listen, 5 clips", "listen", *clips)
