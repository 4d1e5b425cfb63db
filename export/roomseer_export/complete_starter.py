"""The starter together with borrowed networks.

As a program, it reads pickled originals from standard input, and writes the bundle to the path given.
"""

import pickle
import sys
from collections.abc import Mapping
from pathlib import Path

from roomseer_edge.bundle.networks import Network, version_suffix
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_export.bundle import build_bundle, write_bundle
from roomseer_export.fitted import FittedTask
from roomseer_export.networks.convert import converted_networks
from roomseer_export.networks.originals import require_originals


def completed_starter(originals: Mapping[Network, bytes] | None = None) -> Bundle:
    """By default with the whole table, or else an `InputError`."""
    originals = require_originals() if originals is None else originals
    starter = Bundle.read(STARTER_PATH)
    tasks = [FittedTask.from_bundle(starter, name) for name in starter.manifest.tasks]
    return build_bundle(starter.version + version_suffix(originals), tasks, converted_networks(originals))


if __name__ == "__main__":
    try:
        write_bundle(completed_starter(pickle.load(sys.stdin.buffer)), Path(sys.argv[1]))
    except Exception as error:  # the parent reads only standard output
        print(f"{type(error).__name__}: {error}")
        sys.exit(1)
