"""`topics`: what a conversation is about. Words pass through here, and go no further."""

from typing import TYPE_CHECKING

from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.declaration import Task

if TYPE_CHECKING:
    from roomseer_edge.config.device import Config


def _check_config(config: "Config") -> None:
    if not (config.words_file or config.speech_model):
        raise InputError("tasks", "topics has no words to read", "Set words_file or speech_model")
    if config.speech_model and config.microphone is False:
        raise InputError("speech_model", "it needs the microphone", "Turn that on")


DECLARATION = Task(
    "topics",
    description="what a conversation is about, from the words that are said",
    publishes_labels=True,
    sensors=("microphone",),
    reporter="reporter:TopicsReporter",
    feed="feed:WordFeed",
    check_config=_check_config,
    uses_sensors=lambda config: bool(config.speech_model),
)
