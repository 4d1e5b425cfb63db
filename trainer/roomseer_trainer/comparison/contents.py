"""The tasks, classes and networks that one bundle has and the other lacks."""

from collections.abc import Iterator

from roomseer_edge.audio.extractors import NETWORKS_OF_FEATURES
from roomseer_edge.bundle.networks import NETWORKS, YAMNET, YOLOX, YUNET
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.names import quoted
from roomseer_edge.vision.people.detectors import uses_network
from roomseer_trainer.comparison.change import Change


def content_changes(old: Bundle, new: Bundle) -> Iterator[Change]:
    for verb, having, lacking in (("gains", new, old), ("loses", old, new)):
        is_loss = having is old
        for task, entry in having.manifest.tasks.items():
            if task not in lacking.manifest.tasks:
                yield Change(f"it {verb} the task `{task}`", is_loss)
            elif classes := {*entry.labels} - {*lacking.task(task).labels}:
                yield Change(f"`{task}` {verb} {quoted(classes)}", is_loss)
        for network in sorted(_networks_in_use(having) - _networks_in_use(lacking)):
            yield Change(f"it {verb} the network {network}", is_loss)


def _networks_in_use(bundle: Bundle) -> set[str]:
    """A network that the tasks above it were not trained on lies idle."""
    tasks = bundle.manifest.tasks
    is_read = {
        YAMNET: any(YAMNET in NETWORKS_OF_FEATURES.get(entry.features, ()) for entry in tasks.values()),
        YOLOX: uses_network(bundle),
        YUNET: uses_network(bundle),
    }
    return {
        str(network)
        for network in NETWORKS
        if bundle.has_graph(network.graph_name) and is_read.get(network.graph_name, True)
    }
