"""`reactions` on a device. Poses stay here: only a word and a rank are published, once a second."""

import logging
from collections.abc import Iterable

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Chunk, Frame
from roomseer_edge.core.messages import REACTION
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.parts import Context, Notice, Reporter
from roomseer_edge.tasks.reactions.blobs import BLOB_FIELDS, PARTS
from roomseer_edge.tasks.reactions.follower import Follower
from roomseer_edge.tasks.reactions.pair import PAIR_COLUMNS, PEOPLE
from roomseer_edge.tasks.reactions.predictor import HORIZONS, TASK, Predictor

logger = logging.getLogger(__name__)

REACTIONS = ("still", "raise_hand", "lower_hand", "move_hand", "move_head")
_MIN_HAND_FACES, _MIN_HEAD_FACES = 0.75, 0.3


def create(context: Context) -> Reporter:
    predictor = Predictor.from_bundle(context.bundle)
    if predictor.columns != PAIR_COLUMNS:
        logger.warning(
            "`reactions` stays silent: it was trained on tracks that a camera does not measure. "
            "Train it on video, or use `roomseer react`."
        )
        return Reporter(context)
    return ReactionsReporter(predictor, context.bundle.tables(TASK)["usual_misses"])


class ReactionsReporter(Reporter):
    """Says once a second how the partner is expected to move, and how surprising their last move was."""

    def __init__(self, predictor: Predictor, usual_misses: Array) -> None:
        self._predictor, self._usual_misses = predictor, usual_misses
        self._follower = Follower(predictor)
        self._foreseen: Array | None = None
        self._steps = 0

    def add_chunk(self, chunk: Chunk) -> Iterable[Notice]:
        if isinstance(chunk, Frame):
            self._follower.watcher.add_frame(chunk)
        return ()

    def add_moment(self, moment: Moment) -> Iterable[Notice]:
        before = self._follower.exchange
        pose, exchange = self._follower.advance(moment), self._follower.exchange
        if exchange is not before:
            self._steps, self._foreseen = 0, None
        self._steps += 1
        if pose is None or exchange is None or self._steps % HORIZONS[-1]:
            return ()
        is_real = len(self._follower.watcher.trackers) == len(PEOPLE)
        fields = {
            "partner": "seen" if is_real else "imagined",
            "predicted": name_reaction((exchange.ahead - pose)[self._predictor.is_partner]),
            "surprise": self._surprise(pose) if is_real else None,
        }
        self._foreseen = exchange.ahead
        return [Notice(REACTION, moment.time_s, fields)]

    def _surprise(self, pose: Array) -> float | None:
        if self._foreseen is None:
            return None
        miss = self._predictor.partner_miss(self._foreseen, pose)
        return round(float(np.mean(self._usual_misses < miss)), 2)


def name_reaction(change: Array) -> str:
    """One of `REACTIONS`, for a change in one person's blobs."""
    head_xy, *hands_xy = change.reshape(len(PARTS), len(BLOB_FIELDS))[:, :2]
    right, down = max(hands_xy, key=lambda xy: float(np.hypot(*xy)))
    if np.hypot(right, down) >= _MIN_HAND_FACES:
        return "move_hand" if abs(right) > abs(down) else "lower_hand" if down > 0 else "raise_hand"
    return "move_head" if np.hypot(*head_xy) >= _MIN_HEAD_FACES else "still"
