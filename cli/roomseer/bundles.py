"""Which bundle a command uses: the one named, or the starter."""

import atexit
import hashlib
import importlib.util
import logging
import pickle
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from pathlib import Path

from roomseer_edge.bundle.networks import CONVERSION_REVISION, NETWORKS, YAMNET, YOLOX, YUNET, Network
from roomseer_edge.bundle.reader import RELEASED_STARTER_PATHS, STARTER_PATH, Bundle, yamnet_tasks_folder
from roomseer_edge.core.children import start_child
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import cache_dir, check_writable

logger = logging.getLogger(__name__)


def load_bundle(path: Path | None) -> Bundle:
    """On a workstation, the starter is completed on first use, with the networks that can be had."""
    if path is not None:
        return Bundle.read(path)
    try:
        return _completed_starter()
    except InputError as error:
        logger.warning("The starter runs without %s", error)
        return Bundle.read(STARTER_PATH)


def starter_under(sound_embeddings: Set[str]) -> Bundle:
    """The starter that tasks were trained on, by the embeddings of sound that they read; or else today's."""
    latest = load_bundle(None)
    for starter in every_starter(latest):
        if hears_with(starter, sound_embeddings):
            if starter is not latest:
                logger.warning(
                    "This was trained on %s, so the bundle is built on that. Train it again for the better "
                    "alerts of %s.",
                    starter.version,
                    latest.version,
                )
            return starter
    return latest


def hears_with(bundle: Bundle, sound_embeddings: Set[str]) -> bool:
    """Whether tasks that were trained on these embeddings can join it."""
    sounds = bundle.manifest.tasks.get("sounds")
    return sounds is None or sound_embeddings <= {sounds.settings["embedding"]}


def every_starter(latest: Bundle) -> Iterator[Bundle]:
    """`latest`, and then those that hear without YAMNet: with ever fewer of its other networks."""
    yield latest

    from roomseer_export.bundle import without_networks
    from roomseer_export.complete_starter import with_networks_of

    yield with_networks_of(Bundle.read(STARTER_PATH), without_networks(latest, {YAMNET}))
    for bare in map(Bundle.read, (STARTER_PATH, *RELEASED_STARTER_PATHS)):
        yield with_networks_of(bare, without_networks(latest, {YAMNET, YOLOX, YUNET}))
        yield bare


def _completed_starter() -> Bundle:
    if not (importlib.util.find_spec("onnx") and importlib.util.find_spec("tflite")):
        cause = "only a workstation install fetches networks"
        raise InputError(_names(NETWORKS), cause, "A bundle from `roomseer export` has them")
    with suppress(InputError):  # absent or damaged
        return Bundle.read(_cached_starter(NETWORKS))

    from roomseer_export.networks.originals import find_originals

    originals, lack = find_originals(NETWORKS)
    if lack:
        logger.warning("The starter runs without %s", lack)
    if not originals:
        return Bundle.read(STARTER_PATH)
    with suppress(InputError):
        return Bundle.read(_cached_starter(originals))
    return Bundle.read(_write_starter(originals))


def _cached_starter(networks: Iterable[Network]) -> Path:
    """Named after all that goes into it, so that one with fewer networks never passes for the whole."""
    files = [STARTER_PATH, *sorted(yamnet_tasks_folder(STARTER_PATH).iterdir())]
    recipe = b"".join(map(Path.read_bytes, files)) + repr((CONVERSION_REVISION, *networks)).encode()
    return cache_dir() / f"starter-{hashlib.sha256(recipe).hexdigest()[:16]}.zip"


def _write_starter(originals: Mapping[Network, bytes]) -> Path:
    """In a process of its own, so that the conversion's memory is given back."""
    path = _cached_starter(originals)
    try:
        check_writable(path.parent)
        logger.info("Completing the starter with its networks. This happens once.")
    except (InputError, OSError):
        logger.warning("%s cannot be written, so commands start slowly. Set ROOMSEER_CACHE.", path.parent)
        path = _scratch_folder() / path.name
    pipe = subprocess.PIPE
    with start_child("roomseer_export.complete_starter", path, stdin=pipe, stdout=pipe) as child:
        complaint = child.communicate(pickle.dumps(originals))[0].decode(errors="replace").strip()
    if child.returncode:
        cause = f"completing it failed ({complaint or f'status {child.returncode}'})"
        raise InputError(_names(originals), cause, "Check that the disk and the memory have room")
    return path


def _scratch_folder() -> Path:
    """Lasts as long as this process."""
    try:
        folder = tempfile.mkdtemp()
    except OSError as error:
        raise InputError("its networks", "no folder can be written", "Set ROOMSEER_CACHE") from error
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _names(networks: Iterable[Network]) -> str:
    return ", ".join(map(str, networks))
