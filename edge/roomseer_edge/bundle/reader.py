"""Open a bundle, and refuse one that is damaged."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from roomseer_edge.bundle.external_data import names_external_data
from roomseer_edge.bundle.graph import Graph
from roomseer_edge.bundle.manifest import (
    FORMAT_VERSION,
    GRAPH_SUFFIX,
    MANIFEST,
    SELF_TEST_SUFFIX,
    Manifest,
    TaskEntry,
)
from roomseer_edge.bundle.networks import GPU_GRAPHS
from roomseer_edge.bundle.providers import load_graph
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError

STARTER_PATH = Path(__file__).parent / "starter.zip"
RELEASED_STARTER_PATHS = (STARTER_PATH.with_name("starter-0.1.0.zip"),)
"""Users' fitted tasks and samples that were made on an earlier starter are of use only with that one."""
MAX_UNPACKED_BYTES = 128 * 2**20
MAX_MANIFEST_BYTES = 4 * 2**20
SELF_TEST_TOLERANCE = 1e-2
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""With the others, `zipfile` unpacks all that there is, however little is asked for."""
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    LookupError,
    ValueError,
    TypeError,
    OverflowError,
)
_REMEDY = "Copy it again, or make a new one with `roomseer export`"


def yamnet_tasks_folder(starter: Path) -> Path:
    """Holds the fitted tasks that take the place of the starter's own wherever YAMNet is to be had."""
    return starter.with_name(f"{starter.stem}-yamnet")


class Bundle:
    """All the models that a device runs: a manifest, graphs and tables.

    Graphs are named by their path without a suffix, as in `sounds/bank`.
    """

    def __init__(self, manifest: Manifest, members: Mapping[str, bytes], origin: object = "bundle") -> None:
        self.manifest = manifest
        self.members = members
        self.origin = origin
        self._graphs: dict[str, Graph] = {}
        self._tables: dict[str, dict[str, Array]] = {}

    @classmethod
    def read(cls, path: Path) -> "Bundle":
        try:
            members = _PackedMembers(path)
            manifest = _parse_manifest(members.pop(MANIFEST), path)
            hashes, unsafe = {}, []
            for name, content in members.items():
                hashes[name] = hashlib.sha256(content).hexdigest()
                if name.endswith(GRAPH_SUFFIX) and names_external_data(content):
                    unsafe.append(name)
        except OSError as error:
            raise InputError(path, f"cannot read the bundle ({error.strerror})", "Check the path") from error
        except _DAMAGE:
            raise InputError(path, "not a roomseer bundle, or a damaged one", _REMEDY) from None
        if unsafe:
            raise InputError(path, f"{unsafe[0]} keeps its data in an external file", _REMEDY)
        for name in sorted(hashes.keys() | manifest.sha256.keys()):
            if hashes.get(name) != manifest.sha256.get(name):
                raise InputError(path, f"damaged bundle: {name} does not match the manifest", _REMEDY)
        return cls(manifest, members, path)

    @property
    def version(self) -> str:
        return self.manifest.version

    @property
    def provider(self) -> str:
        """`tensorrt`, `cuda` or `cpu`: what runs the networks loaded so far; the slower, if they differ."""
        in_use = {graph.provider for name, graph in self._graphs.items() if name in GPU_GRAPHS}
        return min(in_use, key=["cpu", "cuda", "tensorrt"].index, default="cpu")

    def task(self, name: str, features: str | None = None) -> TaskEntry:
        """A task's entry, checked against the feature extractor that the caller is about to use."""
        entry = self.manifest.tasks.get(name)
        if entry is None:
            raise InputError(self.origin, f"the bundle has no `{name}` task", "Export one that holds it")
        if features not in (None, entry.features):
            cause = f"`{name}` was fitted on features {entry.features}, and this roomseer computes {features}"
            raise InputError(self.origin, cause, "Use the same release to train and to run")
        settings = _Required(entry.settings, self.origin, f"`{name}` lacks the setting")
        return entry.model_copy(update={"settings": settings})

    def tables(self, task: str) -> dict[str, Array]:
        """Read once, as graphs are, so that overwriting the file does not disturb a running device."""
        if task not in self._tables:
            self._tables[task] = self._arrays(f"{task}/tables.npz")
        copies = {name: table.copy() for name, table in self._tables[task].items()}
        return _Required(copies, self.origin, f"`{task}` lacks the table")

    def has_graph(self, name: str) -> bool:
        return name + GRAPH_SUFFIX in self.members

    def graph(self, name: str) -> Graph:
        """Load a graph once, after checking that it answers here as it did where it was exported."""
        if name not in self._graphs:
            try:
                self_test = partial(_self_test, arrays=self._arrays(name + SELF_TEST_SUFFIX))
                graph = load_graph(name, self.members[name + GRAPH_SUFFIX], self_test)
            except Exception as error:  # ONNX Runtime's errors share no narrower base class
                raise InputError(self.origin, f"graph {name} fails its self-test", _REMEDY) from error
            self._graphs[name] = graph
        return self._graphs[name]

    def self_test(self) -> None:
        """Load every graph."""
        for member in self.members:
            if member.endswith(GRAPH_SUFFIX):
                self.graph(member.removesuffix(GRAPH_SUFFIX))

    def _arrays(self, member: str) -> dict[str, Array]:
        try:
            return dict(np.load(io.BytesIO(self.members[member]), allow_pickle=False))
        except Exception as error:  # NumPy passes on whatever its unpackers and its header's parser raise
            raise InputError(self.origin, f"{member} is missing or damaged", _REMEDY) from error


class _Required(dict[str, Any]):
    """A key that is asked for and missing is the bundle's fault, whoever asks."""

    def __init__(self, values: Mapping[str, Any], origin: object, lack: str) -> None:
        super().__init__(values)
        self._origin, self._lack = origin, lack

    def __missing__(self, key: str) -> NoReturn:
        raise InputError(self._origin, f"{self._lack} `{key}`", _REMEDY)


class _PackedMembers(Mapping[str, bytes]):
    """A zip's members, read only on demand. The file stays open, so it may be replaced or removed."""

    def __init__(self, path: Path) -> None:
        size_bytes = _checked_size(path.stat().st_size, path)
        if not size_bytes:  # as of a pipe or a device, which may never end
            raise zipfile.BadZipFile
        self._archive = zipfile.ZipFile(path)
        self._entries = {entry.filename: entry for entry in self._archive.infolist() if not entry.is_dir()}
        _checked_size(sum(entry.file_size for entry in self._entries.values()), path)
        for name, entry in self._entries.items():
            if entry.compress_type not in _METHODS or not 0 <= entry.header_offset < size_bytes:
                raise InputError(path, f"{name!r} is damaged, or not packed with deflate", _REMEDY)
            if name == MANIFEST and entry.file_size > MAX_MANIFEST_BYTES:
                raise InputError(path, f"its manifest is over {MAX_MANIFEST_BYTES >> 20} MB", _REMEDY)
            if {"", ".."} & set(name.replace("\\", "/").split("/")):
                raise InputError(path, f"the path {name!r} leads outside the bundle", _REMEDY)

    def pop(self, name: str) -> bytes:
        return self._unpacked(self._entries.pop(name))

    def __getitem__(self, name: str) -> bytes:
        return self._unpacked(self._entries[name])

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def _unpacked(self, entry: zipfile.ZipInfo) -> bytes:
        with self._archive.open(entry) as member:
            return member.read(entry.file_size)  # without a size, it unpacks up to 2 GB before it looks


def _checked_size(size_bytes: int, path: Path) -> int:
    if size_bytes > MAX_UNPACKED_BYTES:
        raise InputError(
            path, f"is, or unpacks to, over {MAX_UNPACKED_BYTES >> 20} MB", "Export smaller models"
        )
    return size_bytes


def _parse_manifest(content: bytes, path: Path) -> Manifest:
    fields = json.loads(content)
    if fields["format_version"] > FORMAT_VERSION:
        raise InputError(path, f"bundle format {fields['format_version']} is too new", "Upgrade roomseer")
    return Manifest.model_validate(fields)


def _self_test(graph: Graph, arrays: Mapping[str, Array]) -> None:
    inputs = {
        name.removeprefix("input."): array for name, array in arrays.items() if name.startswith("input.")
    }
    for index, output in enumerate(graph(**inputs)):
        expected = arrays[f"output.{index}"]
        if not np.allclose(output, expected, rtol=SELF_TEST_TOLERANCE, atol=SELF_TEST_TOLERANCE):
            raise ValueError(f"output {index} differs from the recorded one")
