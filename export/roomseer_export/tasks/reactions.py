"""`reactions` has, for each output, a projection on principal components and a committee of gated experts."""

import numpy as np

from roomseer_edge.tasks.reactions.memory import histories_of, memories_of
from roomseer_edge.tasks.reactions.predictor import GRAPH, OUTPUTS
from roomseer_export.fitted import FittedTask, Tables, under
from roomseer_export.graphs.builder import ExportedGraph, GraphBuilder
from roomseer_export.graphs.mixtures import GatedExperts


def graphs(task: FittedTask) -> dict[str, ExportedGraph]:
    return {GRAPH: predictor_graph(task.tables)}


def merge(base: FittedTask, trained: FittedTask) -> FittedTask:
    """There are no classes to keep."""
    return trained


def predictor_graph(tables: Tables) -> ExportedGraph:
    """`memories` (samples, memory) -> each of `OUTPUTS` (samples, columns)."""
    graph = GraphBuilder("reactions")
    example = memories_of(histories_of(tables["rest"][None]), tables["scale"])
    memories = graph.input("memories", np.float32, ["samples", example.shape[1]])
    for output in OUTPUTS:
        own, committee = under(output, tables), under(f"{output}/members", tables)
        names = sorted({key.partition("/")[0] for key in committee})
        members = [GatedExperts(**under(name, committee)) for name in names]
        components = graph.op("MatMul", graph.op("Sub", memories, own["mean"]), own["axes"])
        mean = graph.op("Mean", *(member.add_to(graph, components) for member in members))
        graph.output(output, mean, np.float32, ["samples", members[0].weights.shape[2]])
    return graph.finish(memories=example)
