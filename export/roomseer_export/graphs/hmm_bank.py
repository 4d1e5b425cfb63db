"""One graph for every bank of HMMs: sequences in, each model's log-likelihood out."""

from collections.abc import Mapping, Sequence

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.builder import LOG_ZERO, ExportedGraph, GraphBuilder


def hmm_bank_graph(models: Sequence[Mapping[str, Array]]) -> ExportedGraph:
    """`sequences` (batch, time, D), or (batch, time) symbols -> `log_likelihoods` (batch, models).

    The second output, `last_states` (batch, models, states), splits each likelihood by the final state.

    Each model holds `start` and `transitions`, and either `probabilities` (discrete) or `counts`, `means`
    and `variances` (Gaussian mixtures). Models may differ in their numbers of states and Gaussians.
    """
    graph = GraphBuilder("bank")
    log_start = _stacked([_log(model["start"]) for model in models], LOG_ZERO)
    log_transitions = _stacked([_log(model["transitions"]) for model in models], LOG_ZERO)
    emit = _symbol_evidence if "probabilities" in models[0] else _gaussian_evidence
    evidence, example = emit(graph, models)  # (batch, time, models, states)

    step = GraphBuilder("forward")
    shape: list[int | str] = ["batch", *log_start.shape]
    forward = step.op(
        "Add", step.input("predicted", np.float32, shape), step.input("evidence", np.float32, shape)
    )
    terms = step.op("Add", step.op("Unsqueeze", forward, [3]), log_transitions)
    step.output("next", step.op("ReduceLogSumExp", terms, axes=[2], keepdims=0), np.float32, shape)
    step.output("forward", forward, np.float32, shape)

    start = graph.op("Expand", log_start, graph.op("Shape", graph.op("Gather", evidence, 0, axis=1)))
    _, forwards = graph.op_with_outputs(
        2, "Scan", start, evidence, body=step.graph(), num_scan_inputs=1, scan_input_axes=[1]
    )
    last = graph.op("Gather", forwards, -1, axis=0)
    total = graph.op("ReduceLogSumExp", last, axes=[2], keepdims=0)
    graph.output("log_likelihoods", total, np.float32, ["batch", len(models)])
    graph.output("last_states", last, np.float32, shape)
    return graph.finish(sequences=example)


def _symbol_evidence(graph: GraphBuilder, models: Sequence[Mapping[str, Array]]) -> tuple[str, Array]:
    table = _stacked([_log(model["probabilities"]) for model in models], LOG_ZERO).transpose(2, 0, 1)
    evidence = graph.op("Gather", table, graph.input("sequences", np.int64, ["batch", "time"]))
    return evidence, np.arange(len(table), dtype=np.int64)[None]


def _gaussian_evidence(graph: GraphBuilder, models: Sequence[Mapping[str, Array]]) -> tuple[str, Array]:
    """A Gaussian's log-density is linear in (x, x squared), so one matrix product scores them all."""
    slopes, offsets = [], []
    for model in models:
        counts, means, variances = (model[name].astype(float) for name in ("counts", "means", "variances"))
        slopes.append(np.concatenate([means / variances, -0.5 / variances], axis=2))
        constants = (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=2)
        offsets.append(_log(counts / counts.sum(axis=1, keepdims=True)) - constants / 2)
    slope, offset = _stacked(slopes, 0.0), _stacked(offsets, LOG_ZERO)
    vectors = graph.input("sequences", np.float32, ["batch", "time", slope.shape[-1] // 2])
    powers = graph.op("Concat", vectors, graph.op("Mul", vectors, vectors), axis=2)
    linear = graph.op("MatMul", powers, slope.reshape(offset.size, -1).T)
    log_joint = graph.op("Add", graph.op("Reshape", linear, [0, 0, *offset.shape]), offset)
    example = models[0]["means"][None, :, 0].astype(np.float32)
    return graph.op("ReduceLogSumExp", log_joint, axes=[4], keepdims=0), example


def _stacked(tables: Sequence[Array], filler: float) -> Array:
    shape = np.max([table.shape for table in tables], axis=0)
    paddings = [[(0, gap) for gap in shape - table.shape] for table in tables]
    padded = [
        np.pad(table, padding, constant_values=filler)
        for table, padding in zip(tables, paddings, strict=True)
    ]
    return np.stack(padded).astype(np.float32)


def _log(probabilities: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(np.maximum(np.log(probabilities.astype(float)), LOG_ZERO))
