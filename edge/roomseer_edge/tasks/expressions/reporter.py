"""`state.expressions`"""

from collections import Counter

from roomseer_edge.core.messages import Payload
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.expressions.reader import TASK, expressions_in
from roomseer_edge.tasks.parts import Context, Reporter


class ExpressionsReporter(Reporter):
    """Counts the faces that show each expression."""

    def __init__(self, context: Context) -> None:
        self._labels = context.bundle.task(TASK).labels

    def describe(self, moment: Moment) -> Payload:
        if (expressions := expressions_in(moment.seen)) is None:
            return {}
        counts = Counter(expressions.values())
        return {"expressions": {label: counts[label] for label in self._labels}}
