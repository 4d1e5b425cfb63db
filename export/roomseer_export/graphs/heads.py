"""The tables of a learner with dense inputs: an `encoding`, and one head under the name of its kind."""

from roomseer_export.fitted import Tables, nest, under
from roomseer_export.graphs.builder import GraphBuilder
from roomseer_export.graphs.dense import Encoding, Head, Linear
from roomseer_export.graphs.kernels import BestOfLinear, Ellipsoids, KernelDensity, Products, Radial
from roomseer_export.graphs.mixtures import ClassMixtures, GatedExperts
from roomseer_export.graphs.warps import WarpedEllipsoids

ENCODING = "encoding"
HEADS: list[type[Head]] = [
    Linear,
    BestOfLinear,
    Ellipsoids,
    WarpedEllipsoids,
    KernelDensity,
    Products,
    Radial,
    ClassMixtures,
    GatedExperts,
]


def dense_tables(encoding: Encoding, head: Head) -> Tables:
    return nest(ENCODING, vars(encoding)) | nest(head.kind, vars(head))


def add_dense(graph: GraphBuilder, tables: Tables, features: str) -> str:
    (head,) = (kind(**own) for kind in HEADS if (own := under(kind.kind, tables)))
    return head.add_to(graph, Encoding(**under(ENCODING, tables)).add_to(graph, features))
