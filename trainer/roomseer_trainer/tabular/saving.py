"""What `roomseer fit --out` writes."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from onnx import helper

from roomseer_edge.core.files import write_atomically
from roomseer_edge.core.spreadsheet import as_text
from roomseer_export.fitted import pack_arrays
from roomseer_export.graphs.classifier import classifier_graph
from roomseer_export.graphs.regressor import regressor_graph
from roomseer_trainer.learn.base import Classifier
from roomseer_trainer.report import Doubt
from roomseer_trainer.report.page import write_report
from roomseer_trainer.tabular.fitting import TableFit

FORMAT_VERSION = 1
HEADER = "header.json"


def save_fit(fit: TableFit, folder: Path) -> list[Path]:
    """The header, which names the inputs and classes, goes into both the graph and the tables."""
    features, tables = fit.table.schema.features, fit.model.to_tables()
    header: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "model": fit.model.name,
        "features": [asdict(feature) for feature in features],
    }
    report, extras = fit.report(), {}
    if isinstance(fit.model, Classifier):
        graph = classifier_graph(tables, len(features)).model
        header["classes"] = fit.model.classes_.tolist()
        extras[folder / "worth_labelling.csv"] = _doubts_csv(report.worth_labelling)
    else:
        graph = regressor_graph(tables, len(features)).model
        header["answer"] = fit.table.schema.answer
    helper.set_model_props(graph, {HEADER: json.dumps(header)})
    files = {
        folder / "model.onnx": graph.SerializeToString(),
        folder / "tables.npz": pack_arrays({HEADER: np.array(json.dumps(header)), **tables}),
        **extras,
    }
    for path, content in files.items():
        write_atomically(path, content)
    return [
        *files,
        write_report(folder / "report.html", f"Training report: {fit.table.schema.answer}", report),
    ]


def _doubts_csv(doubts: Sequence[Doubt]) -> bytes:
    text = io.StringIO()
    rows = [(d.origin, as_text(d.likeliest), f"{d.probability:.3f}", as_text(d.runner_up)) for d in doubts]
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
        [("sample", "likeliest", "probability", "runner_up"), *rows]
    )
    return text.getvalue().encode("utf-8-sig")
