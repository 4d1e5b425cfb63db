"""The classifiers that `--model` can name."""

from typing import Any

from roomseer_trainer.learn.auto import Auto
from roomseer_trainer.learn.base import Classifier, LearnerError
from roomseer_trainer.learn.bayes_net import NaiveBayes, TreeAugmentedNaiveBayes
from roomseer_trainer.learn.cbl import EMChengBellLiu
from roomseer_trainer.learn.cem.learners import CemClassifier
from roomseer_trainer.learn.continuous import (
    CauchyNaiveBayes,
    GaussianNaiveBayes,
    GaussianTreeAugmentedNaiveBayes,
)
from roomseer_trainer.learn.em import EMNaiveBayes, EMTreeAugmentedNaiveBayes
from roomseer_trainer.learn.mdo import MarginDistributionOptimisation
from roomseer_trainer.learn.med.generative import MedGaussian, MedMultinomial
from roomseer_trainer.learn.med.latent import MedLatent
from roomseer_trainer.learn.med.linear import MedClassifier
from roomseer_trainer.learn.med.transduction import MedTransductive
from roomseer_trainer.learn.search import StochasticStructureSearch

DEFAULT_CLASSIFIER = Auto.name
_KINDS: list[type[Classifier]] = [
    Auto,
    NaiveBayes,
    TreeAugmentedNaiveBayes,
    GaussianNaiveBayes,
    CauchyNaiveBayes,
    GaussianTreeAugmentedNaiveBayes,
    EMNaiveBayes,
    EMTreeAugmentedNaiveBayes,
    EMChengBellLiu,
    StochasticStructureSearch,
    MedClassifier,
    MedGaussian,
    MedMultinomial,
    MedTransductive,
    MedLatent,
    CemClassifier,
    MarginDistributionOptimisation,
]
CLASSIFIERS = {kind.name: kind for kind in _KINDS}


def make_classifier(name: str, **parameters: Any) -> Classifier:
    """An unfitted classifier, by its name in `CLASSIFIERS`. Each takes `categorical` and `seed`."""
    if name not in CLASSIFIERS:
        raise LearnerError(f"--model {name}", "no such model", f"Choose one of {', '.join(CLASSIFIERS)}")
    return CLASSIFIERS[name](**parameters)
