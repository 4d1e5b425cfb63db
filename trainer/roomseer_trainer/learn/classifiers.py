"""The classifiers that `--model` can name."""

from typing import Any

from roomseer_edge.errors import InputError
from roomseer_trainer.learn.bayes_net import DiscreteClassifier, NaiveBayes, TreeAugmentedNaiveBayes

CLASSIFIERS: dict[str, type[DiscreteClassifier]] = {"nb": NaiveBayes, "tan": TreeAugmentedNaiveBayes}


def make_classifier(name: str, **parameters: Any) -> DiscreteClassifier:
    if name not in CLASSIFIERS:
        raise InputError(f"--model {name}", "no such model", f"Choose one of {', '.join(CLASSIFIERS)}")
    return CLASSIFIERS[name](**parameters)
