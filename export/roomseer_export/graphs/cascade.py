"""A cascade of lookup tables over planes of codes, with early rejection inside the graph."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.builder import FLOAT, INT32, ExportedGraph, GraphBuilder


def cascade_graph(tables: Mapping[str, Array], sites_pyx: Array, example_planes: Array) -> ExportedGraph:
    """Inputs: `planes` (planes, height, width) uint8, and windows' `corners` as flat indices into one.

    Outputs: the corners of the windows that pass every stage, and their margins over the last threshold.
    `tables` holds a `TableCascade`'s parameters, whose features index `sites_pyx`.
    """
    builder = GraphBuilder("cascade")
    planes = builder.input("planes", np.uint8, ["planes", "height", "width"])
    corners = builder.input("corners", np.int32, ["windows"])
    codes = builder.op("Reshape", planes, [-1])
    strides = _strides(builder, planes)
    scores = builder.op("ConstantOfShape", builder.op("Shape", corners))
    stages = pairwise([0, *tables["stage_ends"]])
    threshold = np.float32(0)
    for (start, end), threshold in zip(stages, tables["thresholds"].astype(np.float32), strict=True):
        offsets = builder.op("MatMul", sites_pyx[tables["features"][start:end]].astype(np.int32), strides)
        places = builder.op("Add", offsets, corners)
        scores = builder.op("Add", scores, _votes(builder, codes, places, tables["votes"][start:end]))
        passed = builder.op("Reshape", builder.op("NonZero", builder.op("Greater", scores, threshold)), [-1])
        corners, scores = (builder.op("GatherElements", value, passed) for value in (corners, scores))
    margins = builder.op("Mul", builder.op("Sub", scores, threshold), tables["nats_per_vote"])
    builder.output("survivors", corners, np.int32, ["survivors"])
    builder.output("margins", margins, np.float32, ["survivors"])
    return builder.finish(planes=example_planes, corners=_all_corners(example_planes, sites_pyx))


def _strides(builder: GraphBuilder, planes: str) -> str:
    """(3, 1): how far the flat index moves for one plane, one row and one column."""
    area = builder.op("ReduceProd", builder.op("Shape", planes, start=1))
    strides = builder.op("Concat", area, builder.op("Shape", planes, start=2), [1], axis=0)
    return builder.op("Cast", builder.op("Reshape", strides, [3, 1]), to=INT32)


def _votes(builder: GraphBuilder, codes: str, places: str, votes: Array) -> str:
    """Each window's sum over a stage's tables, which stay 8-bit so that they fit the cache.

    GatherElements is several times faster than Gather, and MatMul than ReduceSum.
    """
    found = builder.op("GatherElements", codes, builder.op("Reshape", places, [-1]))
    rows = builder.op("Reshape", builder.op("Cast", found, to=INT32), [len(votes), -1])
    looked_up = builder.op("GatherElements", votes, rows, axis=1)
    return builder.op("MatMul", np.ones(len(votes)), builder.op("Cast", looked_up, to=FLOAT))


def _all_corners(planes: Array, sites_pyx: Array) -> Array:
    flat_indices = np.arange(planes[0].size, dtype=np.int32).reshape(planes.shape[1:])
    rows, columns = planes.shape[1:] - sites_pyx[:, 1:].max(axis=0)
    return flat_indices[:rows, :columns].ravel()
