"""roomseer beside YuNet alone, decoding alone, a do-it-yourself stack, MediaPipe and Haar."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from sys import executable
from typing import Any

import cv2
import numpy as np

from benchmarks.common import report
from benchmarks.speed.bench import ROUNDS, Bench, Run, median_run
from benchmarks.speed.clips import meeting, write_clip
from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.sources.pictures import read_picture
from roomseer_edge.sources.recordings import read_samples
from roomseer_edge.tasks.faces.pyramid import LEVEL_RATIO

SCANNED_PHOTOS = 30
MEETING_S = 45


def compare_with_yunet(bench: Bench) -> None:
    by_actor = {path.name[:2]: path for path in sorted(bench.data.glob("javanese-emotion-video/clips/*.mp4"))}
    talk = read_samples(bench.data / "ami-excerpts/dev00.flac")
    six = write_clip(bench.scratch / "six.mp4", meeting([*by_actor.values()][:6], MEETING_S), talk)
    _against_yunet(bench, "AVDIAR", bench.avdiar, people=2)
    _against_yunet(bench, "Six people (composed)", six, people=6)


def _against_yunet(bench: Bench, name: str, clip: Path, people: int) -> None:
    contenders = {
        "decoding alone": lambda: bench.decoding(clip),
        "YuNet alone": lambda: bench.yunet_alone(clip),
        "roomseer": lambda: bench.roomseer(clip),
        "offline starter": lambda: bench.roomseer(clip, "--bundle", str(STARTER_PATH)),
    }
    runs = in_turn(contenders)
    for contender, run in runs.items():
        costs = (
            f"{run.cpu_s:.2f} s, {run.cpu_s / runs['YuNet alone'].cpu_s:.2f} of YuNet, {run.peak_mb:.0f} MB"
        )
        if len(run.lines) == 1:
            report(f"{name}, {contender}", f"{costs}, {run.lines[0][1]['faces']:.2f} faces")
            continue
        faces = time_mean(run, lambda state: state["faces"] or 0)
        right = (
            time_mean(run, lambda state: state["faces"] == people),
            time_mean(run, lambda state: state["people"] == people),
        )
        report(
            f"{name}, {contender}",
            f"{costs}, {faces:.2f} faces; all faces {right[0]:.0%}, all people {right[1]:.0%}",
        )


def compare_stacks(bench: Bench) -> None:
    clip = bench.avdiar
    stacks = {
        "decoding alone": lambda: bench.decoding(clip),
        "do it yourself": lambda: bench.peer("do_it_yourself", clip, bench.bundle_path),
        "MediaPipe": lambda: bench.peer("mediapipe", clip),
        "Haar": lambda: bench.peer("haar", clip),
        "roomseer": lambda: bench.roomseer(clip),
    }
    runs = in_turn(stacks)
    for name, run in runs.items():
        faces = (
            time_mean(run, lambda state: state["faces"] or 0)
            if name == "roomseer"
            else run.lines[0][1]["faces"]
        )
        ratio = run.cpu_s / runs["decoding alone"].cpu_s
        report(
            f"AVDIAR, {name}",
            f"{run.cpu_s:.2f} s, {ratio:.1f} x decoding, {run.peak_mb:.0f} MB, {faces:.2f} faces",
        )
    ours = runs["roomseer"]
    report("Against the do-it-yourself stack", f"{ours.cpu_s / runs['do it yourself'].cpu_s:.2f}")
    report(
        "Start to first message; to first state",
        f"{ours.lines[0][0]:.2f} s; {ours.messages('state')[0][0]:.2f} s",
    )
    for field, value in ("occupied", True), ("activity", "face_to_face"), ("sound", "speech"):
        share = time_mean(ours, lambda state: state[field] == value)  # noqa: B023
        report(f"In that run, {field} is {value}", f"{share:.1%} of the time")


def compare_cascades(bench: Bench) -> None:
    """Half of the photos have faces, and half have none."""
    folders = (bench.data / name / "images" for name in ("cmu-mit-frontal", "non-face-scenes"))
    paths = [path for folder in folders for path in islice(sorted(folder.iterdir()), SCANNED_PHOTOS // 2)]
    photos = (cv2.resize(read_picture(path), (640, 480)) for path in paths)
    clip = write_clip(bench.scratch / "photos.mp4", photos, fps=1)
    runs = in_turn(
        {
            "haar": lambda: bench.peer("haar", clip),
            "coarse haar": lambda: bench.peer("haar", clip, str(LEVEL_RATIO)),
            "ours": lambda: bench.peer("bayesian", clip, bench.bundle_path, python=Path(executable)),
        }
    )
    haar_ms, coarse_ms, ours_ms = (run.lines[0][1]["frame_ms"] for run in runs.values())
    report("A 640x480 scan from 24 pixels", f"{ours_ms:.1f} ms")
    report("Against Haar at its defaults", f"{ours_ms / haar_ms:.2f} of {haar_ms:.1f} ms")
    report("Against Haar at our steps of size", f"{ours_ms / coarse_ms:.2f} of {coarse_ms:.1f} ms")


def in_turn(contenders: dict[str, Callable[[], Run]]) -> dict[str, Run]:
    """The median of each. They take turns, so that a slow spell of the machine falls on all."""
    rounds = [{name: run() for name, run in contenders.items()} for _ in range(ROUNDS)]
    return {name: median_run([each[name] for each in rounds]) for name in contenders}


def time_mean(run: Run, measure: Callable[[dict[str, Any]], float]) -> float:
    """Over the stream, in which each state holds until the next."""
    states = [state for _, state in run.messages("state")]
    times_s = [state["t"] for state in states] + [run.messages("health")[-1][1]["t"]]
    return float(np.average([measure(state) for state in states], weights=np.diff(times_s)))
