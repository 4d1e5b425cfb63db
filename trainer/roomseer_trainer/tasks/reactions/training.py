"""Training mode: watch two people, and learn what each does next."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.reactions.pair import PAIR_COLUMNS, PEOPLE
from roomseer_edge.tasks.reactions.predictor import FEATURES, HORIZONS, TASK, Predictor
from roomseer_edge.tasks.reactions.reporter import REACTIONS
from roomseer_export.fitted import FittedTask, Tables
from roomseer_trainer.report import Report
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.reactions.evaluation import MIN_STRETCH_STEPS, rms_errors
from roomseer_trainer.tasks.reactions.fitting import examples, fit_tables, predictor_of
from roomseer_trainer.tasks.reactions.tracks import read_pairs

logger = logging.getLogger(__name__)

MIN_STEPS = 300
_HELD_OUT_ONE_IN = 5
_SURPRISE_LEVELS = 20


def train(data: Path, options: TrainOptions) -> FittedTask:
    options.chosen_model(["cem"])
    tracks = read_pairs(data, options.base)
    stretches = [poses for poses in tracks.unbroken() if len(poses) >= MIN_STRETCH_STEPS]
    if (steps := sum(map(len, stretches))) < MIN_STEPS:
        cause = f"has {steps} steps that measure both people, in runs of {MIN_STRETCH_STEPS} or more"
        raise InputError(data, cause, f"Give at least {MIN_STEPS}, which is 30 s of video")
    known, held_out = _split(stretches, options.seed)
    has_moved = np.any(
        [np.ptp(poses[: -HORIZONS[-1]], axis=0) for poses in known if len(poses) > HORIZONS[-1]], axis=0
    )
    for person in PEOPLE:
        if not has_moved[np.char.startswith(tracks.columns, person)].any():
            raise InputError(data, f"shows next to no movement of {person}", "Give tracks in which both move")
    trial = predictor_of(fit_tables(tracks.columns, known, options.seed))
    tables = fit_tables(tracks.columns, stretches, options.seed) | _usual_errors(trial, held_out)
    is_live = tracks.columns == PAIR_COLUMNS
    notes = [
        f"Conditional EM on {steps:,} steps of {len(tracks.columns)} measurements of two people.",
        *(_comparison(horizon, rms_errors(trial, held_out, horizon, known)) for horizon in HORIZONS),
        "It knows only the gestures that it was shown."
        + ("" if is_live else " A camera does not measure these tracks, so a device cannot run it."),
    ]
    logger.info("\n".join(notes))
    if options.on_report:
        options.on_report(Report(notes=notes))
    entry = TaskEntry(labels=list(REACTIONS) if is_live else [], features=FEATURES)
    return FittedTask(TASK, entry, tables, "\n\n".join(notes))


def _split(stretches: Sequence[Array], seed: int) -> tuple[list[Array], list[Array]]:
    """About a fifth is held out: whole stretches, or the end of each if they are few."""
    if len(stretches) < _HELD_OUT_ONE_IN:
        cuts = [(poses, len(poses) - len(poses) // _HELD_OUT_ONE_IN) for poses in stretches]
        return [poses[:cut] for poses, cut in cuts], [poses[cut:] for poses, cut in cuts]
    shuffled = [stretches[index] for index in np.random.default_rng(seed).permutation(len(stretches))]
    shuffled.sort(key=lambda poses: len(poses) == max(map(len, stretches)))  # the longest may be most of it
    count = len(shuffled) // _HELD_OUT_ONE_IN
    return shuffled[count:], shuffled[:count]


def _usual_errors(predictor: Predictor, held_out: Sequence[Array]) -> Tables:
    """What surprise is ranked against, and what stirs a simulation."""
    (histories, following), (earlier, later) = (examples(held_out, horizon) for horizon in HORIZONS)
    misses = predictor.partner_miss(predictor.predict(earlier)[1], later)
    errors = following - predictor.predict(histories)[0]
    return {
        "usual_misses": np.quantile(misses, (np.arange(_SURPRISE_LEVELS) + 0.5) / _SURPRISE_LEVELS),
        "step_covariance": errors.T @ errors / len(errors),
    }


def _comparison(horizon: int, errors: dict[str, float]) -> str:
    figures = ", ".join(f"{method.replace('_', ' ')} {error:.3g}" for method, error in errors.items())
    return f"RMS error on held-out tracks, {horizon} ahead: {figures}."
