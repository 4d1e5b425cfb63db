"""Feature extraction that runs in parallel, and never does the same work twice."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from roomseer_edge.core.errors import InputError
from roomseer_trainer.extraction.cache import Cache
from roomseer_trainer.extraction.encoding import decode, encode
from roomseer_trainer.extraction.models import Models
from roomseer_trainer.parallel import Call, Result, as_finished
from roomseer_trainer.software import software_versions

_Identity = tuple[str, dict[Path, str]]
"""A value's hash, and the hash of each file that it names."""


def extract(
    function: Callable[..., Result],
    calls: Iterable[Call],
    description: str,
    kinds: Sequence[type] = (),
    each_s: float = 0.0,
) -> list[Result]:
    """`[function(*call) for call in calls]`, where the result depends on nothing but the call.

    A path in a call is absolute, and stands for the file's content. `kinds` are the dataclasses that a result
    may hold. `each_s` guesses at the length of a call.
    """
    calls, cache, known = list(calls), Cache(), dict[int, _Identity]()
    prefix = f"{software_versions()} {function.__module__}.{function.__qualname__}"
    keys, missing, entries = [], {}, {}
    for call in calls:
        digest, files = _identity(call, known)
        keys.append(key := _sha256(f"{prefix} {digest}".encode()))
        if (entry := cache.read(key)) is None:
            missing[key] = (function, call, files)
        else:
            entries[key] = entry
    missing_keys = list(missing)
    for index, entry in as_finished(_entry, list(missing.values()), description, each_s):
        entries[missing_keys[index]] = entry
        cache.write(missing_keys[index], entry)
    # Fresh results are decoded too, so that they cannot differ from cached ones.
    return [decode(entries[key], kinds) for key in keys]


def _entry(function: Callable[..., object], call: Call, files: Mapping[Path, str]) -> bytes:
    for path, digest in files.items():
        if not path.is_file() or _file_sha256(path) != digest:
            remedy = "Leave the data alone during a run, and let a cluster's workers see it at this path"
            raise InputError(path, "is missing or different where it is to be read", remedy)
    return encode(function(*call))


def _identity(value: Any, known: dict[int, _Identity]) -> _Identity:
    """`known` spares hashing again what many calls share. They keep it alive, so its ids stay its own."""
    if value is None or isinstance(value, str | int | float):
        return repr(value), {}
    if id(value) not in known:
        known[id(value)] = _new_identity(value, known)
    return known[id(value)]


def _new_identity(value: Any, known: dict[int, _Identity]) -> _Identity:
    if isinstance(value, Path):
        digest = _file_sha256(value)
        return f"{digest}{value.suffix}", {value: digest}  # FFmpeg may go by the suffix
    if isinstance(value, Models):
        return value.sha256, {}
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{_sha256(value.tobytes())}", {}
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    if not isinstance(value, list | tuple):
        raise TypeError(f"a {type(value).__name__} cannot be part of a cache key")
    parts = [_identity(part, known) for part in value]
    files = {path: digest for _, own in parts for path, digest in own.items()}
    return _sha256(repr([digest for digest, _ in parts]).encode()), files


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    try:
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    except OSError as error:
        raise InputError(path, f"cannot read the file ({error.strerror})", "Check the path") from error
    return digest.hexdigest()
