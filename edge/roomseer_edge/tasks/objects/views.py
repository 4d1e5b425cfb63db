"""All that is kept of an object: histograms of each view, which say nothing of where any pixel was."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.objects.measurements import BINS, COLOUR_BINS, FEATURES, SALIENCE, SHAPE_BINS

TASK = "objects"
MAX_OBJECTS = 32
MAX_VIEWS = 36
KEPT_BINS = 512
EXPOSURES = (0.78, 1.0, 1.28)
"""Each has a histogram of its own. Pooled, they would spread a plain colour over bins never seen together."""


@dataclass(frozen=True)
class Views:
    """An object as it looks from several sides: a sparse histogram for each."""

    bins: Array
    """(views, exposures, KEPT_BINS) int32. The fullest bins of each histogram."""
    counts: Array
    """(views, exposures, KEPT_BINS) float32. How many of a window's pixels the object puts in each."""

    @classmethod
    def of_histograms(cls, histograms: Array) -> "Views":
        """One view, from (exposures, BINS)."""
        fullest = np.sort(np.argsort(-histograms, kind="stable")[:, :KEPT_BINS])
        counts = np.take_along_axis(histograms, fullest, axis=1)
        return cls(fullest[None].astype(np.int32), counts[None].astype(np.float32))

    @classmethod
    def from_tables(cls, tables: Mapping[str, Array], prefix: str = "") -> "Views":
        """Raises KeyError or ValueError if they are not views."""
        bins, counts = tables[f"{prefix}bins"].astype(np.int32), tables[f"{prefix}counts"].astype(np.float32)
        is_shaped = bins.shape == counts.shape and bins.shape[1:] == (len(EXPOSURES), KEPT_BINS)
        if not (is_shaped and bins.min() >= 0 and bins.max() < BINS and counts.sum(axis=2).min() > 0):
            raise ValueError("not histograms")
        return cls(bins, counts)

    @classmethod
    def join(cls, parts: Iterable["Views"]) -> "Views":
        return cls(*map(np.concatenate, zip(*((part.bins, part.counts) for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.bins)

    def tables(self) -> dict[str, Array]:
        return {"bins": self.bins, "counts": self.counts}

    def graph_inputs(self) -> dict[str, Array]:
        """A row for each histogram. Weights favour small bins, so no one surface stands for the whole."""
        bins, counts = self.bins.reshape(-1, KEPT_BINS), self.counts.reshape(-1, KEPT_BINS)
        weights = SALIENCE[bins] * (counts > 0) / np.sqrt(counts + 1)
        return {"bins": bins, "counts": counts, "weights": weights / (weights * counts).sum(1, keepdims=True)}

    def thinned(self) -> "Views":
        kept = np.linspace(0, len(self) - 1, min(len(self), MAX_VIEWS)).round().astype(int)
        return Views(self.bins[kept], self.counts[kept])

    def colours(self) -> Array:
        """(COLOUR_BINS,) The probability of each colour, over all views."""
        counts = np.bincount(self.bins.ravel() // SHAPE_BINS, self.counts.ravel(), COLOUR_BINS)
        return np.asarray(counts / counts.sum())


def trained_objects(bundle: Bundle) -> dict[str, Views]:
    names, tables = bundle.task(TASK, FEATURES).labels, bundle.tables(TASK)
    return {name: Views.from_tables(tables, f"{name}/") for name in names}
