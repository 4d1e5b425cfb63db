"""Measure `sounds` on labelled clips."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from roomseer_edge.audio.extractors import NETWORKS_OF_FEATURES, fitted_features
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.tasks.sounds.clip import score_blocks
from roomseer_trainer.examples import Example
from roomseer_trainer.extraction import extract
from roomseer_trainer.extraction.models import Models
from roomseer_trainer.tasks.figures import classification_figures
from roomseer_trainer.tasks.sounds.cutting import Cutter, for_workers, labelled_files


def evaluate(bundle: Bundle, data: Path) -> dict[str, Any]:
    files = labelled_files(data)
    models = Models.of(bundle, ["sounds", *NETWORKS_OF_FEATURES[fitted_features(bundle)]])
    answers = extract(_answers, [(models, for_workers(examples)) for examples in files], "Listening")
    return classification_figures(
        [str(example.label) for examples in files for example in examples],
        [answer for own in answers for answer in own],
    )


def _answers(models: Models, examples: Sequence[Example]) -> list[str]:
    """For the examples of one file."""
    cutter = Cutter(examples[0].path)
    scores = (score_blocks(models.bundle, cutter.blocks(example)) for example in examples)
    return [max(row, key=row.__getitem__) for row in scores]
