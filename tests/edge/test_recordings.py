from fractions import Fraction

import av
import numpy as np
import pytest

from roomseer_edge.sources.chunks import Frame, Sound
from roomseer_edge.sources.recordings import Recording, read_samples
from roomseer_edge.sources.replay import Replay
from roomseer_trainer.compose.video_file import write_video
from support.media import RATE, drawn_room, room_noise, write_wav


def write_frames(path, times_ms, rotation_deg=0):
    image = np.zeros((48, 64, 3), np.uint8)
    image[:16, :16] = 255
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", width=64, height=48, time_base=Fraction(1, 1000))
        if rotation_deg:
            stream.set_display_rotation(rotation_deg)
        for time_ms in times_ms:
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def test_a_file_has_a_variable_frame_rate(tmp_path):
    recording = Recording(write_frames(tmp_path / "a.mp4", [0, 30, 60, 110, 150, 900, 2000]))
    assert [frame.time_s for frame in recording] == pytest.approx([0, 0.11, 0.9, 2])


@pytest.mark.parametrize(
    ("anticlockwise_deg", "corner"), [(0, (0, 0)), (90, (-1, 0)), (180, (-1, -1)), (270, (0, -1))]
)
def test_a_phone_video_is_rotated(tmp_path, anticlockwise_deg, corner):
    frame, *_ = Recording(write_frames(tmp_path / "a.mp4", [0, 100], anticlockwise_deg))
    assert frame.image[corner].min() > 200


def test_frames_and_sound_come_in_time_order(tmp_path):
    write_video(tmp_path / "a: b.mp4", [drawn_room()] * 20, room_noise(2))
    chunks = list(Recording(tmp_path / "a: b.mp4"))
    assert {type(chunk) for chunk in chunks} == {Frame, Sound}
    assert [chunk.time_s for chunk in chunks] == sorted(chunk.time_s for chunk in chunks)


def test_sound_at_any_rate_keeps_its_length(tmp_path):
    assert len(read_samples(write_wav(tmp_path / "a.wav", np.zeros((44_100, 2)), 44_100))) == RATE


def test_a_loop_keeps_time_running(tmp_path):
    replay = iter(Replay(Recording(write_frames(tmp_path / "a.mp4", [0, 100])), loop=True))
    assert [next(replay).time_s for _ in range(5)] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])


def test_a_title_from_windows_does_not_stop_a_file(tmp_path):
    path = tmp_path / "a.wav"
    with av.open(path, "w") as container:
        container.metadata["title"] = "Buro"
        stream = container.add_stream("pcm_s16le", rate=RATE, layout="mono")
        block = av.AudioFrame.from_ndarray(np.zeros((1, RATE), np.int16), format="s16", layout="mono")
        block.sample_rate = RATE
        container.mux(stream.encode(block))
    path.write_bytes(path.read_bytes().replace(b"Buro", "Büro".encode("cp1252")))
    assert len(read_samples(path)) == RATE


def test_channels_in_opposite_phase_do_not_cancel(tmp_path):
    noise = room_noise(1, 0.1)
    np.testing.assert_allclose(
        read_samples(write_wav(tmp_path / "a.wav", np.column_stack([noise, -noise]))), noise
    )


def test_joined_recordings_keep_all_their_frames(tmp_path):
    part = write_frames(tmp_path / "a.ts", range(0, 1000, 100)).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 3)
    assert len(list(Recording(tmp_path / "joined.ts"))) == 30
