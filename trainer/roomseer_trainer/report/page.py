"""A training report as one HTML file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from roomseer_edge.core.files import write_atomically
from roomseer_trainer.learn.findings import Findings
from roomseer_trainer.report import (
    Doubt,
    HeldOut,
    HeldOutNumbers,
    LearningCurve,
    ModelChoice,
    NetworkDiagram,
    Report,
)
from roomseer_trainer.report.markup import cells, html_page, paragraph, table, tag


def write_report(path: Path, title: str, report: Report) -> Path:
    parts = []
    if failure := report.failure:
        parts += [tag("h2", "No better than chance"), paragraph(failure)]
    parts += [paragraph(note) for note in report.notes]
    if report.held_out:
        parts += _held_out(report.held_out)
    if report.held_out_numbers:
        parts += _held_out_numbers(report.held_out_numbers)
    if report.findings:
        parts += _findings(report.findings)
    if report.choice:
        parts += _choice(report.choice)
    if report.network:
        parts += _network(report.network)
    if report.curve:
        parts += _curve(report.curve)
    if report.worth_labelling:
        parts += _worth_labelling(report.worth_labelling)
    write_atomically(path, html_page(title, parts).encode(errors="replace"))
    return path


def _held_out(held_out: HeldOut) -> Iterator[str]:
    yield tag("h2", f"Accuracy: {held_out.accuracy:.1%} of {len(held_out.truths):,} held-out samples")
    yield tag("p", held_out.method)
    yield tag("h2", "Confusion matrix")
    yield tag("p", "Each row is a true class, and each column an answer.")
    yield table(["", *held_out.classes, "Recall"], _confusion_rows(held_out))
    if len(set(held_out.truths)) > 1 and len(held_out.classes) > 1:
        yield tag("h2", "ROC")
        yield tag("p", "Each class against the rest, as its threshold falls.")
        yield _drawing(held_out)


def _confusion_rows(held_out: HeldOut) -> Iterator[str]:
    truths, answers = np.array(held_out.truths), held_out.answers
    for truth in dict.fromkeys([*held_out.classes, *sorted(set(held_out.truths))]):
        if len(given := answers[truths == truth]):
            counts = {name: int(np.sum(given == name)) for name in held_out.classes}
            cells = [_shaded(count, count / len(given), name == truth) for name, count in counts.items()]
            yield tag("th", truth) + "".join(cells) + tag("td", f"{np.mean(given == truth):.1%}")


def _shaded(count: int, share: float, is_right: bool) -> str:
    colour = f"hsl({210 if is_right else 10} 75% 60% / {0.7 * share**0.5:.2f})"
    return f'<td style="background: {colour}">{count:,}</td>'


def _held_out_numbers(held_out: HeldOutNumbers) -> Iterator[str]:
    yield tag("h2", f"Error on {len(held_out.truths):,} held-out samples")
    yield tag("p", held_out.method)
    measures = {"Root mean square": held_out.rmse, "Mean absolute": held_out.mae, "R²": held_out.r2}
    rows = (cells(name, f"{value:.4g}") for name, value in measures.items() if value is not None)
    yield table(["Measure", "Value"], rows)
    yield _drawing(held_out)


def _findings(findings: Findings) -> Iterator[str]:
    if findings.notes or findings.figures:
        yield tag("h2", "The fit")
    yield from (tag("p", note) for note in findings.notes)
    if figures := findings.figures.items():
        rows = (cells(name.replace("_", " ").capitalize(), f"{value:,.6g}") for name, value in figures)
        yield table(["Figure", "Value"], rows)
    for chart in findings.charts:
        yield from (tag("h2", chart.title), tag("p", chart.caption), _drawing(chart))


def _choice(choice: ModelChoice) -> Iterator[str]:
    yield tag("h2", "What auto chose, and why")
    yield tag("p", choice.reason)
    if choice.accuracies:
        rows = (cells(name, f"{accuracy:.1%}") for name, accuracy in choice.accuracies.items())
        yield table(["Candidate", "Accuracy in validation"], rows)


def _network(network: NetworkDiagram) -> Iterator[str]:
    yield tag("h2", "The learned graph")
    yield tag(
        "p", "Edges run down from a feature to those that depend on it. Shaded ones depend on the class."
    )
    yield _drawing(network)


def _curve(curve: LearningCurve) -> Iterator[str]:
    yield tag("h2", "Labelled and unlabelled samples")
    yield tag(
        "p",
        "Each model learned from a part of the labels, alone and with the other samples as unlabelled. "
        "Where a solid line still climbs, more labels will help. Where its dashed line lies below it, "
        "unlabelled samples do harm: a sign that the model's structure is wrong for these data.",
    )
    yield _drawing(curve)


def _worth_labelling(doubts: Sequence[Doubt]) -> Iterator[str]:
    yield tag("h2", "Samples most worth labelling")
    yield tag("p", "The unlabelled samples that the model is most torn about, the hardest first.")
    rows = (cells(each.origin, each.likeliest, f"{each.probability:.0%}", each.runner_up) for each in doubts)
    yield table(["Sample", "Likeliest", "Probability", "Runner-up"], rows)


def _drawing(subject: object) -> str:
    from roomseer_trainer.report.charts import as_svg  # slow to import, and some reports have no chart

    return as_svg(subject)
