"""Which known object a window shows, if any."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from roomseer_edge.bundle.graph import Graph
from roomseer_edge.core.arrays import Array, softmax
from roomseer_edge.tasks.objects.measurements import SALIENCE, SHAPE_BINS, histogram, measure, window
from roomseer_edge.tasks.objects.search import Search
from roomseer_edge.tasks.objects.views import TASK, Views

GRAPH = f"{TASK}/match"
MIN_MATCH = 0.29
"""Midway between what 2% of strangers and 95% of partly hidden objects reach in the benchmark's tuning."""
MIN_FIRST_MATCH = 0.33
"""A search tries many places in many frames, so it takes more to find an object than to keep it."""

_LOOKALIKE_SHARE = 0.15
"""Of their colours, what two objects must have in common to be taken for each other."""
_SAMPLED = np.s_[2::4, 2::4]
"""The pixels that Bayes' rule reads, far enough apart to pass for independent."""

Histograms = dict[str, Array]


@dataclass(frozen=True)
class Sighting:
    """A known object that a window shows."""

    name: str
    probability: float
    """Among the known objects that the window matches."""
    match: float


class Recogniser:
    """Tells known objects apart.

    Views that the window does not match are rejected, and Bayes' rule decides among the rest.
    """

    def __init__(self, graph: Graph, objects: Mapping[str, Views]) -> None:
        self.names = list(objects)
        self._graph = graph
        self._inputs = {name: views.graph_inputs() for name, views in objects.items()}
        self._colours = {name: views.colours() for name, views in objects.items()}
        self._lookalikes = {
            name: [each for each in objects if np.minimum(own, self._colours[each]).sum() >= _LOOKALIKE_SHARE]
            for name, own in self._colours.items()
        }

    def identify(self, close_up_bgr: Array) -> Sighting | None:
        """For a picture that the object fills."""
        seen = _whole(close_up_bgr)
        return _decide({name: self._compare(seen, name) for name in self.names})

    def matches(self, close_up_bgr: Array) -> Array:
        """(objects,) The match of each one's best view."""
        seen = _whole(close_up_bgr)
        return np.array([self._compare(seen, name)[0].max() for name in self.names])

    def look_for(self, name: str, image_bgr: Array, search: Search, min_match: float) -> Sighting | None:
        """Anywhere in a frame. Its lookalikes are only compared once this one matches."""
        for centre_xy, side_px in search.squares(self._colours[name]):
            seen = _histograms(window(image_bgr, centre_xy, side_px))
            # A wall goes on beyond the window, and an object does not.
            seen["window"] *= search.own_shares(centre_xy, side_px).repeat(SHAPE_BINS)
            own = self._compare(seen, name)
            if own[0].max() >= min_match:
                rivals = {each: self._compare(seen, each) for each in self._lookalikes[name] if each != name}
                sighting = _decide({name: own, **rivals})
                if sighting and sighting.name == name:
                    return sighting
        return None

    def _compare(self, seen: Histograms, name: str) -> list[Array]:
        """The match and the log-likelihood of each of an object's views."""
        return self._graph(**seen, **self._inputs[name])


def _decide(compared: Mapping[str, list[Array]]) -> Sighting | None:
    """p(object | m_1..m_k) is in proportion to the mean, over views, of the product of p(m_i | view)."""
    log_joints = {
        name: np.logaddexp.reduce(log_likelihoods[matches >= MIN_MATCH]) - np.log(len(matches))
        for name, (matches, log_likelihoods) in compared.items()
        if matches.max() >= MIN_MATCH
    }
    if not log_joints:
        return None
    name = max(log_joints, key=log_joints.__getitem__)
    probability = softmax(np.array(list(log_joints.values()))).max()
    return Sighting(name, float(probability), float(compared[name][0].max()))


def _histograms(window_bgr: Array) -> Histograms:
    bins = measure(window_bgr)
    return {"window": histogram(bins), "sample": histogram(bins[_SAMPLED]) * SALIENCE}


def _whole(picture_bgr: Array) -> Histograms:
    size_wh = np.array(picture_bgr.shape[1::-1])
    return _histograms(window(picture_bgr, size_wh / 2, float(size_wh.max())))
