"""The regressors that `--model` can name."""

from typing import Any

from roomseer_trainer.learn.base import LearnerError, Regressor
from roomseer_trainer.learn.cem.learners import CemRegressor
from roomseer_trainer.learn.med.linear import MedRegressor

DEFAULT_REGRESSOR = MedRegressor.name
_KINDS: list[type[Regressor]] = [
    MedRegressor,
    CemRegressor,
]
REGRESSORS = {kind.name: kind for kind in _KINDS}


def make_regressor(name: str, **parameters: Any) -> Regressor:
    """An unfitted regressor, by its name in `REGRESSORS`. Each takes `categorical` and `seed`."""
    if name not in REGRESSORS:
        raise LearnerError(f"--model {name}", "no such regressor", f"Choose one of {', '.join(REGRESSORS)}")
    return REGRESSORS[name](**parameters)
