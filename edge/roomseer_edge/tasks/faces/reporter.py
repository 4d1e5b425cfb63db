"""`state.faces`"""

from roomseer_edge.core.messages import Payload
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.parts import Reporter


class FacesReporter(Reporter):
    """Counts the tracked faces."""

    def describe(self, moment: Moment) -> Payload:
        tracks = moment.seen.tracks if moment.seen else None
        return {} if tracks is None else {"faces": len(tracks)}
