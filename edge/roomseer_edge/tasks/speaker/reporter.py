"""`state.speaking` and `state.speakers_x`"""

from roomseer_edge.core.messages import Payload
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.parts import Context, Reporter
from roomseer_edge.tasks.speaker.detector import SpeakerDetector
from roomseer_edge.tasks.speaker.mouths import mouths_in


class SpeakerReporter(Reporter):
    """Says whether a face in view is speaking, and where it is across the picture, from 0 to 1."""

    def __init__(self, context: Context) -> None:
        self._detector = SpeakerDetector(context.bundle)

    def describe(self, moment: Moment) -> Payload:
        speaker, seen = self._detector.push(moment), moment.seen
        if not (moment.heard and seen and mouths_in(seen) is not None):
            return {}
        boxes = [track.box_xywh for track in seen.tracks or [] if track.id == speaker]
        # Coarse, so that a swaying head is no change of state.
        places_x = [round(float(x + width / 2) / seen.width_px, 1) for x, _, width, _ in boxes]
        return {"speaking": len(places_x), "speakers_x": [min(max(x, 0.0), 1.0) for x in places_x]}
