"""Which person detector a bundle gets."""

from roomseer_edge.bundle.networks import YOLOX, YOLOX_SHA256, YUNET
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.vision.people.foreground import ForegroundDetector
from roomseer_edge.vision.people.network import NetworkDetector
from roomseer_edge.vision.people.tracker import PersonDetector

FITTED_ON_NETWORK = {"person_detector": f"yolox-{YOLOX_SHA256[:16]}"}
"""The settings of a `presence` that has seen the network's counts."""


def uses_network(bundle: Bundle) -> bool:
    """Not under a `presence` fitted on the foreground alone, whose `nobody` may be one moving screen."""
    presence = bundle.manifest.tasks.get("presence")
    return bundle.has_graph(YOLOX) and (presence is None or presence.settings == FITTED_ON_NETWORK)


def can_skip_frames(bundle: Bundle) -> bool:
    """Whether networks find people and faces again after a gap. Otherwise each frame is needed."""
    return uses_network(bundle) and bundle.has_graph(YUNET)


def person_detector(bundle: Bundle) -> PersonDetector:
    return NetworkDetector(bundle) if uses_network(bundle) else ForegroundDetector()
