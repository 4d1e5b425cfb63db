"""What must hold for a device to run for a year."""

import subprocess
import sys

import numpy as np
import pytest

from roomseer_edge.bundle.graph import Graph
from roomseer_edge.bundle.networks import BLAZEFACE
from roomseer_edge.core.chunks import Sound
from roomseer_edge.tasks.sounds.listener import Listener
from support.media import room_noise

YEAR_S = 365 * 86400


@pytest.mark.parametrize("second_s", [0.95, 1.05])
def test_readings_keep_to_the_stream_when_small_gaps_add_up(starter, second_s):
    listener, samples = Listener(starter), room_noise(1)
    for block in range(20):
        sound = Sound(YEAR_S + block * second_s, samples)
        readings = listener.push(sound)
    assert readings[-1].time_s == pytest.approx(sound.end_s, abs=0.01)


def test_blazeface_shows_no_seam_where_its_halves_meet(networks):
    """Rolling a picture by the network's stride must roll its answer, though the seam stays where it is."""
    graph = Graph(networks[f"{BLAZEFACE}.onnx"])
    picture = np.zeros((1, 1280, 96, 3), np.uint8)
    picture[:, 624:656] = np.random.default_rng(0).integers(0, 256, (32, 96, 3))
    on_seam, clear = (graph(image=np.roll(picture, rows, axis=1))[1].reshape(320, 24) for rows in (0, 64))
    np.testing.assert_allclose(on_seam[140:180], clear[156:196], atol=1e-4)


SWAP_BUNDLES = """
import re
from pathlib import Path
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle

for _ in range(8):
    candidate = Bundle.read(STARTER_PATH)
    for name in ("faces/cascade", "sounds/embedding", "sounds/bank"):
        candidate.graph(name)
    running = candidate
    print(re.search(r"RssAnon:\\s+(\\d+)", Path("/proc/self/status").read_text())[1])
"""


def test_a_bundle_that_is_replaced_gives_its_memory_back():
    result = subprocess.run([sys.executable, "-c", SWAP_BUNDLES], capture_output=True, check=True)
    sizes_kb = [int(size) for size in result.stdout.split()]
    assert sizes_kb[-1] < sizes_kb[0] + 3000
