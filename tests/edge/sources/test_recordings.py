import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from scipy.io import wavfile

from roomseer_edge.core.chunks import Frame, Sound
from roomseer_edge.core.errors import InputError
from roomseer_edge.sources.recordings import Recording, read_samples
from roomseer_edge.sources.replay import Replay
from roomseer_trainer.compose.video_file import write_video
from support.media import RATE, drawn_room, room_noise, write_wav


def write_frames(path, times_ms, rotation_deg=0):
    image = np.zeros((48, 64, 3), np.uint8)
    image[:16, :16] = 255
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", width=64, height=48, time_base=Fraction(1, 1000))
        for time_ms in times_ms:
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    if rotation_deg:  # the track's display matrix, by hand, since older PyAV cannot write one
        content, turn = bytearray(path.read_bytes()), np.radians(rotation_deg)
        cos, sin = round(np.cos(turn)) << 16, round(np.sin(turn)) << 16
        struct.pack_into(">5i", content, content.index(b"tkhd") + 44, cos, -sin, 0, sin, cos)
        path.write_bytes(content)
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


@pytest.mark.parametrize(
    ("tag_deg", "setting_deg", "corner"), [(0, 90, (0, -1)), (90, 90, (0, 0)), (90, 270, (-1, -1))]
)
def test_the_setting_turns_a_video_clockwise_on_top_of_its_tag(tmp_path, tag_deg, setting_deg, corner):
    frame, *_ = Recording(write_frames(tmp_path / "a.mp4", [0, 100], tag_deg), rotation_deg=setting_deg)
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


def tone(duration_s=1, rate_hz=RATE):
    return 0.25 * np.sin(2 * np.pi * 440 * np.arange(duration_s * rate_hz) / rate_hz)


def write_encoded(path, codec, sound_s=4, video_s=0, options=None, **settings):
    with av.open(path, "w", options=options) as container:
        sound = container.add_stream(codec, rate=RATE, layout="mono", **settings)
        video = container.add_stream("mpeg4", rate=5, width=32, height=32) if video_s else None
        block = av.AudioFrame.from_ndarray(
            tone(sound_s)[None].astype(np.float32), format="flt", layout="mono"
        )
        block.sample_rate, block.pts = RATE, 0
        frames = [av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8)) for _ in range(5 * video_s)]
        for stream, parts in [(sound, [block]), (video, frames)][: 1 + bool(video)]:
            for part in [*parts, None]:
                container.mux(stream.encode(part))
    return path


def cut_off(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    return path


@pytest.mark.parametrize(
    ("name", "codec", "form"),
    [
        ("a.wav", "pcm_s24le", {}),
        ("a.aiff", "pcm_s16be", {}),
        ("a.flac", "flac", {}),
        ("a.mp3", "mp3", {}),
        ("a.ogg", "libopus", {}),
        ("a.mkv", "aac", {"video_s": 4}),
        ("a.mp4", "aac", {"video_s": 4, "options": {"movflags": "faststart"}}),
    ],
)
def test_a_recording_that_is_cut_off_is_read_with_one_warning(tmp_path, caplog, name, codec, form):
    path = write_encoded(tmp_path / name, codec, **form)
    whole = read_samples(path)
    assert list(Recording(path))
    assert not caplog.messages

    left = np.concatenate([chunk.samples for chunk in Recording(cut_off(path)) if isinstance(chunk, Sound)])
    assert 1.5 * RATE < len(left) < 3.5 * RATE
    np.testing.assert_array_equal(left[:RATE], whole[:RATE])
    (warning,) = caplog.messages
    assert warning.startswith(f"{path}: the recording is cut off")


def test_a_sound_track_may_be_shorter_than_its_video(tmp_path, caplog):
    chunks = list(Recording(write_encoded(tmp_path / "a.mkv", "aac", sound_s=1, video_s=4)))
    assert chunks[-1].time_s > 3.5
    assert not caplog.messages


def test_an_mp3_whose_length_is_guessed_is_not_called_cut_off(tmp_path, caplog):
    bare = {"write_xing": "0", "id3v2_version": "0"}
    parts = [
        write_encoded(tmp_path / "a.mp3", "mp3", options=bare, bit_rate=bit_rate).read_bytes()
        for bit_rate in (8_000, 160_000)
    ]
    (path := tmp_path / "joined.mp3").write_bytes(b"".join(parts))
    assert Recording(path).duration_s > len(read_samples(path)) / RATE + 1
    assert not caplog.messages


def test_a_file_that_cannot_be_opened_is_told_why(tmp_path):
    with pytest.raises(InputError, match="cut off, and lacks the index"):
        Recording(cut_off(write_encoded(tmp_path / "a.mp4", "aac")))
    (tmp_path / "a.wav").touch()
    with pytest.raises(InputError, match="is empty"):
        Recording(tmp_path / "a.wav")


@pytest.mark.parametrize(
    ("rate_hz", "channels", "dtype", "full_scale", "zero"),
    [
        (8_000, 1, np.uint8, 2**7, 2**7),
        (22_051, 2, np.int16, 2**15, 0),
        (192_000, 1, np.int32, 2**31, 0),
        (48_000, 4, np.float64, 1, 0),
        (16_000, 6, np.int16, 2**15, 0),
        (44_100, 9, np.float32, 1, 0),
    ],
)
def test_sound_is_the_same_in_any_form(tmp_path, rate_hz, channels, dtype, full_scale, zero):
    samples = np.tile(tone(1, rate_hz)[:, None] * full_scale + zero, channels)
    wavfile.write(tmp_path / "a.wav", rate_hz, samples.astype(dtype))
    np.testing.assert_allclose(read_samples(tmp_path / "a.wav")[50:-50], tone()[50:-50], atol=0.01)


def test_floats_in_the_range_of_integers_are_refused(tmp_path):
    with pytest.raises(InputError, match="beyond full scale"):
        read_samples(write_wav(tmp_path / "a.wav", tone() * 2**15))
