"""A fitted task: what `roomseer train` writes and `roomseer export` reads."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import write_atomically

FORMAT_VERSION = 1
SUFFIX = ".fitted.npz"
_HEADER = "header.json"

Tables = dict[str, Array]
"""Arrays by name. Names nest with slashes, as in `bank/speech/means`."""


@dataclass(frozen=True)
class FittedTask:
    """One trained task: its manifest entry, its parameters as named arrays, and its model card."""

    name: str
    entry: TaskEntry
    tables: Tables
    card: str
    """Markdown for the model card: what the task was trained on, and its limits."""

    @staticmethod
    def path_in(folder: Path, name: str) -> Path:
        """One file, named after the task, so that several tasks can share a folder."""
        return folder / f"{name}{SUFFIX}"

    def save(self, folder: Path) -> Path:
        header = {
            "format_version": FORMAT_VERSION,
            "task": self.name,
            "entry": self.entry.model_dump(),
            "card": self.card,
        }
        path = self.path_in(folder, self.name)
        write_atomically(path, pack_arrays({_HEADER: np.array(json.dumps(header)), **self.tables}))
        return path

    @classmethod
    def load(cls, path: Path) -> "FittedTask":
        try:
            tables = dict(np.load(path, allow_pickle=False))
            header = json.loads(str(tables.pop(_HEADER)))
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(path, f"format {header['format_version']} is too new", "Upgrade roomseer")
            return cls(header["task"], TaskEntry.model_validate(header["entry"]), tables, header["card"])
        except (OSError, EOFError, LookupError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(
                path, "not a fitted task, or a damaged one", "Delete it, and train again"
            ) from error

    @classmethod
    def load_all(cls, folder: Path) -> list["FittedTask"]:
        paths = sorted(folder.glob(f"[!.]*{SUFFIX}"))
        if not paths:
            raise InputError(folder, "holds no fitted task", "Give the --out folder of `roomseer train`")
        return [cls.load(path) for path in paths]

    @classmethod
    def from_bundle(cls, bundle: Bundle, name: str) -> "FittedTask":
        return cls(name, bundle.task(name), bundle.tables(name), bundle.members[f"{name}/card.md"].decode())

    @classmethod
    def all_of(cls, bundle: Bundle) -> dict[str, "FittedTask"]:
        return {name: cls.from_bundle(bundle, name) for name in bundle.manifest.tasks}

    @property
    def sound_embedding(self) -> str | None:
        """The fingerprint of the embedding of sound that it holds or reads, if any."""
        settings = self.entry.settings
        read: dict[str, str] = settings.get("reads_embeddings", {})
        return str(settings["embedding"]) if self.name == "sounds" else read.get("sounds")


def pack_arrays(arrays: Mapping[str, Array]) -> bytes:
    """The same numbers give the same bytes, however they lie in memory."""
    buffer, in_order = io.BytesIO(), {name: np.asarray(array, order="C") for name, array in arrays.items()}
    np.savez(buffer, **in_order)  # type: ignore[arg-type]
    return buffer.getvalue()


def nest(prefix: str, tables: Mapping[str, Array]) -> Tables:
    return {f"{prefix}/{name}": table for name, table in tables.items()}


def under(prefix: str, tables: Mapping[str, Array]) -> Tables:
    """The inverse of `nest`: the tables below a prefix, by their short names."""
    start = f"{prefix}/"
    return {name.removeprefix(start): table for name, table in tables.items() if name.startswith(start)}
