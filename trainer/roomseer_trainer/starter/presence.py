"""The starter's `presence`."""

from pathlib import Path

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.presence.occupancy import FEATURES, LABELS
from roomseer_export.fitted import FittedTask
from roomseer_trainer.tasks import TrainOptions

CARD = "Nothing is trained: the device learns each room's background as it runs. It needs a fixed camera."


def fit(data: Path, options: TrainOptions) -> FittedTask:
    return FittedTask("presence", TaskEntry(labels=list(LABELS), features=FEATURES), {}, CARD)
