"""One device's objects: its bundle's, and what has been recorded, associated and discarded on it.

Each object has files of its own in the state folder, so a command and a running device need no lock.
"""

import io
import json
import logging
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic import field_validator

from roomseer_edge.config.strict import Table, suggestion
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text, sync_folder, write_atomically
from roomseer_edge.core.names import class_name
from roomseer_edge.core.stamps import Stamp, stamp_of
from roomseer_edge.tasks.objects.measurements import FEATURES
from roomseer_edge.tasks.objects.views import MAX_OBJECTS, Views

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
MAX_NOTE_CHARACTERS = 200
_VIEWS, _ASSOCIATION = ".object.npz", ".object.json"

Content = TypeVar("Content")


class Association(Table):
    """The note and the clip that go with an object."""

    version: Literal[1] = 1
    note: str | None = None
    clip: str | None = None
    is_discarded: bool = False
    """For an object of the bundle, which a device cannot change."""

    @field_validator("note")
    @classmethod
    def _is_a_line(cls, note: str | None) -> str | None:
        if note and len(note) > MAX_NOTE_CHARACTERS:
            raise ValueError(f"is over {MAX_NOTE_CHARACTERS} characters. Shorten it")
        if note and any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in note):
            raise ValueError("holds a line break or a control character. Write one line of text")
        return note or None

    @field_validator("clip")
    @classmethod
    def _is_a_file_name(cls, clip: str | None) -> str | None:
        """A player that joins it to its own folder is led nowhere else."""
        if clip and not re.fullmatch(r"\w[\w .-]{0,99}", clip):
            raise ValueError("is not a plain file name. Use up to 100 letters, digits, spaces and . - _")
        return clip or None


@dataclass(frozen=True)
class Catalogue:
    """The objects that a device looks for, with their notes and clips, as of one moment."""

    objects: Mapping[str, Views]
    associations: Mapping[str, Association]


def object_name(text: str) -> str:
    return class_name(text, "object")


class Library:
    """A device's objects: those of its bundle, and the files in its state folder."""

    def __init__(self, folder: Path, trained: Mapping[str, Views]) -> None:
        self._folder = folder
        self._trained = trained

    def objects(self) -> dict[str, Views]:
        """A recorded object takes the place of a trained one of its name."""
        kept = {
            name: views for name, views in self._trained.items() if not self.association(name).is_discarded
        }
        recorded = {
            name: _if_sound(_read_views, self._folder / (name + _VIEWS)) for name in self.recorded_names()
        }
        return dict(sorted((kept | {name: views for name, views in recorded.items() if views}).items()))

    def catalogue(self) -> Catalogue:
        objects = self.objects()
        return Catalogue(objects, {name: self.association(name) for name in objects})

    def recorded_names(self) -> list[str]:
        return [path.name.removesuffix(_VIEWS) for path in self._folder.glob(f"[!.]*{_VIEWS}")]

    def association(self, name: str) -> Association:
        return _if_sound(_read_association, self._folder / (name + _ASSOCIATION)) or Association()

    def stamps(self) -> dict[Path, Stamp]:
        """Those of its files, so they differ after any change."""
        with suppress(OSError):  # a folder that cannot be listed must not stop the sensing
            return {path: stamp_of(path) for path in self._folder.glob("[!.]*.object.*")}
        return {}

    def record(self, name: str, views: Views) -> Views:
        """They join any that were recorded under that name. Returns all of those."""
        if len({*self.objects(), name}) > MAX_OBJECTS:
            raise InputError(name, f"a device knows at most {MAX_OBJECTS} objects", "Discard one first")
        path, content = self._folder / (name + _VIEWS), io.BytesIO()
        views = Views.join([_read_views(path), views] if path.exists() else [views]).thinned()
        np.savez(content, version=FORMAT_VERSION, features=FEATURES, bins=views.bins, counts=views.counts)
        write_atomically(path, content.getvalue())
        return views

    def associate(self, name: str, changes: Mapping[str, Any]) -> None:
        """`changes` has a `note`, a `clip` or both. An empty one is removed."""
        self._check_known(name)
        path = self._folder / (name + _ASSOCIATION)
        before = _read_association(path) if path.exists() else Association()
        self._write(name, Association.checked({"note": before.note, "clip": before.clip, **changes}, name))

    def discard(self, name: str) -> None:
        self._check_known(name)
        try:
            for suffix in (_ASSOCIATION, _VIEWS):
                (self._folder / (name + suffix)).unlink(missing_ok=True)
            if name in self._trained:
                self._write(name, Association(is_discarded=True))
            sync_folder(self._folder)
        except OSError as error:
            raise InputError(
                self._folder, f"cannot write ({error.strerror})", "Run this with sudo"
            ) from error

    def _check_known(self, name: str) -> None:
        if name not in (known := sorted({*self._trained, *self.recorded_names()})):
            raise InputError(name, "there is no such object", suggestion(name, known))

    def _write(self, name: str, association: Association) -> None:
        write_atomically(self._folder / (name + _ASSOCIATION), association.model_dump_json().encode())


def _if_sound(read: Callable[[Path], Content], path: Path) -> Content | None:
    """One damaged file must not stop a room's sensing."""
    try:
        return read(path) if path.exists() else None
    except InputError as error:
        logger.warning("%s", error)
        return None


def _read_views(path: Path) -> Views:
    try:
        tables = dict(np.load(io.BytesIO(path.read_bytes()), allow_pickle=False))
        if tables["version"] != FORMAT_VERSION or str(tables["features"]) != FEATURES:
            raise InputError(path, "was recorded by another release", "Use that, or discard the object")
        return Views.from_tables(tables)
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(path, "is damaged", "Discard the object, and record it again") from error


def _read_association(path: Path) -> Association:
    try:
        return Association.checked(json.loads(read_text(path)), path)
    except ValueError as error:
        raise InputError(path, "is damaged", "Remove it, and associate again") from error
