"""The fitted model decides."""

from roomseer_edge.tasks.lights.reader import FEATURES

from roomseer_edge.core.messages import Payload
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.parts import Context, Reporter


class LightsReporter(Reporter):
    """Names the likeliest class for the latest frame's brightness."""

    def __init__(self, context: Context) -> None:
        self._labels = context.bundle.task("lights", FEATURES).labels
        self._classifier = context.bundle.graph("lights/classifier")

    def describe(self, moment: Moment) -> Payload:
        if moment.seen is None or (features := moment.seen.readings.get("lights")) is None:
            return {}
        return {"lights": self._labels[self._classifier(features=features[None])[0].argmax()]}
