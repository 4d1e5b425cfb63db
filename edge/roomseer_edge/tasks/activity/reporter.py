"""`state.activity`"""

from roomseer_edge.core.messages import Payload
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.activity.recogniser import ActivityRecogniser
from roomseer_edge.tasks.parts import Context, Reporter


class ActivityReporter(Reporter):
    """Says what is going on in the room."""

    def __init__(self, context: Context) -> None:
        self._recogniser = ActivityRecogniser(context.bundle)

    def describe(self, moment: Moment) -> Payload:
        return {"activity": self._recogniser.push(moment)}
