"""From `--model` and its options to a learner that suits a table."""

from collections.abc import Mapping
from typing import Any

from roomseer_edge.core.errors import InputError
from roomseer_trainer.learn.auto import Auto
from roomseer_trainer.learn.base import Learner
from roomseer_trainer.learn.classifiers import CLASSIFIERS
from roomseer_trainer.learn.dense import DenseLearner
from roomseer_trainer.learn.med.anomaly import MedAnomalyDetector
from roomseer_trainer.learn.regressors import DEFAULT_REGRESSOR, REGRESSORS
from roomseer_trainer.tabular.schema import AnswerKind, Schema

_OF_CLASSES: Mapping[str, type[Learner]] = {**CLASSIFIERS, MedAnomalyDetector.name: MedAnomalyDetector}
MODEL_NAMES = list(dict.fromkeys([*CLASSIFIERS, *REGRESSORS, MedAnomalyDetector.name]))


def answer_kind(name: str, asked: AnswerKind | None, ordinary: str | None) -> AnswerKind | None:
    """How to read the last column; None if that depends on what it holds."""
    if name not in MODEL_NAMES:
        raise InputError(f"--model {name}", "no such model", f"Choose one of {', '.join(MODEL_NAMES)}")
    if name != MedAnomalyDetector.name:
        if ordinary is not None:
            raise InputError("--ordinary", f"does not suit {name}", f"Add --model {MedAnomalyDetector.name}")
        return asked
    if asked == "number":
        raise InputError("--answer number", f"does not suit {name}", "Leave it out")
    return "anomaly"


def is_dense_classifier(name: str) -> bool:
    return name in _OF_CLASSES and issubclass(_OF_CLASSES[name], DenseLearner)


def learner_for(schema: Schema, name: str, seed: int, options: Mapping[str, Any]) -> Learner:
    """Each option is a parameter of the learner, or None if the user did not give it."""
    kinds: Mapping[str, type[Learner]] = _OF_CLASSES if schema.classes else REGRESSORS
    given = {option: value for option, value in options.items() if value is not None}
    held, other = ("classes", "number") if schema.classes else ("a measurement", "class")
    if name == Auto.name and not schema.classes:
        name, given = DEFAULT_REGRESSOR, ({} if "select" in given else {"kernel": "auto"}) | given
    if name not in kinds:
        cause = f"does not suit the last column, {schema.answer!r}, which looks like {held}"
        raise InputError(f"--model {name}", cause, f"Choose {' or '.join(kinds)}, or add --answer {other}")
    for option in given:
        takers = [each for each, kind in kinds.items() if option in kind().get_params()]
        if name not in takers:
            remedy = f"Add --model {' or '.join(takers)}" if takers else "Leave it out"
            raise InputError(f"--{option.replace('_', '-')}", f"does not suit {name} on {held}", remedy)
    return kinds[name](categorical=schema.categorical, seed=seed, **given)
