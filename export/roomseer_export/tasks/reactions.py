"""`reactions` is a projection on principal components, and for each horizon a committee of gated experts."""

import numpy as np

from roomseer_edge.reactions.memory import histories_of, memories_of
from roomseer_edge.reactions.predictor import GRAPH, HORIZONS
from roomseer_export.fitted import FittedTask, Tables, under
from roomseer_export.graphs.builder import ExportedGraph, GraphBuilder
from roomseer_export.graphs.mixtures import GatedExperts


def graphs(task: FittedTask) -> dict[str, ExportedGraph]:
    return {GRAPH: predictor_graph(task.tables)}


def merge(base: FittedTask, trained: FittedTask) -> FittedTask:
    """There are no classes to keep."""
    return trained


def predictor_graph(tables: Tables) -> ExportedGraph:
    """`memories` (samples, memory) -> for each horizon, the change of pose (samples, columns)."""
    graph = GraphBuilder("reactions")
    memories = graph.input("memories", np.float32, ["samples", len(tables["mean"])])
    components = graph.op("MatMul", graph.op("Sub", memories, tables["mean"]), tables["axes"])
    for horizon in HORIZONS:
        committee = under(f"ahead_{horizon}", tables)
        members = [
            GatedExperts(**under(name, committee))
            for name in sorted({key.split("/")[0] for key in committee})
        ]
        leading = graph.op("Slice", components, [0], [len(members[0].centre)], [1])
        change = graph.op("Mean", *(member.add_to(graph, leading) for member in members))
        graph.output(f"change_{horizon}", change, np.float32, ["samples", len(tables["columns"])])
    return graph.finish(memories=memories_of(histories_of(tables["rest"][None]), tables["scale"]))
