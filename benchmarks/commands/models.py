"""The commands that fit, train, export and retrain models, and those that need a trained one."""

import random
import shutil
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from benchmarks import topics
from benchmarks.commands.stopwatch import Stopwatch
from released.common import write_room
from roomseer_deploy.site.storage import write_private
from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.core.spreadsheet import read_records
from support.media import visit
from support.pools import RATTLE, SOUNDS, glass_alerts
from support.sites import make_site


def time_fit(watch: Stopwatch) -> None:
    for name, table, rows, *options in (
        ("fit, 200 rows of satimage", "satimage-train", 200),
        ("fit, 200 rows of splice", "splice", 200),
        ("fit, 400 rows of abalone", "abalone", 400),
        ("fit, the 506 rows of housing at every size", "housing", 506),
        ("fit --model sss --out, 3,000 rows of adult", "adult-train", 3000, "--model", "sss", "--out", "out"),
    ):
        header, *lines = (watch.data / f"uci-tables/{table}.csv").read_text().splitlines()
        if len(lines) > rows * watch.times:
            lines = random.Random(1).sample(lines, rows * watch.times)
        (watch.folder / "table.csv").write_text("\n".join([header, *lines]))
        watch.roomseer(name, "fit", "table.csv", *options)


def time_training(watch: Stopwatch) -> None:
    """Each task is evaluated on its training data, since only the time counts."""
    for task, (size, write) in TRAINING_DATA.items():
        data = write(watch.data, watch.folder / task, watch.times)
        watch.roomseer(f"train {task}, {size}", "train", task, data, "--out", "fitted")
        watch.roomseer("export, all of those", "export", "fitted", "--version", "2", "--out", "2.zip")
        watch.roomseer(f"evaluate {task}, the same", "evaluate", "2.zip", task, data)
    watch.costs["export, all of those"] = watch.costs.pop("export, all of those")  # as the last row

    steps, bundle = ("--steps", 100 * watch.times), ("--bundle", "2.zip")
    watch.roomseer("react simulate, 100 steps", "react", "simulate", *steps, *bundle, "--out", "steps.mp4")
    views = sorted(watch.data.glob("coil100-part/*.jpg"))[-3 * watch.times :]
    for name, *words in (
        ("record", "toy", *views),
        ("associate", "toy", "--note", "A toy"),
        ("list",),
        ("discard", "toy"),
    ):
        size = ", 3 views" if name == "record" else ""
        watch.roomseer(f"objects {name}{size}", "objects", name, *words, *bundle, "--state-dir", "state")


def time_retraining(watch: Stopwatch) -> None:
    site, count = make_site(watch.folder / "site", ["a"]), 20 * watch.times
    glass = SOUNDS.draw("glass_break", count, np.random.default_rng(0))
    for sample in glass_alerts([RATTLE] * count, "wrong") + glass_alerts(glass, "right", first=count):
        write_private(site.samples_folder / f"a/{sample.id}.json", sample.model_dump_json())
    watch.roomseer("retrain, 40 samples", "retrain", "--base", STARTER_PATH, "--site", site.folder)


def _copied(labelled: Iterable[tuple[str, Path]], folder: Path) -> Path:
    for label, path in labelled:
        (folder / label).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / label)
    return folder


def _sounds(data: Path, folder: Path, times: int) -> Path:
    return _copied(
        (("cutlery", path) for path in sorted(data.glob("kitchen20-part/cutlery/*"))[: 5 * times]), folder
    )


def _expressions(data: Path, folder: Path, times: int) -> Path:
    rows = random.Random(1).sample(read_records(data / "genki-4k-smile/labels.csv"), 100 * times)
    names = {"0": "neutral", "1": "smile"}
    return _copied(
        ((names[row["smile"]], data / "genki-4k-smile/images" / row["image"]) for row in rows), folder
    )


def _objects(data: Path, folder: Path, times: int) -> Path:
    paths = sorted(data.glob("coil100-part/*.jpg"))[: 54 * times]
    return _copied(((path.stem.partition("_")[0], path) for path in paths), folder)


def _faces(data: Path, folder: Path, times: int) -> Path:
    _copied((("other", path) for path in sorted(data.glob("non-face-scenes/images/*"))[: 3 * times]), folder)
    patches = np.load(data / "cbcl-19x19/train.npz")
    (folder / "face").mkdir()
    for number, patch in enumerate(patches["images"][patches["labels"] == 1][: 100 * times]):
        cv2.imwrite(str(folder / f"face/{number}.png"), patch)
    return folder


def _presence(_: Path, folder: Path, times: int) -> Path:
    rows = ["file,label,start_s,end_s"]
    for number in range(times):
        write_room(folder / f"{number}.mp4", 20, [visit(8, 30, (-0.12, 0.3 + number / 30, -0.12))])
        rows += [f"{number}.mp4,{span}" for span in ("nobody,0,8", "one_active,8,11", "one_still,11,20")]
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def _topics(data: Path, folder: Path, times: int) -> Path:
    return topics.write(random.Random(1).sample(topics.read_posts(data), 200 * times), folder)


def _reactions(data: Path, folder: Path, times: int) -> Path:
    header, *lines = (data / "nuisi-two-person/tracks.csv").read_text().splitlines()
    twice = [f"{copy}{line}" for copy in "12" for line in lines]  # as other sequences
    (table := folder.with_suffix(".csv")).write_text("\n".join([header, *twice[: 400 * times]]))
    return table


TRAINING_DATA = {
    "sounds": ("5 clips", _sounds),
    "expressions": ("100 pictures", _expressions),
    "objects": ("54 pictures", _objects),
    "presence": ("20 s of drawn video", _presence),
    "topics": ("200 texts", _topics),
    "reactions": ("400 steps", _reactions),
    "faces": ("100 faces and 3 scenes", _faces),
}
"""By task: the small size in words, and what writes so many times that into a folder."""
