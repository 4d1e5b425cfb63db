import numpy as np
import pytest

from roomseer_edge.audio.direction import SPEED_OF_SOUND_M_PER_S, DirectionFinder, azimuth_deg
from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.core.chunks import Sound
from support.command import payloads
from support.in_process import run_messages
from support.media import RATE, mixed, room_noise, write_wav

SPACING_M = 0.2


def bursts_from(angle_deg):
    dry = np.random.default_rng(0).normal(0, 0.05, 4 * RATE) * (np.arange(4 * RATE) % 3000 < 600)
    delay_s = SPACING_M * np.sin(np.radians(angle_deg)) / SPEED_OF_SOUND_M_PER_S
    late = np.fft.irfft(
        np.fft.rfft(dry) * np.exp(-2j * np.pi * np.fft.rfftfreq(len(dry), 1 / RATE) * delay_s)
    )
    return np.array(
        [mixed(room_noise(4, seed=seed), (0, channel)) for seed, channel in enumerate((late, dry))]
    )


@pytest.mark.parametrize("angle_deg", [-60, -7, 0, 33])
def test_the_angle_is_found_to_a_fraction_of_a_sample(angle_deg):
    pair = bursts_from(angle_deg)
    angles_deg = [
        azimuth_deg(each.delay_s, SPACING_M) for each in DirectionFinder().push(Sound(0, pair[0], pair))[3:]
    ]
    assert angles_deg == pytest.approx([angle_deg] * len(angles_deg), abs=1.5)


def test_unrelated_noise_has_no_direction():
    pair = np.random.default_rng(0).normal(size=(2, 5 * RATE))
    assert np.mean([each.delay_s is None for each in DirectionFinder().push(Sound(0, pair[0], pair))]) > 0.9


def test_state_gives_a_direction_only_when_the_spacing_is_known(tmp_path):
    clip, config = write_wav(tmp_path / "a.wav", bursts_from(30).T), tmp_path / "device.toml"
    config.write_text(f"microphone_spacing_m = {SPACING_M}")
    plain, spaced = (
        {
            state["direction_deg"]
            for state in payloads(run_messages(clip, "--bundle", STARTER_PATH, *more), "state")
        }
        for more in ((), ("--config", config))
    )
    assert (plain, spaced - {None}) == ({None}, {30})


def test_directions_do_not_depend_on_the_size_of_blocks():
    pair = np.hstack([bursts_from(angle_deg) for angle_deg in (-40, 10, 50)])
    finder, whole = DirectionFinder(), DirectionFinder().push(Sound(0, pair[0], pair))
    parts = [(start, pair[:, start : start + 777]) for start in range(0, pair.shape[1], 777)]
    cut = [each for start, part in parts for each in finder.push(Sound(start / RATE, part[0], part))]
    assert [each.delay_s for each in cut] == [each.delay_s for each in whole]
    assert [each.time_s for each in cut] == pytest.approx([each.time_s for each in whole])
