import numpy as np
import pytest
from scipy import linalg, signal

from roomseer_edge.audio.frames import LPC_ORDER, PITCH_RANGE_HZ, frame_features
from roomseer_edge.core.chunks import Sound
from roomseer_edge.sources.recordings import read_samples
from roomseer_edge.tasks.sounds.clip import score_clip
from roomseer_edge.tasks.sounds.listener import Listener
from support.media import RATE, mixed, room_noise, smoke_alarm, write_wav

ALARM = mixed(room_noise(4), (1, smoke_alarm()))


def best(scores):
    return max(scores, key=scores.get)


def listen(bundle, samples, block):
    listener = Listener(bundle)
    blocks = [Sound(start / RATE, samples[start : start + block]) for start in range(0, len(samples), block)]
    return [heard for sound in blocks for heard in listener.push(sound)] + listener.finish()


@pytest.mark.parametrize("pitch_hz", [110, 220, 440])
def test_pitch_is_the_fundamental(pitch_hz):
    tone = signal.sawtooth(2 * np.pi * pitch_hz * np.arange(4000) / RATE).astype(np.float32)
    octaves = frame_features(tone).timbre[:, 0]
    np.testing.assert_allclose(PITCH_RANGE_HZ[0] * 2**octaves, pitch_hz, rtol=0.03)


def test_linear_prediction_finds_a_known_filter():
    noise = np.random.default_rng(0).normal(size=4 * RATE)
    samples = signal.lfilter([1], [1, 0.5, 0.6], noise).astype(np.float32)
    correlation = np.array([samples[lag:] @ samples[: len(samples) - lag] for lag in range(4)])
    expected = [
        linalg.solve_toeplitz(correlation[:order], correlation[1 : order + 1])[-1] for order in (1, 2, 3)
    ]
    np.testing.assert_allclose(
        frame_features(samples).timbre[:, -LPC_ORDER:].mean(axis=0)[:3], expected, atol=0.06
    )


def test_readings_do_not_depend_on_the_size_of_blocks(starter):
    whole, cut = listen(starter, ALARM, len(ALARM)), listen(starter, ALARM, 777)
    assert [heard.time_s for heard in whole] == [heard.time_s for heard in cut]
    np.testing.assert_allclose(
        [heard.features for heard in whole], [heard.features for heard in cut], atol=1e-2
    )


def test_gain_rate_and_channels_do_not_change_the_answer(starter, tmp_path):
    stereo = np.column_stack([signal.resample_poly(ALARM, 3, 1)] * 2) / 20
    changed = score_clip(starter, read_samples(write_wav(tmp_path / "a.wav", stereo, 48_000)))
    assert best(changed) == "alarm"
    assert changed["alarm"] == pytest.approx(score_clip(starter, ALARM)["alarm"], abs=0.02)


@pytest.mark.parametrize(("level", "label"), [(0, "silence"), (1e-4, "silence"), (0.02, "ambient")])
def test_steady_noise_is_silence_or_ambient_from_start_to_end(starter, level, label):
    assert {best(heard.scores) for heard in listen(starter, room_noise(3, level), 1600)} == {label}


def test_a_gap_keeps_later_sound_at_its_own_time(starter):
    listener = Listener(starter)
    readings = listener.push(Sound(0, room_noise(2))) + listener.push(Sound(60, ALARM))
    assert 61 <= next(heard.time_s for heard in readings if best(heard.scores) == "alarm") <= 62
