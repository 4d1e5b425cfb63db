"""The tracker and the predictor in a loop: each feeds the other."""

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.reactions.pair import PairWatcher
from roomseer_edge.tasks.reactions.predictor import Exchange, Predictor


class Follower:
    """Tracks two people's poses, with the predictor's help where one is hidden or absent."""

    def __init__(self, predictor: Predictor, imagines_partner: bool = False) -> None:
        """A partner who is not in view is imagined in any case."""
        self._predictor = predictor
        self._ignored = predictor.is_partner & imagines_partner
        self.watcher = PairWatcher()
        self.exchange: Exchange | None = None
        """A new one begins whenever somebody comes or goes."""

    def advance(self, moment: Moment) -> Array | None:
        """Both people's pose, or None if nobody is in view."""
        before = list(self.watcher.trackers)
        measured = self.watcher.measure(moment, self.exchange.expected if self.exchange else None)
        if list(self.watcher.trackers) != before:
            self.exchange = Exchange(self._predictor) if self.watcher.trackers else None
        return self.exchange.advance(np.where(self._ignored, np.nan, measured)) if self.exchange else None
