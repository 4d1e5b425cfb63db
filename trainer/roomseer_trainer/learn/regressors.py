"""The regressors that `--model` can name."""

from roomseer_trainer.learn.base import Regressor

DEFAULT_REGRESSOR = "med"
_KINDS: list[type[Regressor]] = []
REGRESSORS = {kind.name: kind for kind in _KINDS}
