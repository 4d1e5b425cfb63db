"""The two extractors of features from sound, by the name that a fitted task records."""

from roomseer_edge.audio import descriptors, yamnet
from roomseer_edge.audio.descriptors import DescriptorStream
from roomseer_edge.bundle.networks import YAMNET
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.errors import InputError

NETWORKS_OF_FEATURES = {descriptors.FEATURES: (), yamnet.FEATURES: (YAMNET,)}


def best_features(bundle: Bundle) -> str:
    """For a new embedding."""
    return yamnet.FEATURES if bundle.has_graph(YAMNET) else descriptors.FEATURES


def fitted_features(bundle: Bundle) -> str:
    """Those that the bundle's `sounds` reads. Any that this roomseer cannot compute are refused."""
    features = bundle.task("sounds").features
    if features not in NETWORKS_OF_FEATURES:
        cause = f"`sounds` was fitted on features {features}, which this roomseer does not compute"
        raise InputError(bundle.origin, cause, "Use the same release to train and to run")
    return features


def open_stream(features: str, bundle: Bundle) -> DescriptorStream:
    return yamnet.YamnetStream(bundle.graph(YAMNET)) if features == yamnet.FEATURES else DescriptorStream()
