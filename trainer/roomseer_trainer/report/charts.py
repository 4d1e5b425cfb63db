"""The report's drawings, as SVG elements."""

import graphlib
import io
import warnings
from functools import singledispatch
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.special import logsumexp
from sklearn.metrics import auc, roc_curve

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.findings import Chart
from roomseer_trainer.report import HeldOut, HeldOutNumbers, LearningCurve, NetworkDiagram

MAX_ROC_CURVES = 20
MAX_DOTS = 1000
MAX_NAMED_NODES = 60
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # the browser sets the text, so any script shows
    "svg.hashsalt": "roomseer",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def as_svg(subject: object) -> str:
    """The drawing that suits the subject's type."""
    text = io.StringIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(5.5, 3.8))
        _draw(subject, figure)
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", bbox_inches="tight", metadata=no_metadata)
    return "<svg" + text.getvalue().partition("<svg")[2]


@singledispatch
def _draw(subject: object, figure: Figure) -> None:
    raise TypeError(f"a {type(subject).__name__} has no drawing")


@_draw.register
def _draw_roc(held_out: HeldOut, figure: Figure) -> None:
    """Each class against the rest, by its log odds: probabilities would round to 1 and tie."""
    axes, truths = figure.subplots(), np.array(held_out.truths)
    present = [name for name in held_out.classes if 0 < np.sum(truths == name) < len(truths)]
    names = []
    for number, name in enumerate(present[:MAX_ROC_CURVES]):
        column = list(held_out.classes).index(name)
        log_odds = held_out.scores[:, column] - logsumexp(np.delete(held_out.scores, column, axis=1), axis=1)
        false_alarms, detections, _ = roc_curve(truths == name, np.nan_to_num(log_odds).clip(-1e30, 1e30))
        axes.plot(false_alarms, detections, linestyle="-" if number < 10 else "--")
        names.append(f"{_short(name)} (area {auc(false_alarms, detections):.3f})")
    axes.set(xlabel="False alarms", ylabel="Detections")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _finish(axes, names)


@_draw.register
def _draw_answers(held_out: HeldOutNumbers, figure: Figure) -> None:
    axes, shown = figure.subplots(), slice(None, None, len(held_out.truths) // MAX_DOTS + 1)
    axes.scatter(held_out.truths[shown], held_out.answers[shown], s=9, alpha=0.5)
    axes.axline((held_out.truths[0],) * 2, slope=1, color="grey", linewidth=1)
    axes.set(xlabel="Truth", ylabel="Answer")
    axes.grid(alpha=0.3)


@_draw.register
def _draw_chart(chart: Chart, figure: Figure) -> None:
    axes = figure.subplots()
    for x, y in chart.lines.values():
        axes.plot(x, y, "o-" if len(x) <= 12 else "-")
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label, xscale="log" if chart.log_x else "linear")
    if chart.log_x:  # its own labels would be in TeX
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(axes.lines, map(_short, chart.lines), loc="center left", bbox_to_anchor=(1, 0.5))


@_draw.register
def _draw_curve(curve: LearningCurve, figure: Figure) -> None:
    axes, names = figure.subplots(), []
    for number, (name, (alone, with_unlabelled)) in enumerate(curve.accuracies.items()):
        axes.plot(curve.labelled_counts, alone, f"C{number}o-")
        axes.plot(curve.labelled_counts, with_unlabelled, f"C{number}s--", markerfacecolor="white")
        names += [f"{name}, labelled only", f"{name}, with unlabelled"]
    axes.set(xlabel="Labelled samples", ylabel="Held-out accuracy", xscale="log")
    axes.set_xticks(curve.labelled_counts, [f"{count:,}" for count in curve.labelled_counts])
    axes.minorticks_off()
    _finish(axes, names)


@_draw.register
def _draw_network(network: NetworkDiagram, figure: Figure) -> None:
    """Parents stand above their children. In a large network, features are dots."""
    places = _layered(network)
    width, depth = np.ptp(places, axis=0) + 1
    axes, is_small = figure.add_axes((0, 0, 1, 1)), len(places) <= MAX_NAMED_NODES
    column_in = 0.6 + 0.07 * max(len(_short(name)) for name in network.names)
    figure.set_size_inches((column_in * width, 0.55 * depth) if is_small else (9, 7))
    colours = ["#cfe3f7" if node in network.class_children else "white" for node in range(len(places))]
    if is_small:
        _draw_named(axes, network, places, colours)
    else:
        for edge in network.edges:
            axes.plot(*places[list(edge)].T, color="grey", linewidth=0.5, zorder=0)
        axes.scatter(places[:, 0], places[:, 1], s=16, c=colours, edgecolors="C0")
    axes.set(xlim=(-width / 2, width / 2), ylim=(depth - 0.5, -0.5))
    axes.set_axis_off()


def _draw_named(axes: Axes, network: NetworkDiagram, places: Array, colours: list[str]) -> None:
    for name, (x, y), colour in zip(network.names, places, colours, strict=True):
        box = {"boxstyle": "round", "facecolor": colour, "edgecolor": "C0"}
        axes.text(x, y, _short(name), ha="center", va="center", size=9, bbox=box)
    to_rim = np.array([0, 0.17])
    for parent, child in network.edges:
        bend = 0.15 if places[child, 1] - places[parent, 1] > 1 else 0  # round the layers in between
        arrow = {"arrowstyle": "-|>", "color": "grey", "connectionstyle": f"arc3,rad={bend}"}
        tail, head = tuple(places[parent] + to_rim), tuple(places[child] - to_rim)
        axes.annotate("", head, tail, arrowprops=arrow, zorder=1)


def _layered(network: NetworkDiagram) -> Array:
    """(features, 2) x and depth. Each feature takes the first row below its parents that has room."""
    parents: dict[int, list[int]] = {node: [] for node in range(len(network.names))}
    for parent, child in network.edges:
        parents[child].append(parent)
    widest = max(8, int(1.5 * np.sqrt(len(parents))))
    places = np.zeros((len(parents), 2))
    rows: list[list[int]] = [[] for _ in parents]
    for node in graphlib.TopologicalSorter(parents).static_order():
        first = int(places[parents[node], 1].max(initial=-1)) + 1
        places[node, 1] = depth = next(
            depth for depth in range(first, len(rows)) if len(rows[depth]) < widest
        )
        rows[depth].append(node)
    for row in filter(None, rows):
        row.sort(key=lambda node: places[parents[node], 0].mean() if parents[node] else np.inf)
        places[row, 0] = np.arange(len(row)) - (len(row) - 1) / 2
    return places


def _finish(axes: Axes, names: list[str]) -> None:
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(axes.lines, names, loc="center left", bbox_to_anchor=(1, 0.5))


def _short(name: str) -> str:
    return name if len(name) <= 24 else f"{name[:23]}…"
