"""Train and evaluate `sounds` on labelled clips."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

from roomseer_edge.audio.classes import SILENCE
from roomseer_edge.audio.extractors import best_features, fitted_features
from roomseer_edge.core.errors import InputError
from roomseer_export.fitted import FittedTask, under
from roomseer_export.tasks.sounds import assemble, kept_models
from roomseer_trainer.compose.rooms import Rooms
from roomseer_trainer.learn.embedding import Embedding
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.sounds.bank import convincing, fit_bank, fit_embedding, report_on_takes
from roomseer_trainer.tasks.sounds.clips import read_clips
from roomseer_trainer.tasks.sounds.confusion import confusion_notes
from roomseer_trainer.tasks.sounds.evaluation import evaluate
from roomseer_trainer.tasks.sounds.refinement import refined
from roomseer_trainer.tasks.sounds.takes import record_takes

__all__ = ["evaluate", "train"]

logger = logging.getLogger(__name__)

MODELS = ("hmm", "cem", "tandem")
"""`hmm` fits HMMs on the base's embedding, to join its classes. `cem` then refines them against each other
and the base's. `tandem` fits a new embedding too."""
TAKES_PER_CLIP = 10
MIN_TAKES, MAX_TAKES = 150, 1000
"""Of a class."""
FEW_CLIPS, TAKES_OF_FEW_CLIPS = 5, 100
"""So few clips have no more to teach after this many takes."""
_CAVEATS = {
    "cem": " These scores are of the HMMs before that step. To measure it, use `roomseer evaluate`.",
    "tandem": " The new embedding has heard every clip, which flatters these scores.",
}


def train(data: Path, options: TrainOptions) -> FittedTask:
    model = options.chosen_model(MODELS)
    clips = read_clips(data)
    for clip in clips:
        if clip.label != SILENCE and not clip.samples.any():
            raise InputError(clip.origin, "is silent throughout", "Remove it, or record it again")
    clip_counts = Counter(clip.label for clip in clips)
    if model == "tandem" and len(clip_counts) < 2:
        raise InputError(data, "a new embedding needs two classes or more", "Add classes, or use --model hmm")
    features = best_features(options.base) if model == "tandem" else fitted_features(options.base)
    take_counts = {label: _take_count(count) for label, count in clip_counts.items()}
    takes = record_takes(clips, take_counts, Rooms(), features, options)
    if model == "tandem":
        embedding = fit_embedding(takes, options.seed)
    else:
        embedding = Embedding(under("embedding", options.base.tables("sounds")))
    classes = ", ".join(f"`{label}` ({count} clips)" for label, count in sorted(clip_counts.items()))
    card = f"Gaussian-mixture HMMs for {classes}, each clip played in generated rooms."
    models = fit_bank(convincing(takes, embedding) if model == "tandem" else takes, embedding, options.seed)
    if model == "cem":
        rivals = kept_models(FittedTask.from_bundle(options.base, "sounds"), list(clip_counts))
        models = refined(models, rivals, takes, embedding, options.seed)
        card += " Conditional EM then moved their means, to tell the classes apart."
    if options.on_report:
        report = report_on_takes(takes, embedding, options.seed, card + _CAVEATS.get(model, ""))
        notes = (
            []
            if model == "tandem"
            else [*confusion_notes(options.base, models, takes, embedding, options.seed)]
        )
        for note in notes:
            logger.info(note)
        options.on_report(replace(report, notes=[*report.notes, *notes]))
    return assemble(features, embedding.tables, models, card)


def _take_count(clip_count: int) -> int:
    most = TAKES_OF_FEW_CLIPS if clip_count <= FEW_CLIPS else MAX_TAKES
    return min(max(TAKES_PER_CLIP * clip_count, MIN_TAKES), most)
