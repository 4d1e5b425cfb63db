"""`faces`: crops of faces and face-free pictures in, a cascade out."""

from roomseer_trainer.tasks.faces.evaluation import evaluate
from roomseer_trainer.tasks.faces.training import train

__all__ = ["evaluate", "train"]
