"""Google's BlazeFace and face mesh (Apache-2.0): fetched from MediaPipe's wheel, converted and cached."""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from roomseer_edge.bundle.networks import BLAZEFACE, FACE_MESH, NETWORKS_REVISION
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import cache_dir
from roomseer_export.bundle import build_bundle, graph_members, network_members, write_bundle
from roomseer_export.networks.convert import convert
from roomseer_export.wheels import download_wheel

REQUIREMENT = "mediapipe==0.10.21"
FOLDER_VARIABLE = "ROOMSEER_NETWORKS"
CACHE_NAME = f"face-networks-{NETWORKS_REVISION}.zip"
_REMEDY = f"Set {FOLDER_VARIABLE} to a folder that holds the wheel of {REQUIREMENT}, packed or unpacked"


@dataclass(frozen=True)
class Network:
    graph_name: str
    file_name: str
    sha256: str
    pixel_range: tuple[float, float]
    any_size: bool


NETWORKS = (
    Network(
        BLAZEFACE,
        "face_detection_full_range_sparse.tflite",
        "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
        pixel_range=(-1.0, 1.0),
        any_size=True,
    ),
    Network(
        FACE_MESH,
        "face_landmark.tflite",
        "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
        pixel_range=(0.0, 1.0),
        any_size=False,
    ),
)


def face_networks() -> dict[str, bytes]:
    """Both networks as bundle members: from the cache, else from the folder named, else by download."""
    cached = cache_dir() / CACHE_NAME
    with suppress(InputError):  # absent or damaged: convert again
        return network_members(Bundle.read(cached))
    if folder := os.environ.get(FOLDER_VARIABLE):
        members = _convert_from(Path(folder))
    else:
        with tempfile.TemporaryDirectory() as folder:
            members = _convert_from(download_wheel(REQUIREMENT, Path(folder)))
    with suppress(InputError):  # a read-only home costs only time
        write_bundle(build_bundle(REQUIREMENT, [], members), cached)
    return members


def _convert_from(source: Path) -> dict[str, bytes]:
    members: dict[str, bytes] = {}
    for network in NETWORKS:
        graph = convert(_read_verified(source, network), network.pixel_range, network.any_size)
        members |= graph_members(network.graph_name, graph)
    return members


def _read_verified(source: Path, network: Network) -> bytes:
    cause = f"holds no {network.file_name}"
    try:
        for content in _copies(source, network.file_name):
            if hashlib.sha256(content).hexdigest() == network.sha256:
                return content
            cause = f"its {network.file_name} has the wrong hash"
    except (OSError, zipfile.BadZipFile) as error:
        cause = f"cannot be read ({error})"
    raise InputError(source, cause, _REMEDY)


def _copies(source: Path, file_name: str) -> Iterator[bytes]:
    """Every file of that name in a wheel, or below a folder and in the MediaPipe wheels there."""
    if source.is_file():
        with zipfile.ZipFile(source) as wheel:
            yield from (wheel.read(name) for name in wheel.namelist() if name.endswith(f"/{file_name}"))
        return
    yield from (path.read_bytes() for path in source.rglob(file_name))
    for path in source.rglob("mediapipe-*.whl"):
        yield from _copies(path, file_name)
