from types import SimpleNamespace

import numpy as np
import pytest

from roomseer_edge.audio import batching
from roomseer_edge.audio.batching import SoundBatcher
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Frame, Idle, Sound
from roomseer_edge.core.readings import Heard, Seen
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.pipeline.senses import Senses
from support.media import RATE, mixed, room_noise, smoke_alarm, visit
from support.pipelines import TASKS, blocks, filmed


def outline(bundle, chunks):
    """What each message says, its stamp, and the time in the stream at which it went out."""
    source = SimpleNamespace(has_video=any(isinstance(chunk, Frame) for chunk in chunks), has_sound=True)
    pipeline = Pipeline(bundle, TASKS, source, "s", Config())
    return [
        ((message.topic, *map(message.payload.get, ("t", "phase", "occupied", "sound"))), pipeline.time_s)
        for chunk in sorted(chunks, key=lambda chunk: chunk.time_s)
        for message in pipeline.push(chunk).messages
    ]


def delays_s(bundle, chunks, monkeypatch):
    batched = dict(outline(bundle, chunks))
    monkeypatch.setattr(batching, "BATCH_S", 0.0)
    at_once = dict(outline(bundle, chunks))
    assert list(batched) == list(at_once)
    return {message: batched[message] - at_once[message] for message in batched}


@pytest.mark.parametrize("start_s", [3.0, 3.1, 3.2, 3.3, 3.4])
@pytest.mark.parametrize("fade_db", [0, 50])
def test_an_alert_goes_out_no_later(starter, monkeypatch, start_s, fade_db):
    alarm = smoke_alarm(6) * 10 ** (np.linspace(-fade_db, 0, 6 * RATE) / 20)
    delays = delays_s(starter, blocks(mixed(room_noise(10), (start_s, alarm))), monkeypatch)
    assert [delay_s for (topic, *_), delay_s in delays.items() if topic == "alerts"] == [0]
    assert max(delays.values()) < 0.41


@pytest.mark.parametrize("enter_s", [4.0, 4.2, 4.4])
def test_an_arrival_goes_out_no_later(starter, monkeypatch, enter_s):
    delays = delays_s(starter, [*filmed([visit(enter_s, 20)], 8), *blocks(room_noise(8))], monkeypatch)
    occupied = [delay_s for (*_, occupied, _), delay_s in delays.items() if occupied]
    arrivals = [delay_s for (topic, *_), delay_s in delays.items() if topic == "events/arrival"]
    assert (occupied[0], arrivals[0]) == (0, 0)


def test_one_more_face_releases_the_sound_at_once():
    batcher = SoundBatcher()
    batcher.note_heard([Heard(5.0, {"ambient": 1.0}, -50, -50, np.zeros(1), 0)])
    batcher.hold(Sound(5.0, room_noise(0.1)))
    batcher.note_seen(Seen(5.0, tracks=[]))
    assert not batcher.release(5.1)
    batcher.note_seen(Seen(5.1, tracks=[object()]))
    assert len(batcher.release(5.1)) == 1


def test_a_quiet_room_is_heard_five_ticks_at_a_time(starter):
    senses = Senses(starter, ["sounds"], has_video=False, has_sound=True)
    counts = [len(senses.push(block)) for block in blocks(room_noise(10))]
    assert set(counts[20:]) == {0, 5}


def test_held_sound_is_heard_when_the_microphone_stops(starter):
    senses = Senses(starter, ["sounds"], has_video=False, has_sound=True)
    moments = [moment for chunk in [*blocks(room_noise(2.3)), Idle(2.6)] for moment in senses.push(chunk)]
    assert moments[-1].heard.time_s == pytest.approx(2.3)


def test_sound_is_joined_only_where_it_is_unbroken():
    batcher, samples = SoundBatcher(), room_noise(0.1)
    pair = np.array([samples, -samples])
    for time_s, channels in [(0, None), (0.1, None), (0.3, None), (0.4, pair), (0.5, pair)]:
        batcher.hold(Sound(time_s, samples, channels))
    sounds = batcher.release()
    np.testing.assert_allclose(
        [(each.time_s, each.end_s) for each in sounds], [(0, 0.2), (0.3, 0.4), (0.4, 0.6)]
    )
    np.testing.assert_array_equal(sounds[-1].pair, np.hstack([pair, pair]))
