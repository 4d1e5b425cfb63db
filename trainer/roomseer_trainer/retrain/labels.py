"""`labels.csv`, beside the samples: labels for those that no alert's buttons can reach."""

import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from roomseer_edge.config.strict import suggestion
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.spreadsheet import folded, rows_from_header
from roomseer_edge.samples.sample import Sample

logger = logging.getLogger(__name__)

FILE_NAME = "labels.csv"
HEADER = ["device", "id", "label"]


def with_labels(
    samples: Sequence[Sample], path: Path, classes: Mapping[str, Collection[str]]
) -> list[Sample]:
    """A row overrides a verdict or a taught label. It names one of `classes`, by task, or a taught one."""
    if not path.exists():
        return list(samples)
    rows = rows_from_header(path, lambda cells: {*HEADER} <= {cell.lower() for cell in cells})
    if not rows:
        raise InputError(
            path, "has no header that names all three columns", f"Begin it with {','.join(HEADER)}"
        )
    columns = [[cell.lower() for cell in rows[0].cells].index(name) for name in HEADER]
    labelled = {(folded(sample.device), sample.id.lower()): sample for sample in samples}
    strays = []
    for row in rows[1:]:
        device, sample_id, label = (row.cells[at] if at < len(row.cells) else "" for at in columns)
        if (sample := labelled.get(key := (folded(device), sample_id.lower()))) is None:
            strays.append(str(row.number))
        elif label:
            taught = {each.label for each in samples if each.task == sample.task and each.label}
            known = sorted({*classes.get(sample.task, ()), *taught})
            if label not in known:
                label = {_spelling(name): name for name in known}.get(_spelling(label), _spelling(label))
            if label not in known:
                raise InputError(
                    f"{path}, row {row.number}", f"there is no class {label!r}", suggestion(label, known)
                )
            labelled[key] = sample.model_copy(update={"label": label, "verdict": None})
    if strays:
        logger.warning("%s: no sample, or only an expired one, fits row %s.", path, ", ".join(strays[:10]))
    return list(labelled.values())


def _spelling(label: str) -> str:
    return folded(label).replace(" ", "_").replace("-", "_")
