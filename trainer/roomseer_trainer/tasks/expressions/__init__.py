"""`expressions`: a Bayesian network over a face's motion units and a few discriminants (chapter 10)."""

from roomseer_trainer.tasks.expressions.evaluation import evaluate
from roomseer_trainer.tasks.expressions.training import train

__all__ = ["evaluate", "train"]
