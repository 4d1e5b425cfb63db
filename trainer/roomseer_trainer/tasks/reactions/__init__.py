"""`reactions`: tracks of two people in, a predictor of both out."""

from roomseer_trainer.tasks.reactions.evaluation import evaluate
from roomseer_trainer.tasks.reactions.training import train

__all__ = ["evaluate", "train"]
