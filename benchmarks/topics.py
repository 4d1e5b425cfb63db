"""Topics on newsgroups12: whole posts beside scikit-learn, changes of topic, few labels, and real speech.

python -m benchmarks.topics DATA [--speech-model DIR] [--validate]
"""

import csv
import gzip
import re
import resource
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB

from benchmarks.common import command_line, report
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_edge.sources.recordings import read_samples
from roomseer_edge.tasks.topics.memory import TopicModel
from roomseer_edge.tasks.topics.passages import Passages
from roomseer_edge.tasks.topics.speech import RecogniserProcess
from roomseer_edge.tasks.topics.words import split_words
from roomseer_export.bundle import build_bundle
from roomseer_trainer.parallel import workers
from roomseer_trainer.tasks import TrainOptions, topics

Post = tuple[str, str]
"""A topic and a text."""
SPOKEN_WORDS = 60


def read_posts(data: Path) -> list[Post]:
    with gzip.open(data / "newsgroups12/posts.csv.gz", "rt") as file:
        return [(re.sub(r"\W", "_", row["label"]), row["text"]) for row in csv.DictReader(file)]


def split(posts: list[Post], every: int) -> tuple[list[Post], list[Post]]:
    return [post for at, post in enumerate(posts, 1) if at % every], posts[every - 1 :: every]


def with_few_labels(posts: list[Post], count: int) -> list[Post]:
    seen: Counter[str] = Counter()
    chosen = []
    for index in np.random.default_rng(0).permutation(len(posts)):
        topic, text = posts[index]
        seen[topic] += 1
        chosen.append((topic if seen[topic] <= count else "unlabelled", text))
    return chosen


def write(posts: list[Post], folder: Path) -> Path:
    for index, (topic, text) in enumerate(posts):
        (folder / topic).mkdir(parents=True, exist_ok=True)
        (folder / topic / f"{index:05}.txt").write_text(text, encoding="utf-8")
    return folder


def trained(data: Path, model: str | None = None) -> Bundle:
    return build_bundle("topics", [topics.train(data, TrainOptions(Bundle.read(STARTER_PATH), model))], {})


def report_scikit_learn(train: list[Post], test: list[Post]) -> None:
    (labels, texts), (truths, unseen) = zip(*train, strict=True), zip(*test, strict=True)
    tuned = GridSearchCV(MultinomialNB(), {"alpha": [0.01, 0.03, 0.1, 0.3, 1]})
    peers = (("defaults", None, MultinomialNB()), ("stop words, alpha tuned", "english", tuned))
    for name, stop_words, peer in peers:
        counter = CountVectorizer(stop_words=stop_words).fit(texts)
        accuracy = peer.fit(counter.transform(texts), labels).score(counter.transform(unseen), truths)
        report(f"MultinomialNB, {name}", f"{accuracy:.1%}")


def report_speech(model: TopicModel, posts: list[Post], data: Path, whisper: Path, folder: Path) -> None:
    process = RecogniserProcess(whisper, "en")
    sound_s = 0.0

    def heard(samples: np.ndarray) -> list[str]:
        nonlocal sound_s
        passages, second = Passages(), SAMPLE_RATE_HZ
        padded = np.pad(samples, (0, 10 * second))
        cut = [passages.add(padded[at : at + second]) for at in range(0, len(padded), second)]
        sound_s += sum(len(each) for each in cut if each is not None) / SAMPLE_RATE_HZ
        return [word for each in cut if each is not None for word in split_words(recognised(each))]

    def recognised(samples: np.ndarray) -> str:
        text = process.recognise(samples).result()
        assert text is not None, "the recogniser has ended"
        return text

    long = [(topic, words) for topic, text in posts if len(words := split_words(text)) >= SPOKEN_WORDS]
    outcomes = []
    for topic, words in dict(long).items():
        said = words[:SPOKEN_WORDS]
        speak = ["espeak-ng", "-v", "en-us", "-s", "150", "-w", folder / "said.wav"]
        subprocess.run(speak, input=" ".join(said).encode(), check=True)
        found = heard(read_samples(folder / "said.wav"))
        answers = [model.topics[model.probabilities(model.ids(each)).argmax()] for each in (said, found)]
        outcomes.append([*(answer == topic for answer in answers), (Counter(said) & Counter(found)).total()])
    from_text, from_speech, recovered = np.sum(outcomes, axis=0)
    report("synthesised speech", f"{recovered / SPOKEN_WORDS / len(outcomes):.0%} of the words recovered")
    report("topic right", f"{from_speech} of {len(outcomes)} from speech, {from_text} from the same text")

    readings = sorted((data / "librispeech-excerpts/train-clean-100").glob("*.ogg"))[:4]
    found = [word for path in readings for word in heard(read_samples(path))]
    known = np.mean(np.array(model.ids(found)) != model.ids([""])[0])
    report("real speech", f"{len(found)} words from {len(readings)} readings, {known:.0%} in the vocabulary")
    noises = sorted((data / "esc50-part").rglob("*.ogg"))[::20][:8]
    invented = sum(len(heard(read_samples(path))) for path in noises)
    report("sounds without speech", f"{invented} words invented in {len(noises)} clips")

    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process.close()
    time.sleep(1)  # a child's usage counts once it has been reaped
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    report("recogniser", f"{cpu_s / sound_s:.0%} of a core during speech, {after.ru_maxrss >> 10} MB at most")


def main() -> None:
    parser = command_line(__doc__, data=True)
    parser.add_argument("--speech-model", type=Path, help="from `roomseer fetch-speech`; needs espeak-ng")
    parser.add_argument("--validate", action="store_true", help="judge on a third of the training posts")
    arguments = parser.parse_args()
    train, test = split(read_posts(arguments.data), 4)
    if arguments.validate:
        train, test = split(train, 3)
    with tempfile.TemporaryDirectory() as name, workers(1, None):
        folder = Path(name)
        held_out = write(test, folder / "test")
        started_s = time.process_time()
        bundle = trained(write(train, folder / "train"))
        report("training", f"{len(train)} posts in {time.process_time() - started_s:.1f} s of CPU")
        figures = topics.evaluate(bundle, held_out)
        report("whole posts", f"{figures['accuracy']:.1%} of {figures['examples']}")
        report("changes of topic, composed", figures["changes"])
        report_scikit_learn(train, test)
        if arguments.speech_model:
            report_speech(TopicModel(bundle), test, arguments.data, arguments.speech_model, folder)
        for labels in (3, 10):
            data = write(with_few_labels(train, labels), folder / f"few-{labels}")
            for model in ("multinomial", "med-transductive"):
                accuracy = topics.evaluate(trained(data, model), held_out)["accuracy"]
                report(f"{labels} labels a topic, {model}", f"{accuracy:.1%}")


if __name__ == "__main__":
    main()
