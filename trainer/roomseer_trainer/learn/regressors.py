"""The regressors that `--model` can name."""

from roomseer_trainer.learn.base import Regressor
from roomseer_trainer.learn.cem.learners import CemRegressor

DEFAULT_REGRESSOR = "med"
_KINDS: list[type[Regressor]] = [
    CemRegressor,
]
REGRESSORS = {kind.name: kind for kind in _KINDS}
