"""A retraining's report, as one HTML file."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from roomseer_trainer.report.markup import cells, html_page, paragraph, table, tag
from roomseer_trainer.retrain import Retraining, summary

_CSS = """\
.better, .refused { padding: .1rem 1rem; border-left: 4px solid #1a7f64; background: #e9f6f1 }
.refused { border-color: #b3362b; background: #fbeeec }
th, td { text-align: left; vertical-align: bottom }
"""


def report_page(retraining: Retraining, conclusion: str, labels_path: Path) -> str:
    parts = [
        f'<div class="{"refused" if retraining.refusal else "better"}">{paragraph(conclusion)}</div>',
        *(paragraph(line) for line in summary.inputs(retraining)),
        *_comparison(retraining),
        *_verdicts(retraining),
        *_losses(retraining),
        *_questions(retraining, labels_path),
    ]
    return html_page("Retraining report", parts, _CSS)


def _comparison(retraining: Retraining) -> Iterator[str]:
    rows = [
        [adaptation.task, each.topic, each.samples, before, f"{held_out} ({each.held_out})", written]
        for adaptation in retraining.adaptations
        for each in adaptation.findings
        for before, held_out, written in [summary.scores(retraining, adaptation, each)]
    ]
    if rows:
        header = ["Task", "Labelled", "Samples", "Deployed", "Retrained, held out", "New bundle"]
        note = "The samples that each model gets right. The held-out figure tells what to expect of new ones."
        yield from _section("Before and after", note, header[: 5 if retraining.refusal else 6], rows)
    yield from (paragraph(line) for line in summary.cautions(retraining))


def _verdicts(retraining: Retraining) -> Iterator[str]:
    if rows := [[each.time, each.device, each.id, each.thought] for each in summary.to_check(retraining)]:
        yield from _section(
            "Verdicts to check", f"{summary.TO_CHECK}.", ["Time", "Device", "Id", "Alert"], rows
        )


def _losses(retraining: Retraining) -> Iterator[str]:
    rows = [
        [adaptation.task, label, f"{loss:.1%}"]
        for adaptation in retraining.adaptations
        for label, loss in summary.losses_of(retraining, adaptation).items()
    ]
    if rows:
        note = "Estimated, on draws from the first-trained classes. Real events can lose more."
        yield from _section("What it costs", note, ["Task", "Class", "Now missed"], rows)


def _questions(retraining: Retraining, labels_path: Path) -> Iterator[str]:
    rows = [
        [sample.time, sample.device, sample.id, f"{each.likeliest} ({each.probability:.0%})", each.runner_up]
        for each in retraining.questions
        for sample in [each.sample]
    ]
    if rows:
        header = ["Time", "Device", "Id", "Likeliest", "Runner-up"]
        yield from _section("Most worth labelling", summary.how_to_label(labels_path), header, rows)


def _section(title: str, note: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    lines = (cells(*map(str, row[: len(header)])) for row in rows)
    return [tag("h2", title), paragraph(note), table(header, lines)]
