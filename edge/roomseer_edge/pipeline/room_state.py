"""Moments -> what is known of the room."""

from collections import Counter, deque
from collections.abc import Collection

from roomseer_edge.audio.classes import AMBIENT, SILENCE
from roomseer_edge.audio.direction import azimuth_deg
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.config.regions import Polygon, contains
from roomseer_edge.core.messages import Payload
from roomseer_edge.core.readings import Moment, Presence, Seen
from roomseer_edge.tasks.activity.recogniser import ActivityRecogniser
from roomseer_edge.tasks.presence.classifier import NOBODY
from roomseer_edge.tasks.speaker.detector import SpeakerDetector

SOUND_TICKS = 4
"""The class of sound is the best over this many ticks, so that it does not flicker between words."""


class RoomState:
    def __init__(self, bundle: Bundle, tasks: Collection[str], config: Config) -> None:
        self._config = config
        self._expression_labels = bundle.task("expressions").labels if "expressions" in tasks else []
        self._activity = ActivityRecogniser(bundle) if "activity" in tasks else None
        self._speaker = SpeakerDetector(bundle) if "speaker" in tasks else None
        self._sound_scores: deque[dict[str, float]] = deque(maxlen=SOUND_TICKS)
        self.confidences: dict[str, float] = {}
        """Of the latest state's fields, where they have one."""

    def describe(self, moment: Moment) -> Payload:
        seen, presence = moment.seen or Seen(moment.time_s), moment.presence
        self.confidences = _presence_confidences(presence) if presence else {}
        sound, speakers_x = self._sound(moment), self._speakers_x(moment)
        return {
            "occupied": presence.people > 0 if presence else None,
            "people": presence.people if presence else None,
            "zones": {name: _people_in(zone, presence) for name, zone in self._config.zones.items()},
            "faces": None if seen.tracks is None else len(seen.tracks),
            "sound": sound,
            "direction_deg": None if sound in (None, AMBIENT, SILENCE) else self._direction_deg(moment),
            "activity": self._activity.push(moment) if self._activity else None,
            "speaking": None if speakers_x is None else len(speakers_x),
            "speakers_x": speakers_x,
            "expressions": self._expressions(seen),
        }

    def _sound(self, moment: Moment) -> str | None:
        if moment.heard is None:
            self._sound_scores.clear()
            return None
        self._sound_scores.append(moment.heard.scores)
        by_label = zip(*(scores.values() for scores in self._sound_scores), strict=True)
        totals = dict(zip(moment.heard.scores, map(sum, by_label), strict=True))
        best = max(totals, key=totals.__getitem__)
        self.confidences["sound"] = totals[best] / len(self._sound_scores)
        return best

    def _direction_deg(self, moment: Moment) -> int | None:
        if moment.delay_s is None or self._config.microphone_spacing_m is None:
            return None
        return 5 * round(azimuth_deg(moment.delay_s, self._config.microphone_spacing_m) / 5)

    def _speakers_x(self, moment: Moment) -> list[float] | None:
        """Across the picture from 0 to 1. Coarse, so that a swaying head is no change of state."""
        speaker, seen = self._speaker.push(moment) if self._speaker else None, moment.seen
        if not (moment.heard and seen and seen.mouths is not None):
            return None
        boxes = [track.box_xywh for track in seen.tracks or [] if track.id == speaker]
        return [
            min(max(round(float(x + width / 2) / seen.width_px, 1), 0.0), 1.0) for x, _, width, _ in boxes
        ]

    def _expressions(self, seen: Seen) -> dict[str, int] | None:
        if seen.expressions is None:
            return None
        counts = Counter(seen.expressions.values())
        return {label: counts[label] for label in self._expression_labels}


def _presence_confidences(presence: Presence) -> dict[str, float]:
    nobody = presence.scores.get(NOBODY, 0.0)
    return dict.fromkeys(("occupied", "people"), 1 - nobody if presence.people else nobody)


def _people_in(zone: Polygon, presence: Presence | None) -> int | None:
    if presence is None:
        return None
    return min(sum(contains(zone, place_xy) for place_xy in presence.occupants.places_xy), presence.people)
