"""`objects` on COIL-100 close-ups, and on those objects composed into real rooms at 720p.

python -m benchmarks.objects DATA [--bundle FILE]

The first 8 objects chose the features and the threshold, and the other 9 are the test. The form of the match
and the live threshold were chosen on all 17 and on these rooms, so the test's figures flatter it. Views at
multiples of 20 degrees are enrolled, and those between them are held out.
"""

import time
from collections import defaultdict
from itertools import islice

import cv2
import numpy as np

from benchmarks.common import (
    data_and_bundle,
    report,
)
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Frame
from roomseer_edge.sources.pictures import read_picture
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.tasks.faces.detector import face_detector
from roomseer_edge.tasks.objects.enrolment import close_up, view_of, without_faces
from roomseer_edge.tasks.objects.pictures import Picture
from roomseer_edge.tasks.objects.recogniser import GRAPH, MIN_MATCH, Recogniser
from roomseer_edge.tasks.objects.reporter import ObjectsReporter
from roomseer_edge.tasks.objects.views import Views
from roomseer_edge.tasks.parts import Context
from roomseer_export.bundle import build_bundle
from roomseer_export.tasks.objects import assemble

TUNING_OBJECTS = 8
ROOMS = ("intel-indoor/one-by-one.mp4", "avdiar-clip/seq21.mp4", "gmdcsa24-falls/s3_adl_07.mp4")
BACKDROP_LEVEL = 55


def hidden(picture, room, rng):
    """A piece of a room covers 30% of the object's own pixels, from one side."""
    turns = rng.integers(4)
    picture = np.rot90(picture, turns).copy()
    area = (picture.max(axis=2) > BACKDROP_LEVEL).sum(axis=0).cumsum()
    width = np.searchsorted(area, 0.3 * area[-1]) + 1
    top, left = rng.integers(0, 300, 2)
    picture[:, :width] = room[top : top + len(picture), left : left + width]
    return np.ascontiguousarray(np.rot90(picture, -turns))


def composed(room, picture, left, top, side_px):
    picture = cv2.resize(picture, (side_px, side_px))
    frame, shown = room.copy(), picture.max(axis=2) > BACKDROP_LEVEL
    frame[top : top + side_px, left : left + side_px][shown] = picture[shown]
    return frame


def at_720p(path):
    return (cv2.resize(frame.image, (1280, 720)) for frame in Recording(path).frames())


def spot(bundle, images):
    """The events' starts, and each frame's CPU time."""
    reporter, starts, costs_ms = ObjectsReporter(Context(bundle, Config(), new_id=str)), [], []
    for index, image in enumerate(images):
        before_s = time.thread_time()
        notices = reporter.add_chunk(Frame(index / 10, image))
        costs_ms.append(1000 * (time.thread_time() - before_s))
        starts += [(each.fields["object"], index / 10) for each in notices if each.fields["phase"] == "start"]
    return starts, costs_ms


def close_ups(title, graph, objects, held_out, room):
    rng, recogniser = np.random.default_rng(0), Recogniser(graph, objects)
    pairs = [(name, picture) for name in objects for picture in held_out[name]]
    edits = {
        "held-out angles": lambda picture: picture,
        "30% hidden": lambda picture: hidden(picture, room, rng),
        "half the light": lambda picture: cv2.convertScaleAbs(picture, alpha=0.5),
        "30% darker": lambda picture: cv2.convertScaleAbs(picture, alpha=0.7),
        "warmer light (red +10%, blue -10%)": lambda picture: cv2.transform(picture, np.diag([0.9, 1, 1.1])),
    }
    for edit_name, edit in edits.items():
        seen = [(name, recogniser.identify(close_up(edit(picture)))) for name, picture in pairs]
        right = np.mean([bool(each) and each.name == name for name, each in seen])
        rejected = np.mean([each is None for _, each in seen])
        report(f"{title}, {edit_name}", f"{right:.1%} right, {rejected:.1%} rejected, of {len(pairs)}")
    rng = np.random.default_rng(0)
    own = [
        recogniser.matches(close_up(hidden(picture, room, rng)))[recogniser.names.index(name)]
        for name, picture in pairs
    ]
    report(f"{title}, the match that 95% reach when hidden", f"{np.quantile(own, 0.05):.3f}")
    # Each object in turn is the unknown one.
    strangers = np.array(
        [
            np.delete(recogniser.matches(close_up(picture)), recogniser.names.index(name)).max()
            for name, picture in pairs
        ]
    )
    report(
        f"{title}, unknown accepted",
        f"{np.mean(strangers >= MIN_MATCH):.1%} at {MIN_MATCH}; 2% reach {np.quantile(strangers, 0.98):.3f}",
    )


def live(title, objects, held_out, rooms):
    """Each object stands in each room for 3 s and turns, once known and once not."""
    rng, everything = np.random.default_rng(0), build_bundle("0", [assemble(objects, "")], {})
    delays_s, missed, wrong, accepted, costs_ms = [], [], [], [], []
    for name in objects:
        others = build_bundle("0", [assemble({k: v for k, v in objects.items() if k != name}, "")], {})
        for room in rooms:
            side_px, first = int(rng.integers(130, 320)), rng.integers(18)
            left, top = rng.integers(1280 - side_px), rng.integers(720 - side_px)
            images = [
                composed(image, held_out[name][(first + index // 10) % 18], left, top, side_px)
                for index, image in enumerate(room)
            ]
            starts, costs = spot(everything, images)
            costs_ms += costs
            delays_s += [time_s for seen, time_s in starts if seen == name]
            missed += [name] * all(seen != name for seen, _ in starts)
            wrong += [seen for seen, _ in starts if seen != name]
            accepted += [f"{name} as {seen}" for seen, _ in spot(others, images)[0][:1]]
    trials = len(objects) * len(rooms)
    report(f"{title}, composed", f"{trials - len(missed)} of {trials} found; missed {missed}; wrong {wrong}")
    report(f"{title}, composed, median delay", f"{np.median(delays_s):.1f} s")
    report(f"{title}, composed, unknown accepted", f"{len(accepted)} of {trials} {accepted}")
    report(
        f"{title}, CPU a frame", f"mean {np.mean(costs_ms):.1f} ms, 99% {np.quantile(costs_ms, 0.99):.1f} ms"
    )


def main():
    data, starter = data_and_bundle(__doc__)
    faces, pictures = face_detector(starter), defaultdict(list)
    for path in sorted((data / "coil100-part").glob("*.jpg")):
        pictures[path.name[:6]].append(read_picture(path))
    objects = {
        name: Views.join(map(view_of, without_faces([Picture(each, name) for each in own[::2]], faces)))
        for name, own in pictures.items()
    }
    report("Views enrolled", f"{sum(map(len, objects.values()))} of {18 * len(objects)}")
    held_out = {name: own[1::2] for name, own in pictures.items()}
    bundle = build_bundle("0", [assemble(objects, "")], {})
    rooms = [list(islice(at_720p(data / room), 30)) for room in ROOMS]
    names = list(objects)
    for title, chosen in (
        ("Tuning", names[:TUNING_OBJECTS]),
        ("Test", names[TUNING_OBJECTS:]),
        ("All", names),
    ):
        known = {name: objects[name] for name in chosen}
        close_ups(
            title, bundle.graph(GRAPH), known, held_out, next(Recording(data / ROOMS[1]).frames()).image
        )
        if title != "All":
            live(title, known, held_out, rooms)
    for room in [
        *(data / room for room in ROOMS[:2]),
        *sorted((data / "gmdcsa24-falls").glob("*_adl_*.mp4")),
    ]:
        starts, costs_ms = spot(bundle, at_720p(room))
        figure = f"{starts} in {len(costs_ms) / 10:.0f} s, {np.mean(costs_ms):.1f} ms a frame"
        report(f"No object in {room.name}, all known", figure)


if __name__ == "__main__":
    main()
