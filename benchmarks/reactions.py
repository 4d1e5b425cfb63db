"""Action-reaction learning: errors on NuiSI's held-out sequences, and the cost of a frame.

python -m benchmarks.reactions DATA [--bundle FILE]
"""

import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.common import data_and_bundle, report
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.arrays import Array
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.tasks.parts import Context
from roomseer_edge.tasks.reactions.memory import histories_of, memories_of
from roomseer_edge.tasks.reactions.predictor import GRAPH, HORIZONS, TASK, Exchange, Predictor
from roomseer_edge.tasks.reactions.reporter import create
from roomseer_export.bundle import rebuild_bundle
from roomseer_trainer.compose.video_file import write_video
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.reactions import train
from roomseer_trainer.tasks.reactions.evaluation import rms_errors
from roomseer_trainer.tasks.reactions.fitting import fit_tables, predictor_of
from roomseer_trainer.tasks.reactions.modes import Step, simulate
from roomseer_trainer.tasks.reactions.tracks import read_table, watch
from roomseer_trainer.tasks.reactions.writing import write_table

SIMULATED_STEPS = 1000
GAP = slice(8, 13)


def trained(data: Path, base: Bundle) -> Bundle:
    return rebuild_bundle("reactions", base, [train(data, TrainOptions(base))])


def rms_mm(differences_m: list[Array]) -> str:
    return f"{1000 * np.sqrt(np.mean(np.concatenate(differences_m) ** 2)):.1f} mm"


def filled(predictor: Predictor, poses: Array, steps: slice) -> Array:
    """The partner's error over steps in which only the other person is measured."""
    measured, exchange = poses.copy(), Exchange(predictor)
    measured[steps, predictor.is_partner] = np.nan
    return np.asarray(np.array([exchange.advance(pose) for pose in measured]) - poses)[
        steps, predictor.is_partner
    ]


def modes(table: Path, base: Bundle, folder: Path) -> None:
    tracks = read_table(table)
    sequences = tracks.unbroken()
    known, held_out = [each for index, each in enumerate(sequences) if index % 5 != 4], sequences[4::5]
    steps = (Step(str(index), pose) for index, poses in enumerate(known) for pose in poses)
    write_table(folder / "known.csv", steps, tracks.columns)
    bundle = trained(folder / "known.csv", base)
    predictor = Predictor.from_bundle(bundle)
    own = predictor.is_partner
    report("interaction", rms_mm([filled(predictor, poses, slice(None)) for poses in held_out]))
    report("interaction, a partner at rest", rms_mm([(poses - predictor.rest)[:, own] for poses in held_out]))
    report("feedback over a gap", rms_mm([filled(predictor, poses, GAP) for poses in held_out]))
    report(
        "the last pose over a gap", rms_mm([(poses - poses[GAP.start - 1])[GAP, own] for poses in held_out])
    )
    simulation(bundle, predictor, np.concatenate(known))


def simulation(bundle: Bundle, predictor: Predictor, real: Array) -> None:
    poses = np.array([step.pose for step in simulate(bundle, SIMULATED_STEPS, seed=0)])
    is_held = (poses <= predictor.lowest) | (poses >= predictor.highest)
    report("simulation, values held at a limit", f"{is_held.mean():.1%}")
    report(
        "simulation, spread",
        f"{rms_mm([poses - poses.mean(axis=0)])}, real {rms_mm([real - real.mean(axis=0)])}",
    )
    history, graph, farthest_m = histories_of(predictor.rest[None]), bundle.graph(f"{TASK}/{GRAPH}"), 0.0
    for _ in range(SIMULATED_STEPS):
        pose = history[:, 0] + graph(memories=memories_of(history, predictor.scale))[0]
        history, farthest_m = np.hstack([pose[None], history[:, :-1]]), max(farthest_m, np.abs(pose).max())
    report(
        "simulation without limits or noise", f"within {farthest_m:.2f} m, real {np.abs(real).max():.2f} m"
    )


def cross_validation(table: Path) -> None:
    tracks = read_table(table)
    sequences = tracks.unbroken()
    for fold in range(5):
        known = [each for index, each in enumerate(sequences) if index % 5 != fold]
        predictor = predictor_of(fit_tables(tracks.columns, known, seed=0))
        for horizon in HORIZONS:
            errors_m = rms_errors(predictor, sequences[fold::5], horizon, known)
            figures = (f"{method} {1000 * error_m:.1f} mm" for method, error_m in errors_m.items())
            report(f"fold {fold}, {horizon} ahead", ", ".join(figures))


def side_by_side(clips: Path, path: Path) -> None:
    """Composed: two signers, who do not really answer each other."""
    left, right = (
        [frame.image for name in names for frame in Recording(clips / f"asl-{name}.mp4").frames()]
        for names in (("again", "help", "no"), ("sorry", "thanks"))
    )
    write_video(path, map(np.hstack, islice(zip(cycle(left), cycle(right)), 400)))


def cost(video: Path, base: Bundle) -> None:
    bundle = trained(video, base)
    reporter, spent_s = create(Context(bundle, Config(), new_id=str)), []
    for moment in watch(video, bundle, reporter.add_chunk):
        start_s = time.thread_time()
        reporter.add_moment(moment)
        spent_s.append(time.thread_time() - start_s)
    mean_ms, high_ms = 1000 * np.mean(spent_s), 1000 * np.quantile(spent_s, 0.99)
    report("CPU for a frame of two people", f"{mean_ms:.2f} ms, 99% under {high_ms:.2f} ms")


def main() -> None:
    data, base = data_and_bundle(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        cross_validation(table := data / "nuisi-two-person" / "tracks.csv")
        modes(table, base, Path(folder))
        side_by_side(data / "intel-sample-videos", video := Path(folder) / "pair.mp4")
        cost(video, base)


if __name__ == "__main__":
    main()
