"""Drawn people, one of whom raises a hand a moment after the other."""

import cv2
import numpy as np

from roomseer_edge.core.readings import Moment, Seen, Track

FACE_PX = 20
LAG_STEPS = 4
HANDS_DOWN = ((-1.5, 5), (1.5, 5))


def face_xywh(place):
    return np.array([70.0 + 160 * place, 25, FACE_PX, FACE_PX])


def drawn_people(*hands_xy, skin_bgr=(130, 160, 210)):
    """Each argument is one person's hands, in face widths from the head."""
    image = np.full((180, 320, 3), (200, 190, 180), np.uint8)
    for place, hands in enumerate(hands_xy):
        head_xy = face_xywh(place)[:2] + FACE_PX / 2
        for offset_xy, radius_px in [((0, 0), 11), *((hand, 7) for hand in hands)]:
            centre_xy = np.rint(head_xy + FACE_PX * np.array(offset_xy)).astype(int)
            cv2.circle(image, centre_xy.tolist(), radius_px, skin_bgr, cv2.FILLED)
    return image


def moment_with_faces(time_s, count):
    tracks = [Track(place, face_xywh(place), 1.0, True, True) for place in range(count)]
    return Moment(time_s, None, Seen(time_s, tracks=tracks))


def hand_heights(steps, seed):
    """(steps, 2) for the two people: 5 is down, and 1 is up."""
    rng, raised = np.random.default_rng(seed), []
    while len(raised) < steps:
        raised += [0] * rng.integers(15, 35) + [0.25, 0.5, 0.75] + [1] * 12 + [0.75, 0.5, 0.25]
    return 5 - 4 * np.column_stack([raised[:steps], ([0] * LAG_STEPS + raised)[:steps]])


def hands_at(height):
    return (HANDS_DOWN[0], (1.5, height))
