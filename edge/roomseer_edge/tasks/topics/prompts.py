"""Choose what to suggest, among the prompts that the model was trained with. Nothing heard can become one."""

from collections.abc import Mapping

import numpy as np

from roomseer_edge.tasks.topics.memory import TopicModel
from roomseer_edge.tasks.topics.words import split_words

SHOWN_S = 60.0


class Prompter:
    """Chooses the prompt for a topic. A topic's prompts take turns, the best fit first."""

    def __init__(self, model: TopicModel, prompts: Mapping[str, str | None]) -> None:
        """`prompts` gives each its topic, or None to go by its words."""
        self._waiting = prompts_by_topic(model, prompts)
        self._topic: str | None = None
        self._prompt: str | None = None
        self._since_s = 0.0

    def prompt(self, topic: str | None, time_s: float) -> str | None:
        if topic is None:  # a moment of doubt does not use up a prompt
            return None
        if topic != self._topic or time_s - self._since_s >= SHOWN_S:
            self._topic, self._prompt, self._since_s = topic, None, time_s
            if waiting := self._waiting[topic]:
                self._prompt = waiting.pop(0)
                waiting.append(self._prompt)
        return self._prompt


def prompts_by_topic(model: TopicModel, prompts: Mapping[str, str | None]) -> dict[str, list[str]]:
    """A prompt whose words favour no topic is left out."""
    fits: dict[str, dict[str, float]] = {topic: {} for topic in model.topics}
    for text, topic in prompts.items():
        chances = model.probabilities(model.ids(split_words(text)))
        if topic or np.ptp(chances) > 0:
            topic = topic or model.topics[chances.argmax()]
            fits[topic][text] = chances[model.topics.index(topic)]
    return {topic: sorted(own, key=own.__getitem__, reverse=True) for topic, own in fits.items()}
