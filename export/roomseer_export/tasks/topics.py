"""`topics`: a vocabulary, each topic's counts of its words, and the user's prompts."""

from collections.abc import Mapping, Sequence

import numpy as np

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.topics.memory import memory_weights, pack_vocabulary, unpack_vocabulary
from roomseer_edge.tasks.topics.words import FEATURES
from roomseer_export.fitted import FittedTask
from roomseer_export.graphs.builder import ExportedGraph, GraphBuilder

BACKGROUND_SHARE = 0.8
"""Most words in any topic are those of the language at large."""


def assemble(
    topics: Sequence[str],
    vocabulary: Sequence[str],
    counts: Array,
    sharpness: float,
    prompts: Mapping[str, str | None],
    card: str,
) -> FittedTask:
    """`counts` are (topics, words). `sharpness` scales log-likelihoods, as words are not independent."""
    settings = {"sharpness": sharpness, "prompts": dict(prompts)}
    entry = TaskEntry(labels=list(topics), features=FEATURES, settings=settings)
    tables = {"vocabulary": pack_vocabulary(vocabulary), "counts": counts.astype(np.float32)}
    return FittedTask("topics", entry, tables, card)


def word_scores(counts: Array) -> Array:
    """(words, topics) log P(word | topic) / P(word). A word that was never counted scores 0."""
    own = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-30)
    background = own.mean(axis=0)
    ratios = np.divide(own, background, out=np.ones_like(own), where=background > 0)
    return np.asarray(np.log(BACKGROUND_SHARE + (1 - BACKGROUND_SHARE) * ratios).T)


def graphs(task: FittedTask) -> dict[str, ExportedGraph]:
    """Topics are equally likely beforehand: how much text each had says nothing of a room."""
    scores = task.entry.settings["sharpness"] * word_scores(task.tables["counts"])
    with_unknown = np.pad(scores, [(0, 1), (0, 0)])
    graph = GraphBuilder("topics")
    words, weights = graph.input("words", np.int64, ["n"]), graph.input("weights", np.float32, ["n"])
    totals = graph.op("MatMul", weights, graph.op("Gather", with_unknown, words))
    graph.output("probabilities", graph.op("Softmax", totals), np.float32, [scores.shape[1]])
    example = np.linspace(0, len(scores), 8).astype(np.int64)
    return {"multinomials": graph.finish(words=example, weights=memory_weights(len(example)))}


def merge(base: FittedTask, trained: FittedTask) -> FittedTask:
    """A trained topic brings its own prompts, and the base's other prompts stay."""
    kept = [topic for topic in base.entry.labels if topic not in trained.entry.labels]
    if not kept:
        return trained
    topics = sorted([*kept, *trained.entry.labels])
    vocabularies = [unpack_vocabulary(task.tables["vocabulary"]) for task in (base, trained)]
    columns = {word: index for index, word in enumerate(sorted(set().union(*vocabularies)))}
    counts = np.zeros((len(topics), len(columns)))
    for task, vocabulary in zip((base, trained), vocabularies, strict=True):
        rows = [topics.index(topic) for topic in task.entry.labels]
        counts[rows] = 0
        counts[np.ix_(rows, [columns[word] for word in vocabulary])] = task.tables["counts"]
    old, new = base.entry.settings, trained.entry.settings
    prompts = {text: topic for text, topic in old["prompts"].items() if topic not in trained.entry.labels}
    sharpness = (len(kept) * old["sharpness"] + len(trained.entry.labels) * new["sharpness"]) / len(topics)
    card = f"{trained.card}\n\nThe remaining topics come from the base:\n\n{base.card}"
    is_used = counts.sum(axis=0) > 0  # a word of a replaced topic alone leaves with it
    words = [word for word, index in columns.items() if is_used[index]]
    return assemble(topics, words, counts[:, is_used], sharpness, prompts | new["prompts"], card)
