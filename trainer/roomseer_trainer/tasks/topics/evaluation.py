"""Measure `topics` on whole texts, and on conversations composed of them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.topics.memory import MEMORY_WORDS, TopicModel, WordMemory
from roomseer_edge.tasks.topics.reporter import MIN_NEW_WORDS, MIN_PROBABILITY
from roomseer_trainer.tasks.figures import classification_figures
from roomseer_trainer.tasks.topics.texts import read_texts

CHANGES = 500
FOLLOWED_WORDS = 40


def evaluate(bundle: Bundle, data: Path) -> dict[str, Any]:
    model = TopicModel(bundle)
    truths, answers = [], []
    talk: dict[str, list[str]] = {}
    for text in read_texts(data):
        if text.topic:
            chances = model.probabilities(model.ids(text.words))
            truths.append(text.topic)
            answers.append(model.topics[chances.argmax()] if np.ptp(chances) else None)
            talk.setdefault(text.topic, []).extend(text.words)
    return classification_figures(truths, answers) | _change_figures(model, talk)


def _change_figures(model: TopicModel, talk: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """A memory full of one topic hears another, from a random place in its texts."""
    topics = [topic for topic in model.topics if len(talk.get(topic, ())) >= MEMORY_WORDS]
    if len(topics) < 2:
        return {}
    random = np.random.default_rng(0)

    def excerpt(topic: str) -> Sequence[str]:
        start = int(random.integers(len(talk[topic]) - MEMORY_WORDS + 1))
        return talk[topic][start : start + MEMORY_WORDS]

    likeliest, named = [], []
    for _ in range(CHANGES):
        old, new = random.choice(topics, 2, replace=False)
        chances = np.array(list(_chances(model, excerpt(old), excerpt(new))))
        own = chances[:, model.topics.index(new)]
        likeliest.append(_words_until(own == chances.max(axis=1)))
        named.append(_words_until(own > MIN_PROBABILITY))
    return {"changes": {"until_likeliest": _delay_figures(likeliest), "until_named": _delay_figures(named)}}


def _chances(model: TopicModel, before: Sequence[str], after: Sequence[str]) -> Iterator[Array]:
    memory = WordMemory(model)
    memory.add(before)
    for start in range(0, len(after), MIN_NEW_WORDS):
        memory.add(after[start : start + MIN_NEW_WORDS])
        yield memory.probabilities()


def _words_until(is_followed: Array) -> float:
    return float((is_followed.argmax() + 1) * MIN_NEW_WORDS) if is_followed.any() else np.inf


def _delay_figures(delays: Sequence[float]) -> dict[str, float | None]:
    median = float(np.median(delays))
    return {
        "median_words": median if np.isfinite(median) else None,
        f"within_{FOLLOWED_WORDS}_words": float(np.mean(np.array(delays) <= FOLLOWED_WORDS)),
    }
