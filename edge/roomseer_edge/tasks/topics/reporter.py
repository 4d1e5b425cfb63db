"""Publish what the conversation is about, and a prompt that fits it."""

import math
from collections.abc import Iterable

from roomseer_edge.core.messages import CONVERSATION
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.parts import Context, Notice, Reporter
from roomseer_edge.tasks.topics.memory import TopicModel, WordMemory
from roomseer_edge.tasks.topics.prompts import Prompter
from roomseer_edge.tasks.topics.words import Words

MIN_INTERVAL_S = 2.0
MIN_NEW_WORDS = 5
"""With probabilities after every word, whoever has the bundle could work out each word."""
MIN_PROBABILITY = 0.5
FORGET_S = 120.0


class TopicsReporter(Reporter):
    """Names the topic of the words that its feed brings, and forgets them when the talk stops."""

    def __init__(self, context: Context) -> None:
        self._model = TopicModel(context.bundle)
        self._memory = WordMemory(self._model)
        self._prompter = Prompter(self._model, context.bundle.task("topics").settings["prompts"])
        self._new_words = 0
        self._time_s = 0.0
        self._heard_s = math.inf
        self._sent_s: float | None = None
        """None while no conversation is announced."""

    def receive(self, news: Words) -> None:
        self._memory.add(news.words)
        self._new_words += len(news.words)
        self._heard_s = news.time_s

    def add_moment(self, moment: Moment) -> Iterable[Notice]:
        time_s = self._time_s = moment.time_s
        if time_s - self._heard_s >= FORGET_S:
            return self._forget()
        is_due = self._sent_s is None or time_s - self._sent_s >= MIN_INTERVAL_S
        return [self._describe()] if is_due and self._new_words >= MIN_NEW_WORDS else []

    def finish(self) -> Iterable[Notice]:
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
