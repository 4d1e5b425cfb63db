"""One step of fixed-lag Viterbi decoding for a duration-dependent input-output Markov model."""

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.builder import LOG_ZERO, ExportedGraph, GraphBuilder


def lattice(states: int, durations: int) -> tuple[Array, Array]:
    """Nodes are states with a duration. Returns each node's state, and which node can follow which."""
    node_states, node_durations = np.divmod(np.arange(states * durations, dtype=np.int64), durations)
    stays = node_states[:, None] == node_states
    longer = np.minimum(node_durations + 1, durations - 1)
    return node_states, node_durations == np.where(stays, longer[:, None], 0)


def ddiomm_graph(transitions: Array) -> ExportedGraph:
    """`transitions` is P(next | symbols, state, duration), shaped (audio, video, state, duration, next).

    The graph takes the two `symbols`, each node's best log-probability
    (`scores`) and the latest states of each node's best path (`paths`, whose width sets the lag). It returns
    the new scores and paths, and the best of those paths.
    """
    *_, states, durations, _ = transitions.shape
    node_states, reachable = lattice(states, durations)
    nodes = len(node_states)

    graph = GraphBuilder("ddiomm")
    symbols = graph.input("symbols", np.int64, [2])
    scores = graph.input("scores", np.float32, [nodes])
    paths = graph.input("paths", np.int64, [nodes, "lag"])
    table = graph.op("GatherND", np.log(transitions).reshape(*transitions.shape[:2], nodes, states), symbols)
    moves = graph.op("Add", graph.op("Gather", table, node_states, axis=1), np.where(reachable, 0, LOG_ZERO))
    candidates = graph.op("Add", graph.op("Unsqueeze", scores, [1]), moves)
    best = graph.op("ReduceMax", candidates, axes=[0], keepdims=0)
    inherited = graph.op("Gather", paths, graph.op("ArgMax", candidates, axis=0, keepdims=0))
    extended = graph.op("Concat", inherited, node_states[:, None], axis=1)
    next_paths = graph.op("Slice", extended, [1], [2**31], [1])
    # The best score is kept at zero, or a long stream would use up float32's precision.
    graph.output("next_scores", graph.op("Sub", best, graph.op("ReduceMax", best)), np.float32, [nodes])
    graph.output("next_paths", next_paths, np.int64, [nodes, "lag"])
    best_path = graph.op("Gather", next_paths, graph.op("ArgMax", best, axis=0, keepdims=0))
    graph.output("best_path", best_path, np.int64, ["lag"])
    return graph.finish(
        symbols=np.zeros(2, np.int64),
        scores=-np.arange(nodes, dtype=np.float32),
        paths=np.zeros((nodes, 2), np.int64),
    )
