"""`topics`, from folders of text to messages."""

import json
import logging
import os
from importlib.resources import files
from itertools import count

import jsonschema
import numpy as np
import psutil
import pytest
from sklearn.naive_bayes import MultinomialNB

from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Idle, Sound
from roomseer_edge.core.errors import InputError
from roomseer_edge.pipeline.selection import enabled_tasks
from roomseer_edge.tasks.registry import read_sensors
from roomseer_edge.tasks.topics import speech, whisper_files
from roomseer_edge.tasks.topics.memory import DECAY, TopicModel, WordMemory, unpack_vocabulary
from roomseer_edge.tasks.topics.passages import Passages
from roomseer_edge.tasks.topics.text_stream import READ_BYTES, TextStream
from roomseer_edge.tasks.topics.whisper import log_mel
from roomseer_edge.tasks.topics.words import split_words
from roomseer_export.bundle import build_bundle, rebuild_bundle
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.topics import BACKGROUND_SHARE
from roomseer_trainer.tasks import TrainOptions, topics
from support.in_process import roomseer
from support.media import RATE, room_noise
from support.pipelines import Rig
from support.purity import impurities
from support.waiting import wait_until

COMMON = ["the", "and", "we", "it", "is", "of", "that", "so"]
WORDS = {
    "food": ["soup", "bread", "cheese", "oven", "salad", "pasta", "butter", "onion", "lunch", "recipe"],
    "space": ["orbit", "rocket", "moon", "launch", "comet", "planet", "probe", "lunar", "shuttle", "mars"],
    "sport": ["goal", "match", "team", "coach", "league", "score", "referee", "season", "tackle", "pitch"],
}
PROMPTS = ["Who saw the rocket launch?", "Is Mars next?", "Which soup is best?", "Zzz?"]


def talk(topic, count=30, seed=0, words=None):
    return " ".join(np.random.default_rng(seed).choice([*(words or WORDS[topic]), *COMMON], count)) + "\n"


def write_texts(folder, names=tuple(WORDS), seeds=range(3), words=None):
    for name in names:
        (folder / name).mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            (folder / name / f"{seed}.txt").write_text(talk(name, seed=seed, words=words))
    return folder


def fitted(data, model=None):
    return topics.train(data, TrainOptions(None, model))


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    data = write_texts(tmp_path_factory.mktemp("texts"))
    (data / "prompts.txt").write_text("\r\n\r\n".join(PROMPTS), encoding="utf-8-sig")
    (data / "sport/Prompts.TXT").write_text("Any plans\x1b for Sunday?")
    return build_bundle("1", [fitted(data)], {})


class Room(Rig):
    def __init__(self, bundle, **settings):
        super().__init__(bundle, ["topics"], **settings)
        self.time_s = 0.0

    @property
    def reports(self):
        return [message.payload for message in self.sent if message.topic == "conversation"]

    def wait(self, duration_s):
        for _ in range(round(duration_s * 10)):
            self.time_s += 0.1
            self.push(Idle(self.time_s))

    def hear(self, samples):
        self.push(Sound(self.time_s, samples))
        self.time_s += len(samples) / RATE


@pytest.fixture
def room(bundle, tmp_path):
    """`say` writes to its named pipe. The writer reads too, so the pipe keeps what nobody has taken."""
    os.mkfifo(tmp_path / "words")
    with (tmp_path / "words").open("r+b", buffering=0) as pipe:
        room = Room(bundle, words_file=str(tmp_path / "words"))
        room.say = lambda text, wait_s=2.1: (pipe.write(text.encode()), room.wait(wait_s))
        yield room
        room.feeds.close()


def test_train_and_evaluate(tmp_path):
    roomseer("train", "topics", write_texts(tmp_path / "a"), "--out", tmp_path / "fitted", "--jobs", 1)
    assert (tmp_path / "fitted/topics.report.html").exists()
    bundle = build_bundle("1", FittedTask.load_all(tmp_path / "fitted"), {})
    figures = topics.evaluate(bundle, write_texts(tmp_path / "b", seeds=range(10, 14)))
    assert figures["accuracy"] == 1
    assert figures["changes"]["until_named"]["within_40_words"] > 0.95


def test_the_graph_is_a_multinomial_over_the_decaying_counts(bundle):
    tables, model = bundle.tables("topics"), TopicModel(bundle)
    vocabulary, said = (
        unpack_vocabulary(tables["vocabulary"]),
        ["soup", "moon", "unheard", "the", "goal", "moon"],
    )
    remembered = np.zeros(len(vocabulary))
    for word in said:
        remembered = DECAY * remembered + (np.array(vocabulary) == word)
    own = tables["counts"] / tables["counts"].sum(axis=1, keepdims=True)
    smoothed = (1 - BACKGROUND_SHARE) * own + BACKGROUND_SHARE * own.mean(axis=0)
    peer = MultinomialNB(alpha=1e-12).fit(smoothed, model.topics)
    memory = WordMemory(model)
    memory.add(said)
    expected = peer.predict_proba([bundle.task("topics").settings["sharpness"] * remembered])[0]
    assert memory.probabilities() == pytest.approx(expected, abs=1e-4)


def test_it_follows_a_change_of_topic_with_a_prompt_to_fit(room):
    for topic in ("space", "food", "sport", "space"):
        room.say(talk(topic, 40))
    assert [(report["topic"], report["prompt"]) for report in room.reports] == [
        ("space", "Who saw the rocket launch?"),
        ("food", "Which soup is best?"),
        ("sport", "Any plans for Sunday?"),
        ("space", "Is Mars next?"),
    ]
    schema = json.loads((files("roomseer_edge") / "schemas/conversation.json").read_text())
    jsonschema.validate(room.reports[0] | {"time": ""}, schema | {"additionalProperties": False})


def test_no_word_is_sent_logged_or_stored(room, tmp_path, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    room.say("the xylophone comet probe lunar orbit shuttle\n")
    room.pause(True)
    assert room.reports[0]["topic"] == "space"
    everything = repr(room.sent) + caplog.text + "".join(capfd.readouterr())
    assert not {"xylophone", "comet", "lunar", "orbit", "shuttle"} & set(split_words(everything))
    assert [path.name for path in tmp_path.rglob("*")] == ["words"]


def test_single_words_cannot_be_read_from_the_probabilities(room):
    for word in WORDS["food"]:
        room.say(word + " ")
    assert len(room.reports) == 2
    for _ in range(30):
        room.say(talk("food"), wait_s=0.1)
    assert np.diff([report["t"] for report in room.reports]).min() >= 1.99


def test_unknown_words_name_no_topic_and_silence_is_forgotten(room):
    room.say("lorem ipsum dolor sit amet\n")
    assert (room.reports[-1]["topic"], room.reports[-1]["prompt"]) == (None, None)
    room.say(talk("food"), wait_s=121)
    assert [report["topic"] for report in room.reports] == [None, "food", None]
    assert room.reports[-1]["probabilities"] is None


def test_what_is_said_in_a_pause_is_never_used(room):
    room.say(talk("food"))
    room.pause(True)
    room.say(talk("space"))
    room.pause(False)
    room.wait(3)
    room.say(talk("sport", 10))
    assert [report["topic"] for report in room.reports] == ["food", None, "sport"]


def test_a_file_is_followed_from_its_end_whenever_it_appears(tmp_path, caplog):
    path = tmp_path / "captions.txt"
    stream = TextStream(path)
    assert stream.read(0) == stream.read(2) == []
    assert caplog.text.count("cannot read words") == 1
    path.write_text("old words ")
    assert stream.read(4) == []
    with path.open("ab") as file:
        file.write(b" " * (READ_BYTES - 4) + "Café \0".encode() + b"\xff last")
    assert [word for _ in range(3) for word in stream.read(5)] == ["cafe", "last"]
    path.write_text("anew ")
    assert stream.read(6) == ["anew"]
    stream.close()


def test_a_pipe_that_is_made_anew_is_opened_again(tmp_path):
    path = tmp_path / "words"
    os.mkfifo(path)
    stream = TextStream(path)
    assert stream.read(0) == []
    path.unlink()
    os.mkfifo(path)
    with path.open("r+b", buffering=0) as pipe:
        assert stream.read(2) == stream.read(3) == []
        pipe.write(b"anew ")
        assert stream.read(5) == ["anew"]
    stream.close()


@pytest.fixture
def whisper(tmp_path, monkeypatch):
    """A model's folder for the stand-in recogniser."""
    monkeypatch.setattr(speech, "RECOGNISER", "support.fake_recogniser")
    (tmp_path / "onnx").mkdir()
    for name in whisper_files.SHA256:
        (tmp_path / name).write_text('{"lang_to_id": {"<|en|>": 1}}')
    return tmp_path


def syllables():
    return room_noise(10, level=0.1) * (np.arange(10 * RATE) // 4000 % 2)


def tell(whisper, text):
    (whisper / "draft").write_text(text.strip())
    (whisper / "draft").rename(whisper / "said.txt")


def test_sensing_goes_on_while_the_recogniser_works_and_a_pause_ends_it(bundle, whisper, caplog, capfd):
    room = Room(bundle, speech_model=str(whisper))
    for _ in range(4):
        room.hear(syllables())
        room.wait(0.2)
    assert room.pipeline.time_s > 40
    assert not room.reports
    assert caplog.text.count("cannot keep up") == 1
    tell(whisper, "comet probe lunar orbit shuttle")
    wait_until(lambda: room.reports, 60, step=lambda: room.wait(0.1))
    assert room.reports[0]["topic"] == "space"
    room.pause(True)
    (pid,) = (int(path.stem) for path in whisper.glob("*.pid"))
    wait_until(lambda: not psutil.pid_exists(pid), 60)
    assert "comet" not in repr(room.sent) + caplog.text + "".join(capfd.readouterr())


def test_the_recogniser_is_started_outside_the_pipeline(bundle, whisper):
    room = Room(bundle, speech_model=str(whisper))
    tell(whisper, "comet probe lunar orbit shuttle")
    calls, ticks = impurities(room, [Sound(0, syllables())]), count(101)
    wait_until(
        lambda: room.reports, 60, step=lambda: calls.update(impurities(room, [Idle(next(ticks) / 10)]))
    )
    room.feeds.close()
    assert calls == set()


@pytest.mark.parametrize("hangs", [False, True])
def test_a_recogniser_that_crashes_or_hangs_is_started_again(whisper, caplog, hangs):
    if not hangs:
        tell(whisper, "crash")
    words, failed_s = speech.Speech(whisper, "en"), speech.PATIENCE_S + 1 if hangs else 0
    words.add(Sound(0, syllables()))
    words.read(0)
    wait_until(lambda: "gave no answer" in caplog.text, 60, step=lambda: words.read(failed_s))
    tell(whisper, "back again")
    words.add(Sound(0, syllables()))
    wait_until(lambda: words.read(failed_s + speech.RESTART_S) == ["back", "again"], 60)
    words.close()


def test_steady_noise_and_silence_are_not_recognised():
    assert Passages().add(room_noise(10, level=0.1)) is None
    assert Passages().add(np.zeros(10 * RATE, np.float32)) is None
    assert 8 * RATE <= len(Passages().add(syllables())) <= 10 * RATE


def test_a_tone_of_1_khz_lies_in_the_band_of_15_mels():
    levels = log_mel(np.sin(2 * np.pi * 1000 * np.arange(RATE) / RATE))
    assert levels.shape == (80, 3000)
    assert levels[:, 50].argmax() == 26  # the bands are 0.5586 mels apart, and the first lies at that


def test_the_config_must_name_an_input_and_only_speech_opens_the_microphone(bundle, whisper):
    with pytest.raises(InputError, match="Set words_file or speech_model"):
        enabled_tasks(Config(tasks=["topics"]), bundle)
    with pytest.raises(InputError, match="whole path"):
        Config.checked({"words_file": "words"}, "device.toml")
    assert not enabled_tasks(Config(words_file="/dev/stdin"), bundle)
    assert not read_sensors(["topics"], Config(words_file="/dev/stdin"))
    assert read_sensors(["topics"], Config(speech_model=str(whisper))) == {"microphone"}


def test_a_bad_speech_model_is_named_and_stops_nothing(bundle, whisper, caplog):
    Room(bundle, speech_model=str(whisper), speech_language="english").wait(1)
    Room(bundle, speech_model=str(whisper / "onnx")).wait(1)
    assert "Whisper has no english" in caplog.text
    assert "fetch-speech" in caplog.text


def test_unlabelled_text_teaches_words_that_no_labelled_text_has(tmp_path):
    for topic in ("food", "space"):
        write_texts(tmp_path / "a", [topic], words=WORDS[topic][:5])
        write_texts(tmp_path / "a/unlabelled", [topic], seeds=range(10, 20))
        write_texts(tmp_path / "b", [topic], seeds=range(20, 23), words=WORDS[topic][5:])
    accuracies = [
        topics.evaluate(build_bundle("1", [fitted(tmp_path / "a", model)], {}), tmp_path / "b")["accuracy"]
        for model in ("multinomial", None)
    ]
    assert accuracies[0] < 0.7
    assert accuracies[1] == 1


def test_trained_topics_replace_or_join_the_bases(bundle, tmp_path):
    write_texts(tmp_path, ["sport"], words=["chess", "rook", "pawn", "bishop", "knight"])
    write_texts(tmp_path, ["music"], words=["violin", "chord", "piano", "tempo", "melody"])
    merged = rebuild_bundle("2", bundle, [fitted(tmp_path)])
    model = TopicModel(merged)
    answers = [
        model.topics[model.probabilities(model.ids([word])).argmax()] for word in ("rook", "piano", "moon")
    ]
    assert answers == ["sport", "music", "space"]
    assert "referee" not in unpack_vocabulary(merged.tables("topics")["vocabulary"])
    assert list(merged.task("topics").settings["prompts"]) == PROMPTS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("music/1.txt", b"one short text", "too little text on music"),
        ("music/1.pdf", b"%PDF", "no .txt file"),
        ("food/x.txt", "café".encode("cp1252"), "not UTF-8"),
        ("food/x.txt", "soup".encode("utf-16-le"), "not UTF-8"),
        ("prompts.txt", b"Fine?\n" + b"long " * 100, "line 2"),
    ],
)
def test_bad_text_is_refused(tmp_path, name, content, cause):
    path = write_texts(tmp_path) / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        fitted(tmp_path)


def test_one_topic_is_refused(tmp_path):
    with pytest.raises(InputError, match="only one topic"):
        fitted(write_texts(tmp_path, ["food"]))
