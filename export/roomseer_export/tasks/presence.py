"""`presence` is a plain bank of HMMs."""

from roomseer_export.tasks.banks import graphs, merge

__all__ = ["graphs", "merge"]
