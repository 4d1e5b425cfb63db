"""The modes that use a trained predictor, on files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from roomseer_edge.bundle.networks import FACE_MESH
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.expressions.head import MOTION_UNITS, fit_head
from roomseer_edge.tasks.faces.mesh import FaceMesh
from roomseer_edge.tasks.reactions.follower import Follower
from roomseer_edge.tasks.reactions.pair import PAIR_COLUMNS, PEOPLE, PairWatcher
from roomseer_edge.tasks.reactions.predictor import TASK, Exchange, Predictor
from roomseer_trainer.tasks.reactions.tracks import is_table, read_table, watch

UNIT_COLUMNS = [f"{person}_{unit.name}" for person in PEOPLE for unit in MOTION_UNITS]


@dataclass(frozen=True)
class Step:
    """Both people's pose at one time, measured or imagined."""

    sequence: str
    pose: Array
    imagined: tuple[bool, bool] = (False, False)
    """For each person."""
    image: Array | None = None
    places: list[tuple[Array, float]] = field(default_factory=list)
    """The origin and the face width, in pixels, of each person who was measured in the image."""


def track(video: Path, bundle: Bundle) -> Iterator[Step]:
    """The blobs alone, as training sees them."""
    watcher = PairWatcher()
    for moment in watch(video, bundle, watcher.add_frame):
        yield _filmed(watcher.measure(moment), watcher, len(watcher.trackers), is_filled=False)


def track_units(video: Path, bundle: Bundle) -> Iterator[Step]:
    """The motion units of the same people's faces."""
    if not bundle.has_graph(FACE_MESH):
        raise InputError(bundle.origin, "lacks the face mesh", "Use a bundle that has the face networks")
    watcher, mesh = PairWatcher(), FaceMesh(bundle)
    for moment in watch(video, bundle, watcher.add_frame):
        units = np.full((len(PEOPLE), len(MOTION_UNITS)), np.nan)
        for own, face_xywh in zip(units, watcher.choose_faces(moment).values(), strict=False):
            if watcher.frame and (landmarks := mesh.locate(watcher.frame.image, face_xywh)):
                own[:] = fit_head(landmarks.points_xyz)[1]
        yield Step("1", units.ravel())


def follow(source: Path, bundle: Bundle, imagines_partner: bool) -> Iterator[Step]:
    """Interaction if it `imagines_partner`, and feedback if not."""
    predictor = Predictor.from_bundle(bundle)
    if is_table(source):
        tracks = read_table(source).arranged(
            predictor.columns, source, PEOPLE[0] if imagines_partner else PEOPLE
        )
        for name, poses in tracks.sequences.items():
            exchange = Exchange(predictor)
            for measured in np.where(predictor.is_partner & imagines_partner, np.nan, poses):
                is_missing = np.isnan(measured)
                first, second = (
                    is_missing[own].all() for own in (~predictor.is_partner, predictor.is_partner)
                )
                yield Step(name, exchange.advance(measured), (first, second))
        return
    if predictor.columns != PAIR_COLUMNS:
        raise InputError(
            source, "is no table, and `reactions` was trained on one", "Give a CSV file like that"
        )
    follower = Follower(predictor, imagines_partner)
    for moment in watch(source, bundle, follower.watcher.add_frame):
        pose = follower.advance(moment)
        measured_count = min(len(follower.watcher.trackers), len(PEOPLE) - imagines_partner)
        pose = np.full(len(PAIR_COLUMNS), np.nan) if pose is None else pose
        yield _filmed(pose, follower.watcher, measured_count, is_filled=True)


def simulate(bundle: Bundle, steps: int, seed: int) -> Iterator[Step]:
    """Both are imagined. The mean alone would settle into one pose, so each step errs as real ones do."""
    predictor = Predictor.from_bundle(bundle)
    exchange, covariance = Exchange(predictor), bundle.tables(TASK)["step_covariance"]
    errors = np.random.default_rng(seed).multivariate_normal(
        np.zeros(len(covariance)), covariance, steps, check_valid="ignore"
    )
    for error in errors:
        pose = np.clip(exchange.expected + error, predictor.lowest, predictor.highest)
        yield Step("1", exchange.advance(pose), (True, True))


def _filmed(pose: Array, watcher: PairWatcher, measured_count: int, is_filled: bool) -> Step:
    places = [(each.origin_xy, each.face_px) for each in watcher.trackers.values()][:measured_count]
    image = watcher.frame.image if watcher.frame else None
    return Step("1", pose, (False, is_filled and measured_count == 1), image, places)
