"""Fit the topics' multinomials, and calibrate them on held-out text as a device would remember it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.topics.memory import MEMORY_WORDS, TopicModel, memory_weights
from roomseer_edge.tasks.topics.prompts import prompts_by_topic
from roomseer_export.bundle import build_bundle
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.topics import assemble, word_scores
from roomseer_trainer.learn.calibration import calibrate
from roomseer_trainer.parallel import in_parallel
from roomseer_trainer.report import HeldOut, Report
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.topics.fitting import bags_of_words, topic_counts
from roomseer_trainer.tasks.topics.texts import Text, read_prompts, read_texts

MODELS = ("med-transductive", "multinomial")
"""Without unlabelled text, they are the same."""
MAX_TOPICS = 100
MIN_FILES, MIN_WORDS = 2, 50
MIN_DIFFERENT_WORDS = 10
PASSAGE_WORDS = 300
FOLDS = 3
MAX_SHARPNESS = 2.0
"""A few easy texts that are all told right must not make it certain on one word."""


def train(data: Path, options: TrainOptions) -> FittedTask:
    is_transductive = options.chosen_model(MODELS) == MODELS[0]
    texts = [text for text in read_texts(data) if text.topic or is_transductive]
    prompts, topics = read_prompts(data), _checked_topics(data, texts)
    passages = [passage for text in texts for passage in _passages(text)]
    vocabulary, bags = bags_of_words([passage.words for passage in passages])
    shares = np.array([[passage.topic == topic for topic in topics] for passage in passages])
    is_guessed = ~shares.any(axis=1)

    folds = _folds(texts, passages)
    labellings = [shares, *(shares & (folds != fold)[:, None] for fold in range(FOLDS))]
    calls = [(bags, labelling, is_guessed, options.seed) for labelling in labellings]
    counts, *fold_counts = in_parallel(topic_counts, calls)
    whole, remembered = _held_out_scores(passages, vocabulary, folds, fold_counts)
    sharpness = min(calibrate(remembered[~is_guessed], shares[~is_guessed])[0], MAX_SHARPNESS)

    unlabelled = sum(text.topic is None for text in texts)
    card = f"Multinomials over {len(vocabulary):,} words, from {len(texts) - unlabelled:,} labelled texts"
    card += f" and {unlabelled:,} that transductive MED and EM sorted." if unlabelled else "."
    card += " The bundle holds the words of those texts, and the prompts."
    fitted = assemble(topics, vocabulary, counts, sharpness, prompts, card)
    if options.on_report:
        truths = [passage.topic for passage in passages if passage.topic]
        files = [str(passage.path) for passage in passages if passage.topic]
        method = f"Passages of up to {PASSAGE_WORDS} words, cross-validated by file."
        held_out = HeldOut(topics, truths, sharpness * whole[~is_guessed], method, files)
        options.on_report(Report(notes=[card, *_prompt_notes(fitted)], held_out=held_out))
    return fitted


def _checked_topics(data: Path, texts: Sequence[Text]) -> list[str]:
    topics = sorted({text.topic for text in texts if text.topic})
    if not 2 <= len(topics) <= MAX_TOPICS:
        cause = f"has {len(topics)} topics" if len(topics) > 1 else "has only one topic"
        raise InputError(data, cause, f"Give from 2 to {MAX_TOPICS}, a folder for each")
    for topic in topics:
        own = [text.words for text in texts if text.topic == topic]
        is_varied = len(set().union(*own)) >= MIN_DIFFERENT_WORDS
        if len(own) < MIN_FILES or sum(map(len, own)) < MIN_WORDS or not is_varied:
            remedy = f"Give it {MIN_FILES} files or more, with {MIN_WORDS} words of ordinary text in all"
            raise InputError(data, f"has too little text on {topic}", remedy)
    return topics


def _passages(text: Text) -> list[Text]:
    """A long file counts for more than a short one, as several passages of equal length."""
    count = -(-len(text.words) // PASSAGE_WORDS)
    size = -(-len(text.words) // count)
    return [replace(text, words=text.words[at : at + size]) for at in range(0, len(text.words), size)]


def _folds(texts: Sequence[Text], passages: Sequence[Text]) -> Array:
    """Each topic's files are dealt out in turn."""
    dealt: Counter[str | None] = Counter()
    folds = {}
    for text in texts:
        folds[text.path] = dealt[text.topic] % FOLDS
        dealt[text.topic] += 1
    return np.array([folds[passage.path] for passage in passages])


def _held_out_scores(
    passages: Sequence[Text], vocabulary: Sequence[str], folds: Array, fold_counts: Sequence[Array]
) -> tuple[Array, Array]:
    """Each (passages, topics): of all its words, and of the memory halfway through, past any greeting."""
    ids = {word: index for index, word in enumerate(vocabulary)}
    tables = [np.pad(word_scores(counts), [(0, 1), (0, 0)]) for counts in fold_counts]
    whole, remembered = [], []
    for passage, fold in zip(passages, folds, strict=True):
        scores = tables[fold][[ids.get(word, -1) for word in passage.words]]
        recent = scores[: len(scores) // 2 + 1][-MEMORY_WORDS:]
        whole.append(scores.sum(axis=0))
        remembered.append(memory_weights(len(recent)) @ recent)
    return np.array(whole), np.array(remembered)


def _prompt_notes(fitted: FittedTask) -> list[str]:
    prompts = fitted.entry.settings["prompts"]
    if not prompts:
        return ["There is no prompts.txt, so no prompt will be published."]
    by_topic = prompts_by_topic(TopicModel(build_bundle("report", [fitted], {})), prompts)
    notes = [f"Prompts for {topic}: {' | '.join(own) or 'none'}" for topic, own in by_topic.items()]
    unused = sorted(prompts.keys() - set().union(*by_topic.values()))
    return notes + (
        [f"These have no known word, and are never chosen: {' | '.join(unused)}"] if unused else []
    )
