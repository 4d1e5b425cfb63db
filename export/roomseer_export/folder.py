"""The folder that `roomseer train` writes into. Training more classes adds to what it holds."""

import logging
from pathlib import Path

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.names import quoted
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks import exporter_for

logger = logging.getLogger(__name__)


def add_to_folder(trained: FittedTask, folder: Path) -> Path:
    """Its classes replace or join those that the folder has of its task, as they would a bundle's."""
    path = FittedTask.path_in(folder, trained.name)
    if not path.exists():
        return trained.save(folder)
    earlier = FittedTask.load(path)
    kept = quoted({*earlier.entry.labels} - {*trained.entry.labels})
    try:
        merged = exporter_for(trained.name).merge(earlier, trained)
    except InputError as error:
        if not kept:
            return trained.save(folder)
        cause = f"holds {kept}, which the new classes cannot join ({error.args[0]}: {error.args[1]})"
        raise InputError(path, cause, "Choose another --out, or delete that file to start afresh") from None
    if kept:
        logger.info("%s keeps %s from earlier training.", path, kept)
    return merged.save(folder)
