"""The learners. They follow scikit-learn's conventions."""

from typing import TYPE_CHECKING, Any

from roomseer.installs import workstation_needed

if TYPE_CHECKING:
    from roomseer_trainer.learn.base import Classifier, Regressor


@workstation_needed("roomseer.make_classifier")
def make_classifier(name: str, **parameters: Any) -> "Classifier":
    """An unfitted classifier, by its name for `--model`. Each takes `categorical` and `seed`."""
    from roomseer_trainer.learn import classifiers

    return classifiers.make_classifier(name, **parameters)


@workstation_needed("roomseer.make_regressor")
def make_regressor(name: str, **parameters: Any) -> "Regressor":
    """An unfitted regressor, by its name for `--model`. Each takes `categorical` and `seed`."""
    from roomseer_trainer.learn import regressors

    return regressors.make_regressor(name, **parameters)
