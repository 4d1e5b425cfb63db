from dataclasses import replace

import cv2
import numpy as np
import pytest

from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.readings import Heard, Moment, Seen, Track
from roomseer_edge.tasks.speaker.detector import SpeakerDetector
from roomseer_edge.tasks.speaker.mouths import Mouth, MouthReader
from roomseer_export.bundle import rebuild_bundle
from roomseer_trainer.spans import Span
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.scenes import Scene
from roomseer_trainer.tasks.speaker import MODELS, fit_scenes, score_scenes

LARGE, SMALL = (
    Track(id_, np.array([20.0, 20, side, side]), 1, True, True) for id_, side in ((1, 80), (2, 40))
)
TURN_TICKS = 30


def conversation(seed):
    """Simulated readings: the large face speaks, then the small one, then the large one chews in silence."""
    rng, moments, spans = np.random.default_rng(seed), [], []
    for turn, (mover, is_voiced) in enumerate([(1, True), (2, True), (1, False)] * 2):
        label = "speaking" if (mover, is_voiced) == (1, True) else "not_speaking"
        spans.append(Span(label, turn * TURN_TICKS / 10, (turn + 1) * TURN_TICKS / 10))
        for effort in rng.uniform(0.4, 1, TURN_TICKS):
            mouths = {id_: Mouth(0.2 * effort if id_ == mover else 0.02, 0.02, 1.0) for id_ in (1, 2)}
            heard = Heard(0, {"speech": float(is_voiced)}, -20, -20 + 20 * np.log10(effort), np.zeros(1), 0)
            moments.append(
                Moment(len(moments) / 10, heard, Seen(0, tracks=[LARGE, SMALL], readings={"speaker": mouths}))
            )
    return Scene(moments, spans, str(seed))


def face(mouth_px, shift_px):
    image = np.full((140, 140, 3), 170, np.uint8)
    for centre, axes in (((42, 42), (8, 4)), ((78, 42), (8, 4)), ((60, 84), (14, mouth_px))):
        cv2.ellipse(image, np.add(centre, shift_px).tolist(), axes, 0, 0, 360, (40, 40, 60), cv2.FILLED)
    return Frame(0, cv2.GaussianBlur(image, (0, 0), 2))


def test_an_opening_mouth_counts_and_a_nod_does_not():
    reader = MouthReader(bundle=None)
    _, nod, word = (reader.see(face(*pose), Seen(0, [LARGE])) for pose in ((2, 0), (2, 5), (8, 5)))
    assert word[1].change > 5 * nod[1].change


def test_the_starter_gives_the_voice_to_the_mouth_that_moves(starter):
    detector = SpeakerDetector(starter)
    speakers = [detector.push(moment) for moment in conversation(0).moments]
    assert speakers[TURN_TICKS - 1 :: TURN_TICKS] == [1, 2, None] * 2


@pytest.mark.parametrize("model", MODELS)
def test_each_model_learns_and_exports(starter, model):
    fitted = fit_scenes([conversation(seed) for seed in range(3)], TrainOptions(starter, model), "")
    assert score_scenes(rebuild_bundle("v", starter, [fitted]), [conversation(9)])["balanced_accuracy"] > 0.88


def test_recordings_without_a_face_are_refused(starter):
    scene = conversation(0)
    faceless = [
        replace(moment, seen=Seen(0, tracks=[], readings={"speaker": {}})) for moment in scene.moments
    ]
    with pytest.raises(InputError, match="too little"):
        fit_scenes([replace(scene, moments=faceless)], TrainOptions(starter), "")
