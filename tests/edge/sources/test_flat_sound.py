"""A microphone whose samples never vary, at any rate and in any number of channels."""

import numpy as np
import pytest

from roomseer_edge.core.chunks import Sound
from roomseer_edge.core.flatline import Flatline
from roomseer_edge.pipeline.sensor_status import SensorStatuses
from roomseer_edge.sources.recordings import Recording
from support.media import write_wav


def flat_s(path, samples, rate_hz):
    flatline, longest_s = Flatline(), 0
    for sound in Recording(write_wav(path, samples, rate_hz)).sounds():
        flatline.add(sound)
        longest_s = max(longest_s, flatline.duration_s)
    return longest_s


@pytest.mark.parametrize("rate_hz", [8000, 44_100])
@pytest.mark.parametrize("levels", [[0], [1], [8 / 2**15], [0.9, -0.2], [0.1, 0.2, -0.7, 0]])
def test_any_level_in_each_channel_is_flat(tmp_path, levels, rate_hz):
    assert flat_s(tmp_path / "a.wav", np.tile(levels, (3 * rate_hz, 1)), rate_hz) > 2


def test_the_faintest_noise_in_one_channel_is_not(tmp_path):
    noise = np.random.default_rng(0).integers(-1, 2, 48_000) / 2**15
    assert flat_s(tmp_path / "a.wav", np.column_stack([np.zeros(48_000), 0.2 + noise]), 16_000) == 0


def test_a_file_is_muted_after_a_minute_and_until_it_varies(tmp_path):
    recording = Recording(write_wav(tmp_path / "a.wav", np.full(62 * 16_000, 0.25)))
    statuses, muted_s = SensorStatuses(recording), []
    for sound in recording:
        statuses.note(sound)
        muted_s += [sound.end_s] * (statuses.statuses["microphone"] == "muted")
    assert muted_s[0] == pytest.approx(60, abs=0.6)
    statuses.note(Sound(62, np.linspace(0, 0.1, 1600)))
    assert statuses.statuses["microphone"] == "ok"
