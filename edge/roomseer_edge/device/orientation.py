"""Which way up the picture is, going by the turn of it in which people are seen best."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import cv2
import numpy as np

from roomseer_edge.bundle.networks import YOLOX
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.messages import Message
from roomseer_edge.core.readings import Moment
from roomseer_edge.device.taps import Tap
from roomseer_edge.sources.rotation import turned
from roomseer_edge.tasks.faces.detector import FaceDetector
from roomseer_edge.vision.people.looks import WIDE_PX
from roomseer_edge.vision.people.yolox import Yolox

ORIENTATION_PIPE = "orientation.pipe"
TURNS_DEG = (0, 90, 180, 270)
ROUNDS = 16
MIN_VOTES, MIN_MAJORITY = 3, 0.8
MIN_SCORE = 0.8
"""A weaker find is often somebody who lies down, or a pattern that is like a face."""
MAX_SIDE_PX = 768
_WHOLE_XYWH = np.array([0.0, 0.0, 1.0, 1.0])


@dataclass
class TurnVotes:
    """The votes that a survey has gathered so far, each for the turn that showed somebody upright."""

    rotation_deg: int = 0
    """The setting under which its pictures were taken."""
    rounds: int = 0
    votes_deg: list[int] = field(default_factory=list)
    """For each round that showed somebody, the setting that showed them best."""

    @property
    def is_complete(self) -> bool:
        return self.rounds >= ROUNDS

    @property
    def upright_deg(self) -> int | None:
        """The setting under which people stand upright, if that is clear."""
        needed = max(MIN_VOTES, MIN_MAJORITY * len(self.votes_deg))
        return next((each for each in TURNS_DEG if self.votes_deg.count(each) >= needed), None)


class OrientationSurvey:
    """Searches frames for people in each of the four turns. A round of four looks gives at most one vote."""

    def __init__(self, bundle: Bundle) -> None:
        self.votes = TurnVotes()
        self._detect = _detector(bundle)
        self._scores: list[float] = []

    def look(self, frame: Frame) -> None:
        """In the next turn only, which a running device can afford. No picture is kept."""
        scale = min(MAX_SIDE_PX / max(frame.image.shape), 1)
        small = cv2.resize(frame.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        self._scores.append(self._detect(turned(small, TURNS_DEG[len(self._scores)])).max(initial=0))
        if len(self._scores) == len(TURNS_DEG):
            if max(self._scores) >= MIN_SCORE:
                self.votes.votes_deg.append((frame.rotation_deg + TURNS_DEG[np.argmax(self._scores)]) % 360)
            self.votes.rotation_deg, self._scores = frame.rotation_deg, []
            self.votes.rounds += 1


def _detector(bundle: Bundle) -> Callable[[Array], Array]:
    """Gives the scores of a picture's people. BlazeFace is left out, as it finds faces on their side too."""
    if bundle.has_graph(YOLOX):
        network = Yolox(bundle)
        return lambda image: network.detect(image, _WHOLE_XYWH, WIDE_PX).people.scores
    if "faces" in bundle.manifest.tasks:
        cascade = FaceDetector(bundle)
        return lambda image: cascade.detect(image).scores
    return lambda _: np.empty(0)


class OrientationTap(Tap):
    """An observer of the pipeline that makes a survey for each reader. The reader gets no picture."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._survey: OrientationSurvey | None = None

    def tend(self, bundle: Bundle) -> None:
        if self.was_read:
            self.was_read, self._survey = False, OrientationSurvey(bundle)
        elif not self.is_read:
            self._survey = None

    def add_frame(self, frame: Frame) -> None:
        if self._survey and not self.was_read:
            if not self._survey.votes.is_complete:
                self._survey.look(frame)
            self.offer(asdict(self._survey.votes))

    def add_moment(self, moment: Moment, messages: list[Message]) -> None:
        pass
