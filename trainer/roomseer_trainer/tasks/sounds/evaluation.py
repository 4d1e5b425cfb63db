"""Measure `sounds` on labelled clips."""

from pathlib import Path
from typing import Any

from roomseer_edge.audio.extractors import NETWORKS_OF_FEATURES, fitted_features
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.sounds.clip import score_clip
from roomseer_trainer.extraction import extract
from roomseer_trainer.extraction.models import Models
from roomseer_trainer.tasks.figures import classification_figures
from roomseer_trainer.tasks.sounds.clips import read_clips


def evaluate(bundle: Bundle, data: Path) -> dict[str, Any]:
    clips = read_clips(data)
    models = Models.of(bundle, ["sounds", *NETWORKS_OF_FEATURES[fitted_features(bundle)]])
    scores = extract(_scores, [(models, clip.samples) for clip in clips], "Listening")
    return classification_figures(
        [clip.label for clip in clips], [max(row, key=row.__getitem__) for row in scores]
    )


def _scores(models: Models, samples: Array) -> dict[str, float]:
    return score_clip(models.bundle, samples)
