"""A user's labelled pictures: checked, split by subject, and made ready to draw windows from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from sklearn.model_selection import GroupShuffleSplit

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.sources.pictures import read_picture
from roomseer_trainer.examples import Example, read_examples
from roomseer_trainer.extraction import extract
from roomseer_trainer.extraction.models import NETWORKS, Models
from roomseer_trainer.progress import with_progress
from roomseer_trainer.tasks.faces.bootstrap import Material
from roomseer_trainer.tasks.faces.patches import TIGHT_CROP_PX, Aligner, whole_patch
from roomseer_trainer.tasks.faces.scenes import Backdrop, Scenes, collages, shrink

FACE_CLASSES = ("face", "faces")
MIN_FACES, MIN_OTHERS = 20, 2
_HELD_OUT_SHARE = 0.2
_SPLIT_TRIES = 100
_LAYOUT = "Put faces in the class `face`, and face-free pictures in any other"


@dataclass(frozen=True)
class Album:
    """A user's pictures, sorted into faces, face-free ones and unlabelled ones."""

    faces: Sequence[Example]
    others: Sequence[Example]
    unlabelled: Sequence[Example] = ()

    @classmethod
    def read(cls, data: Path) -> "Album":
        examples = read_examples(data)
        if stray := next((example for example in examples if not example.is_picture), None):
            remedy = "`faces` takes still pictures, such as JPEG or PNG"
            raise InputError(stray.origin, "is not a picture", remedy)
        return cls(
            [example for example in examples if example.label in FACE_CLASSES],
            [example for example in examples if example.label not in (None, *FACE_CLASSES)],
            [example for example in examples if example.label is None],
        )

    def check_trainable(self, data: Path) -> None:
        _check_enough(data, self.faces, MIN_FACES, "faces")
        _check_enough(data, self.others, MIN_OTHERS, "face-free pictures")
        for example in with_progress([*self.faces, *self.others, *self.unlabelled], "Checking pictures"):
            read_picture(example.path)

    def split(self, data: Path, seed: int) -> tuple["Album", "Album"]:
        """What to train on, and what to hold out. Both have both classes, and no subject is in both."""
        groups = np.array([example.group for example in [*self.faces, *self.others]])
        splitter = GroupShuffleSplit(_SPLIT_TRIES, test_size=_HELD_OUT_SHARE, random_state=seed)
        for _, rows in splitter.split(groups, groups=groups):
            held = set(groups[rows].tolist())
            parts = self._part(held, inside=False), self._part(held, inside=True)
            if all(part.faces and part.others for part in parts):
                return parts
        raise InputError(data, "has too few subjects to hold out both classes", "Add pictures of others")

    def _part(self, groups: set[str], inside: bool) -> "Album":
        kinds = (self.faces, self.others, self.unlabelled)
        return Album(
            *([example for example in kind if (example.group in groups) == inside] for kind in kinds)
        )


@dataclass(frozen=True)
class Source:
    """Grey pixels to draw windows from."""

    grey: Array
    group: str


@dataclass(frozen=True)
class Sources:
    """An album's pictures, loaded in grey and with the faces aligned."""

    faces: list[Source]
    """Aligned patches."""
    small_others: list[Source]
    """Each is one window as it stands."""
    large_others: list[Source]

    @classmethod
    def of(cls, album: Album, base: Bundle) -> "Sources":
        others = [Source(_grey(other.path), other.group) for other in album.others]
        return cls(
            aligned(album.faces, base),
            [other for other in others if min(other.grey.shape) < TIGHT_CROP_PX],
            [other for other in others if min(other.grey.shape) >= TIGHT_CROP_PX],
        )

    def material(self) -> Material:
        small = [other.grey for other in self.small_others]
        scenes = Scenes([Backdrop(other.grey) for other in self.large_others] + collages(small))
        return Material(np.array([face.grey for face in self.faces]), scenes, list(map(whole_patch, small)))


def aligned(examples: Sequence[Example], base: Bundle) -> list[Source]:
    models = Models.of(base, ["faces", NETWORKS])
    patches = extract(_patch, [(example.path.absolute(), models) for example in examples], "Aligning faces")
    return [Source(patch, example.group) for patch, example in zip(patches, examples, strict=True)]


def _patch(path: Path, models: Models) -> Array:
    return models.shared(Aligner).patch(read_picture(path))


def _grey(path: Path) -> Array:
    return shrink(cv2.cvtColor(read_picture(path), cv2.COLOR_BGR2GRAY))


def _check_enough(data: Path, examples: Sequence[Example], minimum: int, kind: str) -> None:
    if not examples:
        raise InputError(data, f"holds no {kind}", _LAYOUT)
    if len(examples) < minimum:
        raise InputError(data, f"holds too few {kind} ({len(examples)})", f"Give at least {minimum}")
    if len({example.group for example in examples}) < 2:
        remedy = "Add another, so that one can be held out"
        raise InputError(data, f"all its {kind} are of one subject", remedy)
