"""`state.occupied` and `state.people`"""

from roomseer_edge.core.messages import Payload
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.parts import Reporter
from roomseer_edge.tasks.presence.classifier import NOBODY


class PresenceReporter(Reporter):
    """Says whether the room is occupied, and how sure that is."""

    def describe(self, moment: Moment) -> Payload:
        if (presence := moment.presence) is None:
            self.confidences = {}
            return {}
        fields = {"occupied": presence.people > 0, "people": presence.people}
        nobody = presence.scores.get(NOBODY, 0.0)
        self.confidences = dict.fromkeys(fields, 1 - nobody if presence.people else nobody)
        return fields
