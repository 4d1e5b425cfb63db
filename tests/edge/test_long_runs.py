"""What must hold for a device to run for a year."""

import pytest

from roomseer_edge.sounds.listener import Listener
from roomseer_edge.sources.chunks import Sound
from support.media import room_noise

YEAR_S = 365 * 86400


@pytest.mark.parametrize("second_s", [0.95, 1.05])
def test_readings_keep_to_the_stream_when_small_gaps_add_up(starter, second_s):
    listener, samples = Listener(starter), room_noise(1)
    for block in range(20):
        sound = Sound(YEAR_S + block * second_s, samples)
        readings = listener.push(sound)
    assert readings[-1].time_s == pytest.approx(sound.end_s, abs=0.01)
