"""Which bundle a command uses: the one named, or the starter."""

import hashlib
import importlib.util
import logging
import subprocess
import sys
from pathlib import Path

from roomseer_edge.bundle.networks import NETWORKS_REVISION
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import cache_dir

logger = logging.getLogger(__name__)


def load_bundle(path: Path | None) -> Bundle:
    """On a workstation, the starter is completed with the face networks on first use."""
    if path is not None:
        return Bundle.read(path)
    if not (importlib.util.find_spec("onnx") and importlib.util.find_spec("tflite")):
        return _plain_starter(
            "Only a workstation install fetches them; a bundle from `roomseer export` has them."
        )
    fingerprint = hashlib.sha256(STARTER_PATH.read_bytes()).hexdigest()[:16]
    completed = cache_dir() / f"starter-{fingerprint}-{NETWORKS_REVISION}.zip"
    try:
        return Bundle.read(completed)
    except InputError:
        logger.info("Completing the starter with the two face networks. This happens once.")
    # In a process of its own, so that the conversion's memory is given back.
    command = [sys.executable, "-m", "roomseer_export.complete_starter", str(completed)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        return _plain_starter(result.stderr.strip().rpartition("\n")[2])
    return Bundle.read(completed)


def _plain_starter(reason: str) -> Bundle:
    logger.warning("The starter runs without its face networks: no turned heads, no expressions. %s", reason)
    return Bundle.read(STARTER_PATH)
