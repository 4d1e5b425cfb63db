"""The starter together with borrowed networks.

As a program, it reads pickled originals from standard input, and writes the bundle to the path given.
"""

import pickle
import sys
from collections.abc import Mapping
from pathlib import Path

from roomseer_edge.bundle.networks import NETWORKS, YAMNET, Network, version_suffix
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle, yamnet_tasks_folder
from roomseer_export.bundle import build_bundle, network_members, write_bundle
from roomseer_export.fitted import FittedTask
from roomseer_export.networks.convert import converted_networks
from roomseer_export.networks.originals import require_originals


def completed_starter(originals: Mapping[Network, bytes] | None = None) -> Bundle:
    """By default with the whole table, or else an `InputError`."""
    originals = require_originals() if originals is None else originals
    starter = Bundle.read(STARTER_PATH)
    tasks = FittedTask.all_of(starter)
    if any(network.graph_name == YAMNET for network in originals):
        tasks |= {task.name: task for task in FittedTask.load_all(yamnet_tasks_folder(STARTER_PATH))}
    version = starter.version + version_suffix(originals)
    return build_bundle(version, tasks.values(), converted_networks(originals))


def with_networks_of(bare: Bundle, donor: Bundle) -> Bundle:
    """A starter that holds no network, completed with those that `donor` holds."""
    held = [network for network in NETWORKS if donor.has_graph(network.graph_name)]
    tasks = FittedTask.all_of(bare).values()
    return build_bundle(bare.version + version_suffix(held), tasks, network_members(donor))


if __name__ == "__main__":
    try:
        write_bundle(completed_starter(pickle.load(sys.stdin.buffer)), Path(sys.argv[1]))
    except Exception as error:  # the parent reads only standard output
        print(f"{type(error).__name__}: {error}")
        sys.exit(1)
