"""`objects` is the views of each object, under `<object>/`, and one graph that compares a window with views.

The views are inputs of the graph, so that it also serves those that are recorded on a device.
"""

from collections.abc import Mapping

import numpy as np

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.objects.measurements import BINS, FEATURES
from roomseer_edge.tasks.objects.views import KEPT_BINS, MAX_OBJECTS, TASK, Views
from roomseer_export.fitted import FittedTask
from roomseer_export.graphs.builder import ExportedGraph, GraphBuilder
from roomseer_export.tasks import banks

STRAY_SHARE = 0.5
"""Of a window's measurements, those that come from the backdrop or from something in the way."""
EXCESS_COST = 1.0
"""Without it, a large white thing would hold every small white one."""


def assemble(objects: Mapping[str, Views], card: str) -> FittedTask:
    tables = {name: views.tables() for name, views in objects.items()}
    return banks.assemble(TASK, TaskEntry(labels=[], features=FEATURES), tables, card)


def graphs(task: FittedTask) -> dict[str, ExportedGraph]:
    check_count(len(task.entry.labels), TASK)
    return {"match": match_graph(Views.from_tables(task.tables, f"{task.entry.labels[0]}/"))}


def merge(base: FittedTask, trained: FittedTask) -> FittedTask:
    return banks.merge(base, trained)


def check_count(count: int, origin: object) -> None:
    if count > MAX_OBJECTS:
        raise InputError(origin, f"{count} objects are more than the limit of {MAX_OBJECTS}", "Keep fewer")


def match_graph(example: Views) -> ExportedGraph:
    """For each view: its match with `window`, and the log-likelihood of `sample`.

    The match is the weighted share of the view's histogram that the window holds, lessened by whatever the
    window has too much of. Bins that the view lacks, such as those of a hand before it, cost nothing.

    p(m | view) is the view's histogram, mixed with a uniform one for strays. The likelihood is relative to
    strays alone, so a bin that the view lacks adds nothing.
    """
    graph = GraphBuilder("match")
    window, sample = (graph.input(name, np.float32, [BINS]) for name in ("window", "sample"))
    bins = graph.input("bins", np.int32, ["views", KEPT_BINS])
    counts, weights = (graph.input(name, np.float32, ["views", KEPT_BINS]) for name in ("counts", "weights"))

    def by_view(values: str) -> str:
        return graph.op("ReduceSum", values, [1], keepdims=0)

    def in_bins(histogram: str) -> str:
        # Gather would copy the elements one call at a time.
        flat = graph.op("GatherElements", histogram, graph.op("Reshape", bins, [-1]))
        return graph.op("Reshape", flat, [-1, KEPT_BINS])

    found = in_bins(window)
    shared = by_view(graph.op("Mul", graph.op("Min", found, counts), weights))
    excess = graph.op("Sub", by_view(graph.op("Mul", found, weights)), shared)
    penalty = graph.op("Add", graph.op("Mul", excess, EXCESS_COST), 1.0)
    graph.output("matches", graph.op("Div", shared, penalty), np.float32, ["views"])

    totals = by_view(counts)
    scales = graph.op("Unsqueeze", graph.op("Div", BINS * (1 - STRAY_SHARE) / STRAY_SHARE, totals), [1])
    log_ratios = graph.op("Log", graph.op("Add", graph.op("Mul", counts, scales), 1.0))
    terms = graph.op("Mul", in_bins(sample), log_ratios)
    graph.output("log_likelihoods", by_view(terms), np.float32, ["views"])

    seen = np.bincount(example.bins[0, 0], example.counts[0, 0], BINS).astype(np.float32)
    return graph.finish(window=seen, sample=seen / 16, **example.graph_inputs())
