"""Publish what the conversation is about, and a prompt that fits it."""

import logging
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Chunk, Sound
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import CONVERSATION
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.parts import AddOn, Notice
from roomseer_edge.tasks.topics.memory import TopicModel, WordMemory
from roomseer_edge.tasks.topics.prompts import Prompter
from roomseer_edge.tasks.topics.speech import Speech
from roomseer_edge.tasks.topics.text_stream import TextStream
from roomseer_edge.tasks.topics.whisper_files import read_settings

logger = logging.getLogger(__name__)

MIN_INTERVAL_S = 2.0
MIN_NEW_WORDS = 5
"""With probabilities after every word, whoever has the bundle could work out each word."""
MIN_PROBABILITY = 0.5
FORGET_S = 120.0


class Topics(AddOn):
    def __init__(self, bundle: Bundle, inputs: Sequence[TextStream | Speech]) -> None:
        self._model = TopicModel(bundle)
        self._memory = WordMemory(self._model)
        self._prompter = Prompter(self._model, bundle.task("topics").settings["prompts"])
        self._inputs = inputs
        self._new_words = 0
        self._time_s = 0.0
        self._heard_s = math.inf
        self._sent_s: float | None = None
        """None while no conversation is announced."""

    def add_chunk(self, chunk: Chunk) -> Iterable[Notice]:
        for source in self._inputs:
            if isinstance(source, Speech) and isinstance(chunk, Sound):
                source.add(chunk)
        return ()

    def add_moment(self, moment: Moment) -> Iterable[Notice]:
        time_s = self._time_s = moment.time_s
        if words := [word for source in self._inputs for word in source.read(time_s)]:
            self._memory.add(words)
            self._new_words += len(words)
            self._heard_s = time_s
        if time_s - self._heard_s >= FORGET_S:
            return self._forget()
        is_due = self._sent_s is None or time_s - self._sent_s >= MIN_INTERVAL_S
        return [self._describe()] if is_due and self._new_words >= MIN_NEW_WORDS else []

    def finish(self) -> Iterable[Notice]:
        for source in self._inputs:
            source.close()
        return self._forget()

    def _describe(self) -> Notice:
        self._new_words, self._sent_s = 0, self._time_s
        chances = dict(zip(self._model.topics, self._memory.probabilities().tolist(), strict=True))
        topic = next((topic for topic, chance in chances.items() if chance > MIN_PROBABILITY + 1e-6), None)
        fields = {
            "topic": topic,
            "probabilities": {topic: round(chance, 2) for topic, chance in chances.items()},
            "prompt": self._prompter.prompt(topic, self._time_s),
        }
        return Notice(CONVERSATION, self._time_s, fields)

    def _forget(self) -> list[Notice]:
        was_announced = self._sent_s is not None
        self._memory.clear()
        self._new_words, self._heard_s, self._sent_s = 0, math.inf, None
        unknown = {"topic": None, "probabilities": None, "prompt": None}
        return [Notice(CONVERSATION, self._time_s, unknown)] if was_announced else []


def create(bundle: Bundle, config: Config) -> AddOn:
    inputs: list[TextStream | Speech] = [TextStream(Path(config.words_file))] if config.words_file else []
    if config.speech_model:
        try:
            read_settings(Path(config.speech_model), config.speech_language)
        except InputError as error:  # the room is sensed all the same, and the folder may yet be copied
            logger.warning("%s", error)
        inputs.append(Speech(Path(config.speech_model), config.speech_language))
    if inputs:
        return Topics(bundle, inputs)
    logger.warning("The task topics is idle: it needs a config with words_file or speech_model.")
    return AddOn()
