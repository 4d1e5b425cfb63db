"""Borrowed networks as members of a bundle."""

from collections.abc import Mapping

from roomseer_edge.bundle.networks import Network, Onnx, TfliteFeatures, TflitePicture
from roomseer_export.bundle import graph_members
from roomseer_export.graphs.builder import ExportedGraph
from roomseer_export.networks.from_onnx import onnx_graph
from roomseer_export.networks.from_tflite import features_graph, picture_graph
from roomseer_export.networks.originals import require_originals


def converted_networks(originals: Mapping[Network, bytes] | None = None) -> dict[str, bytes]:
    """Each network's graph and self-test. By default the whole table's, or else an `InputError`."""
    members: dict[str, bytes] = {}
    for network, content in (require_originals() if originals is None else originals).items():
        members |= graph_members(network.graph_name, _convert(network, content))
    return members


def _convert(network: Network, content: bytes) -> ExportedGraph:
    match network.conversion:
        case TflitePicture() as conversion:
            return picture_graph(content, conversion)
        case TfliteFeatures() as conversion:
            return features_graph(content, conversion)
        case Onnx() as conversion:
            return onnx_graph(content, conversion)
