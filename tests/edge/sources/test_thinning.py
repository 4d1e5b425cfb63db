from fractions import Fraction

import av
import numpy as np
import pytest

from roomseer_edge.sources.recordings import Recording
from roomseer_edge.sources.thinning import Thinner

STEADY_MS = range(0, 3080, 40)
UNEVEN_MS = np.cumsum(np.random.default_rng(0).integers(10, 90, 77)).tolist()


def write_with_b_frames(path, times_ms):
    with av.open(path, "w") as container:
        options = {"x264-params": "bframes=3:b-adapt=0"}
        stream = container.add_stream("h264", None, options, width=64, height=48, time_base=Fraction(1, 1000))
        for index, time_ms in enumerate(times_ms):
            image = np.zeros((48, 64, 3), np.uint8)
            image[10:30, index % 50 :][:, :9] = 200
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def frames_of(path):
    return [(frame.time_s, frame.image.tobytes()) for frame in Recording(path).frames()]


@pytest.mark.parametrize(
    ("name", "times_ms", "copies"),
    [("steady.mp4", STEADY_MS, 1), ("uneven.mkv", UNEVEN_MS, 1), ("joined.ts", STEADY_MS, 3)],
)
def test_a_recording_gives_the_same_frames_as_without_it(tmp_path, monkeypatch, name, times_ms, copies):
    path = write_with_b_frames(tmp_path / name, times_ms)
    path.write_bytes(path.read_bytes() * copies)
    thinned = frames_of(path)
    monkeypatch.setattr(Thinner, "prepare", lambda self, packet: None)
    assert thinned == frames_of(path)


def test_the_decoder_is_spared_frames(tmp_path):
    thinner, decoded = Thinner(10, start_s=0), 0
    with av.open(write_with_b_frames(tmp_path / "a.mp4", STEADY_MS)) as container:
        for packet in container.demux(video=0):
            thinner.prepare(packet)
            decoded += len(packet.decode())
    assert decoded < 0.8 * len(STEADY_MS)
