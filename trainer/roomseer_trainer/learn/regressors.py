"""The regressors that `--model` can name."""

from roomseer_trainer.learn.base import Regressor
from roomseer_trainer.learn.cem.learners import CemRegressor
from roomseer_trainer.learn.med.linear import MedRegressor

DEFAULT_REGRESSOR = MedRegressor.name
_KINDS: list[type[Regressor]] = [
    MedRegressor,
    CemRegressor,
]
REGRESSORS = {kind.name: kind for kind in _KINDS}
