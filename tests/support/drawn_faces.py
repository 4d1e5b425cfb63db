"""Drawn faces, lifelike enough for the face networks, so that tests need no photographs."""

import av
import cv2
import numpy as np

SIZE = 192
BOX_XYWH = np.array([48.0, 58.0, 96.0, 96.0])


def draw_face(expression, person=0):
    """A `neutral`, `smile` or `gape` face. Its colours, proportions and tilt depend on the person."""
    rng = np.random.default_rng(person)
    skin = np.array([140, 170, 215]) * rng.uniform(0.7, 1.1)
    image = np.full((SIZE, SIZE, 3), rng.uniform(90, 200, 3), np.uint8)

    def oval(centre, axes, colour, arc=(0, 360), thickness=cv2.FILLED):
        cv2.ellipse(image, centre, axes, 0, *arc, np.asarray(colour, float).tolist(), thickness, cv2.LINE_AA)

    oval((96, 190), (26, 50), skin * 0.8)
    oval((96, 78), (52, 56), (25, 30, 40))
    oval((96, 98), (int(rng.integers(44, 48)), 60), skin)
    for x in (76, 116):
        oval((x, 83), (14, 9), skin * 0.85)
        oval((x, 85), (9, 4), (230, 230, 230))
        oval((x, 85), (4, 4), (30, 30, 40))
        oval((x, 85), (9, 4), (30, 30, 40), (180, 360), 1)
        oval((x, 75), (12, 4), (30, 35, 50), (190, 350), 2)
    oval((96, 107), (9, 5), skin * 0.7, (0, 180), 2)
    lips = skin * [0.65, 0.55, 0.8]
    if expression == "smile":
        oval((96, 122), (23, 14), lips, (0, 180))
        oval((96, 124), (19, 7), (235, 235, 235), (0, 180))
    elif expression == "gape":
        oval((96, 133), (12, 14), lips)
        oval((96, 133), (9, 10), (20, 20, 40))
    else:
        oval((96, 128), (15, 5), lips)
        oval((96, 128), (15, 0), lips * 0.5, thickness=1)
    tilt = cv2.getRotationMatrix2D((96, 96), rng.uniform(-10, 10), 1)
    return cv2.GaussianBlur(
        cv2.warpAffine(image, tilt, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE), (0, 0), 1
    )


def write_portraits(folder, expressions, people=range(8)):
    for expression in expressions:
        (folder / expression).mkdir(parents=True, exist_ok=True)
        for person in people:
            cv2.imwrite(str(folder / expression / f"{person}.png"), draw_face(expression, person))
    return folder


def write_face_video(path, expressions, person):
    """Two seconds of each expression."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=10, width=SIZE, height=SIZE)
        for expression in np.repeat(expressions, 20):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(draw_face(expression, person), "bgr24")))
        container.mux(stream.encode())
