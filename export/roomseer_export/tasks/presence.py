"""`presence` is a plain bank of HMMs."""

from dataclasses import replace

from roomseer_export.fitted import FittedTask
from roomseer_export.tasks import banks
from roomseer_export.tasks.banks import graphs

__all__ = ["graphs", "merge"]


def merge(base: FittedTask, trained: FittedTask) -> FittedTask:
    """The whole keeps the network's counts only if all its classes have seen them."""
    if base.entry.settings != trained.entry.settings and not {*base.entry.labels} <= {*trained.entry.labels}:
        base, trained = (
            replace(each, entry=each.entry.model_copy(update={"settings": {}})) for each in (base, trained)
        )
    return banks.merge(base, trained)
