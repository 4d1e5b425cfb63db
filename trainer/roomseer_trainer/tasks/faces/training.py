"""Train the boosted cascade, or a short one with a classifier over pixels behind it."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from roomseer_export.fitted import FittedTask, nest
from roomseer_export.tasks.faces import PIXEL_NETWORK
from roomseer_trainer.learn.auto import Auto
from roomseer_trainer.learn.boosting import Stage
from roomseer_trainer.learn.classifiers import CLASSIFIERS, make_classifier
from roomseer_trainer.report import ModelChoice, Report
from roomseer_trainer.report.classifiers import describe
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.faces import bootstrap, first_stage, pixel_network
from roomseer_trainer.tasks.faces.evaluation import judge_held_out, unaided_bundle, worth_labelling
from roomseer_trainer.tasks.faces.pictures import Album, Sources, aligned

logger = logging.getLogger(__name__)

BOOSTED = "boosted"
PLAN = bootstrap.Plan(
    stages=[
        (Stage(8, candidates=400, recall=0.99, learning_rate=1.0), 20),
        (Stage(20, candidates=200, recall=0.99, learning_rate=0.8), 40),
        (Stage(50, candidates=60, recall=0.99), 200),
        (Stage(100, recall=0.99), 500),
        (Stage(200, recall=0.98), 800),
    ],
    windows=20_000,
    calibration_scenes=200,
)
_STAGES_BEFORE_PIXELS = 3
_PIXEL_WINDOWS_SHARE = 0.3
_WHY_BOOSTED = (
    f"Chose {BOOSTED}: it learns from each stage's false alarms, and so raises far fewer on whole pictures "
    "than a pixel network. It uses no unlabelled pictures. For a pixel network, name a learner, such as tan."
)


def train(data: Path, options: TrainOptions) -> FittedTask:
    model = options.chosen_model([Auto.name, BOOSTED, *(name for name in CLASSIFIERS if name != Auto.name)])
    album = Album.read(data)
    album.check_trainable(data)
    training, held_out = album.split(data, options.seed)
    choice = ModelChoice(_WHY_BOOSTED, {}) if model == Auto.name else None
    if choice:
        logger.info(choice.reason)
    is_boosted = model in (Auto.name, BOOSTED, *first_stage.LEARNERS)
    task, report = (_fit_boosted if is_boosted else _fit_pixel_network)(training, held_out, options)
    card = (
        f"{task.card} It was trained on {len(album.faces):,} faces and {len(album.others):,} face-free "
        f"pictures from `{data.resolve().name}`, with generated clutter. Its threshold allows "
        f"{bootstrap.FALSE_ALARMS_PER_MEGAPIXEL} false alarms per megapixel on held-out pictures."
    )
    if options.on_report:
        unaided = unaided_bundle(task)
        judged, to_label = judge_held_out(unaided, held_out), worth_labelling(unaided, album.unlabelled)
        options.on_report(
            replace(report, notes=[card], choice=choice, held_out=judged, worth_labelling=to_label)
        )
    return replace(task, card=card)


def _fit_boosted(training: Album, held_out: Album, options: TrainOptions) -> tuple[FittedTask, Report]:
    material, unseen = (Sources.of(album, options.base).material() for album in (training, held_out))
    plan, card = PLAN, "A cascade of boosted tables."
    if options.model in first_stage.LEARNERS:
        plan = replace(plan, first_stage=make_classifier(options.model, seed=options.seed))
        card += f" The votes of its first stage were set by {options.model}."
    return bootstrap.fit_cascade(material, unseen, plan, options.seed, card), Report()


def _fit_pixel_network(training: Album, held_out: Album, options: TrainOptions) -> tuple[FittedTask, Report]:
    base, rng = options.base, np.random.default_rng(options.seed)
    learner = make_classifier(str(options.model), seed=options.seed)
    sources, unseen = Sources.of(training, base), Sources.of(held_out, base)
    short_plan = replace(PLAN, stages=PLAN.stages[:_STAGES_BEFORE_PIXELS])
    tables = bootstrap.fit_stages(sources.material(), unseen.material(), short_plan, rng)

    logger.info("Fitting %s to the pixels", learner.name)
    unlabelled = aligned(training.unlabelled, base) if learner.uses_unlabelled else []
    count = round(_PIXEL_WINDOWS_SHARE * PLAN.windows)
    samples = pixel_network.draw_samples(sources, unlabelled, bootstrap.cascade_of(tables), count, rng)
    model = learner.fitted_to(samples)
    model.log_caveats()
    tables |= nest(PIXEL_NETWORK, model.to_tables())
    settings = {"min_log_odds": pixel_network.min_log_odds(model, unseen, count, rng)}

    card = f"A classifier ({model.name}) over 19x19 pixels, behind a short cascade of boosted tables."
    if unlabelled:
        card += f" The classifier also learned from {len(unlabelled):,} unlabelled pictures."
    task = bootstrap.calibrated_task(tables, settings, unseen.material().scenes, PLAN, rng, card)
    return task, describe(model, samples, pixel_network.PIXEL_NAMES) if options.on_report else Report()
