import tracemalloc

import numpy as np
import pytest

from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ as RATE
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.readings import Moment
from roomseer_edge.sources.recordings import Recording, read_samples
from roomseer_edge.tasks.sounds.clip import score_blocks, score_clip
from roomseer_trainer.tasks import packed, recorded
from roomseer_trainer.tasks.sounds import clips, evaluation
from roomseer_trainer.tasks.sounds.clips import read_clips
from support.in_process import json_lines
from support.media import smoke_alarm, write_wav


def noise(seconds, seed=0):
    return np.random.default_rng(seed).normal(0, 0.05, round(seconds * RATE))


def label(folder, rows):
    lines = ["file,label,start_s,end_s", *(",".join(map(str, row)) for row in rows)]
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture
def decoded_s(monkeypatch):
    """The length of each block that is decoded."""
    lengths, sounds = [], Recording.sounds

    def counted(self):
        for sound in sounds(self):
            lengths.append(len(sound.samples) / RATE)
            yield sound

    monkeypatch.setattr(Recording, "sounds", counted)
    return lengths


def test_clips_are_exact_however_they_overlap(tmp_path):
    whole = read_samples(write_wav(tmp_path / "a.wav", noise(200.5)))
    spans = [(0, 200.5), (1, 2), (9.5, 20), (10, 30.25), (12, 13), (199, 200.6)]
    found = read_clips(label(tmp_path, [("a.wav", f"c{n}", *span) for n, span in enumerate(spans)]))
    for clip, (start_s, end_s) in zip(found, spans, strict=True):
        np.testing.assert_array_equal(clip.samples, whole[round(start_s * RATE) : round(end_s * RATE)])


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        ((9, 11), "past the end"),
        ((10, ""), "past the end"),
        ((30, 31), "past the end"),
        ((1, 1.00001), "short"),
    ],
)
def test_a_span_that_does_not_fit_is_named(tmp_path, starter, span, cause):
    write_wav(tmp_path / "a.wav", noise(10))
    label(tmp_path, [("a.wav", "knock", *span)])
    for read in (read_clips, lambda data: evaluation.evaluate(starter, data)):
        with pytest.raises(InputError, match=f"row 2: .*{cause}"):
            read(tmp_path)


def test_each_file_is_decoded_once_up_to_its_last_span_in_any_order_of_rows(tmp_path, starter, decoded_s):
    for number in range(5):
        write_wav(tmp_path / f"{number}.wav", noise(60, number))
    rows = [(f"{number}.wav", "knock", start, start + 0.2) for start in (15, 2) for number in range(5)]
    by_time = read_clips(label(tmp_path, rows))
    evaluation.evaluate(starter, tmp_path)
    assert sum(decoded_s) < 2 * 5 * 21
    by_file = read_clips(label(tmp_path, sorted(rows)))
    assert [clip.samples.tobytes() for clip in by_time] == [clip.samples.tobytes() for clip in by_file]


def test_a_long_clip_is_sampled_from_all_over_without_clicks(tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "PIECES_PER_CLASS", 6)
    monkeypatch.setattr(clips, "PIECE_SAMPLES", RATE)
    time_s = np.arange(300 * RATE) / RATE
    write_wav(tmp_path / "hum/a.wav", time_s / 600 * np.cos(2 * np.pi * 50.013 * time_s))
    found = []
    assert peak_bytes(lambda: found.extend(read_clips(tmp_path))) < 4 * len(time_s) * 0.7
    (clip,) = found
    assert len(clip.samples) == pytest.approx(6 * RATE, rel=0.05)
    assert clip.samples[:RATE].max() < 0.2 < 0.3 < clip.samples[-RATE:].max()
    assert np.abs(np.diff(clip.samples)).max() < 0.02


def test_the_one_sound_in_a_muted_recording_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "PIECES_PER_CLASS", 3)
    write_wav(tmp_path / "bang/a.wav", np.pad(noise(1), 100 * RATE))
    assert read_clips(tmp_path)[0].samples.any()


def test_a_clip_scores_the_same_in_blocks(starter):
    samples = np.float32(np.concatenate([noise(1), smoke_alarm()]))
    in_blocks = score_blocks(starter, np.array_split(samples, 7))
    assert in_blocks == pytest.approx(score_clip(starter, samples), abs=1e-4)


def test_listening_for_longer_takes_no_more_memory(tmp_path):
    def peak(seconds):
        path = write_wav(tmp_path / "a.wav", noise(seconds))
        return peak_bytes(lambda: json_lines("listen", path, "--json", "--bundle", STARTER_PATH))

    peak(1)
    assert peak(70) < peak(30) + 2**20


def test_a_recording_is_played_no_further_than_its_labels_need(tmp_path, starter, monkeypatch):
    monkeypatch.setattr(recorded, "_STOP_STEP_S", 4)
    write_wav(tmp_path / "a.wav", noise(16))
    recordings = recorded.read_recordings(label(tmp_path, [("a.wav", "b", 0.5, 1), ("a.wav", "a", 0, 0.5)]))
    (whole,), (part,) = (recorded.play(starter, ["sounds"], recordings, [], only) for only in (False, True))
    assert [span.label for span in part.spans] == ["a", "b"]
    assert len(part.moments) < 130 < len(whole.moments)
    assert repr(part.moments[:50]) == repr(whole.moments[:50])


def test_packed_moments_read_like_a_list_and_are_never_all_open(monkeypatch):
    monkeypatch.setattr(packed, "PAGE_TICKS", 50)
    moments = [Moment(tick / 10, None, None) for tick in range(10_025)]
    found = packed.PackedMoments(*packed.pack(moments), [Moment])
    assert (len(found), found[-1], found[45:120]) == (len(moments), moments[-1], moments[45:120])
    assert found[10_000:20_000] == moments[10_000:]
    assert peak_bytes(lambda: sum(1 for _ in found)) < peak_bytes(lambda: list(found)) / 4
    assert list(found) == moments
