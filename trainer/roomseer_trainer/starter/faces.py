"""The starter's face cascade."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from roomseer_edge.bundle.networks import FACE_MESH
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.sources.pictures import read_picture
from roomseer_edge.sources.recordings import Recording
from roomseer_export.bundle import build_bundle, network_members
from roomseer_export.fitted import FittedTask
from roomseer_trainer.learn.boosting import Stage
from roomseer_trainer.progress import with_progress
from roomseer_trainer.starter import fairface
from roomseer_trainer.starter.backdrops import DEBIAN_PACKAGES, backdrop_paths
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.faces.bootstrap import FALSE_ALARMS_PER_MEGAPIXEL, Material, Plan, fit_cascade
from roomseer_trainer.tasks.faces.patches import Aligner
from roomseer_trainer.tasks.faces.scenes import Backdrop, Scenes, collages, shrink

PLAN = Plan(
    stages=[
        (Stage(5, candidates=2200, recall=0.99, learning_rate=1.0), 200),
        (Stage(10, candidates=2200, recall=0.99, learning_rate=1.0), 200),
        (Stage(25, candidates=800, recall=0.99, learning_rate=0.8), 300),
        (Stage(60, candidates=300, learning_rate=0.7), 600),
        (Stage(200, candidates=100), 1200),
        (Stage(600, learning_rate=0.3), 2200),
        (Stage(1200, candidates=12, recall=0.99, learning_rate=0.2), 4500),
    ],
    windows=100_000,
    calibration_scenes=800,
)
_HELD_OUT_EVERY = 6
_INVERTED_TILT_RAD = math.radians(40)
CARD = f"""\
A cascade of boosted tables over local patterns, for upright faces turned by up to about 40 degrees. Its
threshold allows {FALSE_ALARMS_PER_MEGAPIXEL} false alarms per megapixel on held-out face-free scenes. Where
the bundle holds BlazeFace (Google, Apache-2.0), that adds turned and tilted heads. It does not tell who a
face is.

Faces, whose positions and poses are model-labelled by MediaPipe's networks:

- FairFace (Karkkainen and Joo, WACV 2021; CC BY 4.0). Of 10,000 crops, the frontal ones among the first
  7,500 train it, 700 set its thresholds, and 1,800 are kept for measuring. The licence does not speak for
  the consent of the people pictured.
- Face Research Lab London Set (DeBruine and Jones 2017, doi:10.6084/m9.figshare.5047666; CC BY 4.0).
- GRID (Cooke, Barker, Cunningham and Shao 2006). Its licence, CC BY 4.0, is known only second-hand.

Face-free pictures, besides generated clutter and inverted or shuffled faces from the sets above:

- Debian's packages {", ".join(DEBIAN_PACKAGES)}. Their copyright files name the artists and the terms,
  among them CC BY, CC BY-SA and the GPL. The tables hold no part of any picture, but whether share-alike
  terms reach a trained model is not settled.
- Sample pictures of scikit-image.
- Intel's sample videos (CC BY 4.0) and GMDCSA24 (Alam, Sufian, Dutta, Leo and Hameed 2024; MIT): frames
  turned upside down, and one empty room.

Recall is lower for small, dark, blurred and covered faces. Photographs, drawings and screens count as
faces.

Recall by group, on FairFace's held-out crops: grey, 40x40 and in all poses. Groups are as FairFace's
annotators perceived them. Each crop is searched once, as a device sweeps a frame. In a
group of 50 faces, one face is 2 points.
"""


def fit(data: Path, options: TrainOptions) -> FittedTask:
    training, held_out = gather(data, options.base)
    task = fit_cascade(training, held_out, PLAN, options.seed, CARD)
    table = fairface.recall_table(data, both_detectors(task, network_members(options.base)))
    return replace(task, card=f"{CARD}\n{table}\n")


def both_detectors(task: FittedTask, networks: dict[str, bytes]) -> dict[str, Bundle]:
    """By the heading of its column in a table."""
    return {
        "With BlazeFace": build_bundle("", [task], networks),
        "Cascade alone": build_bundle("", [task], {}),
    }


def gather(data: Path, networks: Bundle) -> tuple[Material, Material]:
    """What to train on, and what to set thresholds on. Neither holds FairFace's test part."""
    if not networks.has_graph(FACE_MESH):
        raise InputError("faces", "the starter's faces are aligned by the face networks", "Fetch them first")
    aligner, crops = Aligner(networks), fairface.read_crops(data)
    pictures = [Backdrop(shrink(_grey(read_picture(path)))) for path in backdrop_paths()]
    rooms = [_inverted_frames(path) for path in _room_clips(data)]
    groups = [[picture] for picture in pictures] + rooms
    kept = [backdrop for index, group in enumerate(groups) if index % _HELD_OUT_EVERY for backdrop in group]
    held_out = [backdrop for group in groups[::_HELD_OUT_EVERY] for backdrop in group]
    faces = _align(aligner, [*crops[fairface.TRAINING], *_portraits(data)])
    kept += [*_empty_room(data), *_inverted_crowd(crops[fairface.TRAINING]), *_face_parts(data)]
    return Material(faces, Scenes(kept)), Material(
        _align(aligner, crops[fairface.VALIDATION]), Scenes(held_out)
    )


def _align(aligner: Aligner, pictures: Iterable[Array]) -> Array:
    patches = (aligner.frontal_patch(picture) for picture in with_progress(pictures, "Aligning faces"))
    return np.array([patch for patch in patches if patch is not None])


def _portraits(data: Path) -> Iterator[Array]:
    yield from map(read_picture, sorted(data.glob("london-neutral-smiling/images/*.jpg")))
    for path in sorted(data.glob("grid-talking/other/*.mp4")):
        yield from (frame.image for frame in Recording(path, fps=1).frames())


def _room_clips(data: Path) -> list[Path]:
    clips = sorted(data.glob("intel-sample-videos/*-preview.mp4")) + sorted(
        data.glob("gmdcsa24-falls/*_adl_*.mp4")
    )
    return [*clips, data / "intel-sample-videos" / "asl-book.mp4"]


def _inverted_frames(path: Path) -> list[Backdrop]:
    """Upside down, people offer clothes, hands and hair, and no upright face."""
    frames = islice(Recording(path, fps=0.7).frames(), 2)
    return [Backdrop(cv2.flip(_grey(frame.image), 0), _INVERTED_TILT_RAD) for frame in frames]


def _inverted_crowd(crops: Array) -> list[Backdrop]:
    return collages(list(crops[:400, ::-1, :, 0]), _INVERTED_TILT_RAD)


def _face_parts(data: Path) -> list[Backdrop]:
    """Portraits cut into tiles and shuffled: an eye or a mouth alone is not a face."""
    paths = sorted(data.glob("london-neutral-smiling/images/*.jpg"))
    middles = np.array([cv2.pyrDown(_grey(read_picture(path)))[85:277, 73:265] for path in paths])
    tiles = middles.reshape(-1, 3, 64, 3, 64).swapaxes(2, 3).reshape(-1, 64, 64)
    return collages(list(np.random.default_rng(0).permutation(tiles)[:400]), _INVERTED_TILT_RAD)


def _empty_room(data: Path) -> list[Backdrop]:
    """The first frame, before anyone enters."""
    return [Backdrop(_grey(next(Recording(data / "intel-indoor" / "one-by-one.mp4").frames()).image))]


def _grey(image_bgr: Array) -> Array:
    return cv2.cvtColor(image_bgr, cv2.COLOR_BGR2GRAY)
