"""A retraining's report, as one HTML file that needs nothing beside it. All text is escaped."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path

from roomseer_trainer.retrain import Retraining, summary

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Retraining report</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d5dbe1 }
p { overflow-wrap: anywhere }
code { background: #0000000d; padding: 0 .2em; border-radius: 3px }
.better, .refused { padding: .1rem 1rem; border-left: 4px solid #1a7f64; background: #e9f6f1 }
.refused { border-color: #b3362b; background: #fbeeec }
table { display: block; overflow-x: auto; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .7rem; border-bottom: 1px solid #e6eaee; text-align: left; vertical-align: bottom }
</style>
<h1>Retraining report</h1>"""


def report_page(retraining: Retraining, conclusion: str, labels_path: Path) -> str:
    parts = [
        _HEAD,
        f'<div class="{"refused" if retraining.refusal else "better"}">{_tag("p", conclusion)}</div>',
        *(_tag("p", line) for line in summary.inputs(retraining)),
        *_comparison(retraining),
        *_verdicts(retraining),
        *_losses(retraining),
        *_questions(retraining, labels_path),
    ]
    return "\n".join([*parts, "</html>\n"])


def _comparison(retraining: Retraining) -> Iterator[str]:
    rows = [
        [trial.task, each.topic, each.samples, before, f"{held_out} ({each.held_out})", written]
        for trial in retraining.trials
        for each in trial.findings
        for before, held_out, written in [summary.scores(retraining, trial, each)]
    ]
    if rows:
        header = ["Task", "Labelled", "Samples", "Deployed", "Retrained, held out", "New bundle"]
        note = "The samples that each model gets right. The held-out figure tells what to expect of new ones."
        yield from _section("Before and after", note, header[: 5 if retraining.refusal else 6], rows)
    yield from (_tag("p", line) for line in summary.cautions(retraining))


def _verdicts(retraining: Retraining) -> Iterator[str]:
    if rows := [[each.time, each.device, each.id, each.thought] for each in summary.to_check(retraining)]:
        yield from _section(
            "Verdicts to check", f"{summary.TO_CHECK}.", ["Time", "Device", "Id", "Alert"], rows
        )


def _losses(retraining: Retraining) -> Iterator[str]:
    rows = [
        [trial.task, label, f"{loss:.1%}"]
        for trial in retraining.trials
        for label, loss in summary.losses_of(retraining, trial).items()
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
    lines = [
        "".join(_tag("th", name) for name in header),
        *("".join(_tag("td", str(cell)) for cell in row[: len(header)]) for row in rows),
    ]
    return [
        _tag("h2", title),
        _tag("p", note),
        "<table>",
        *(f"<tr>{line}</tr>" for line in lines),
        "</table>",
    ]


def _tag(name: str, text: str) -> str:
    """What stands in backticks is set as code."""
    content = re.sub("`([^`]+)`", r"<code>\1</code>", escape(text))
    return f"<{name}>{content}</{name}>"
