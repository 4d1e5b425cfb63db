"""Train and evaluate `topics`, from folders of text."""

from roomseer_trainer.tasks.topics.evaluation import evaluate
from roomseer_trainer.tasks.topics.training import train

__all__ = ["evaluate", "train"]
