"""The learners. They follow scikit-learn's conventions."""

from roomseer_trainer.learn.classifiers import make_classifier

__all__ = ["make_classifier"]
