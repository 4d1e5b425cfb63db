"""`reactions`, from training to each of its modes."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import roomseer_edge
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.errors import InputError
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.tasks.parts import Context
from roomseer_edge.tasks.reactions.pair import PAIR_COLUMNS, PairWatcher
from roomseer_edge.tasks.reactions.reporter import create
from roomseer_export.bundle import build_bundle, write_bundle
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.reactions import train
from roomseer_trainer.tasks.reactions.tracks import read_table
from support.gestures import LAG_STEPS, drawn_people, hand_heights, hands_at, moment_with_faces
from support.in_process import json_lines, refusal, roomseer

COLUMNS = ["p1_brow_up", "p2_brow_up"]


def table(path, poses, columns=COLUMNS):
    np.savetxt(path, poses, "%.5f", ",", header=",".join(columns), comments="")
    return path


def fitted(data, starter):
    write_bundle(
        build_bundle("1", [train(data, TrainOptions(starter))], {}), path := data.with_suffix(".zip")
    )
    return path


def frame_at(step, heights):
    return Frame(step / 10, drawn_people(*map(hands_at, heights)))


@pytest.fixture(scope="module")
def of_table(tmp_path_factory, starter):
    poses = hand_heights(330, 0) + np.random.default_rng(0).normal(0, 0.02, (330, 2))
    return fitted(table(tmp_path_factory.mktemp("table") / "known.csv", poses), starter)


@pytest.fixture(scope="module")
def of_blobs(tmp_path_factory, starter):
    watcher, poses = PairWatcher(), {}
    for step, heights in enumerate(np.unique(every := hand_heights(330, 0), axis=0)):
        watcher.add_frame(frame_at(step, heights))
        poses[tuple(heights)] = watcher.measure(moment_with_faces(step / 10, 2))
    rows = np.array([poses[tuple(each)] for each in every]) + np.random.default_rng(0).normal(
        0, 0.02, (330, 30)
    )
    return fitted(table(tmp_path_factory.mktemp("blobs") / "known.csv", rows, PAIR_COLUMNS), starter)


def reacted(mode, bundle, folder, *arguments):
    roomseer("react", mode, *arguments, "--bundle", bundle, "--out", folder / "out.csv")
    return read_table(folder / "out.csv").sequences["1"]


def published(bundle, heights):
    reporter, notices = create(Context(Bundle.read(bundle), Config(), new_id=str)), []
    for step, each in enumerate(heights):
        reporter.add_chunk(frame_at(step, each))
        notices += reporter.add_moment(moment_with_faces(step / 10, len(each)))
    return [notice.fields for notice in notices]


def test_it_foresees_new_tracks_better_than_the_simple_ways(of_table, tmp_path):
    (figures,) = json_lines(
        "evaluate", of_table, "reactions", table(tmp_path / "new.csv", hand_heights(200, 1)), "--json"
    )
    for errors in figures["rms_error"].values():
        assert errors["cem"] < 0.9 * min(errors["constant_velocity"], errors["standing_still"])


def test_interaction_imagines_the_answer_from_the_actor_alone(of_table, tmp_path):
    real = hand_heights(150, 1)
    made = reacted(
        "interact",
        of_table,
        tmp_path,
        table(tmp_path / "actor.csv", list(enumerate(real[:, 0])), ["frame", COLUMNS[0]]),
    )
    np.testing.assert_allclose(made[:, 0], real[:, 0])
    assert np.std(made[:, 1] - real[:, 1]) < 0.3 * real[:, 1].std()


def test_feedback_carries_a_track_through_a_gap(of_table, tmp_path):
    real = hand_heights(60, 1)
    gap = np.argmax(real[:, 1] < 5) + np.arange(LAG_STEPS)
    gapped = real.copy()
    gapped[gap, 1] = np.nan
    made = reacted("feedback", of_table, tmp_path, table(tmp_path / "gap.csv", gapped))
    np.testing.assert_allclose(made, real, atol=0.5)


def test_a_simulation_keeps_moving_within_what_was_seen(of_table, tmp_path):
    made = reacted("simulate", of_table, tmp_path)
    assert made.shape == (1000, 2)
    assert np.abs(made - 3).max() < 2.1
    assert made[-200:].std(axis=0).min() > 0.3


@pytest.mark.parametrize("kind", ["of_table", "of_blobs"])
def test_a_simulation_is_drawn(kind, request, tmp_path):
    out = tmp_path / "drawn.mp4"
    roomseer("react", "simulate", "--steps", 3, "--bundle", request.getfixturevalue(kind), "--out", out)
    assert [frame.image[40:].max() > 150 for frame in Recording(out).frames()] == [True] * 3


def test_a_device_foresees_the_answer_and_is_surprised_by_another(of_blobs):
    actor = np.array([5] * 17 + [4, 3, 2] + [1] * 10)
    usual = published(of_blobs, np.column_stack([actor, np.roll(actor, LAG_STEPS).clip([5] * 4 + [0] * 26)]))
    ignored = published(of_blobs, np.column_stack([actor, np.full(30, 5)]))
    assert usual[1]["predicted"] == "raise_hand"
    assert usual[0]["surprise"] is None
    assert usual[2]["surprise"] < 0.7 < ignored[2]["surprise"]


def test_a_device_publishes_no_position_and_nothing_of_an_empty_room(of_blobs):
    (fields,) = published(of_blobs, [[5]] * 10 + [[]] * 20)
    assert fields.keys() == {"partner", "predicted", "surprise"}
    assert (fields["partner"], fields["surprise"]) == ("imagined", None)
    schema = json.loads((Path(roomseer_edge.__file__).parent / "schemas" / "reaction.json").read_text())
    jsonschema.validate({"v": 1, "time": "", "stream": "s", "t": 0, "bundle": "1", **fields}, schema)


def test_a_device_says_when_it_cannot_measure_the_tracks(of_table, caplog):
    assert published(of_table, [[5, 5]] * 10) == []
    assert "stays silent" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("p1_x,p2_x\n1,2\n2,3\n3,\n", "unequal length: p1 has 3 steps and p2 has 2"),
        ("p1_x,p2_x\n" + "1,2\n2,3\n" * 20, "has 40 steps"),
        ("p1_x,p2_x\n" + "1,2\n2,2\n" * 200, "no movement of p2"),
        ("p1_x,p1_y\n1,2\n", "no column for p2"),
        ("", "no table.*a row for each step"),
        ("p1_x\n1\n", "no table.*a row for each step"),
        ("a,b\n1,2\n", "0 columns of tracks"),
        ("frame,p1_x,p2_x\n0,1,2\n2,2,3\n", "row 3: frame 2 follows frame 0"),
        ("p1_x,p2_x\n1,2\n2,up\n", "row 3: 'up' is not a number"),
    ],
)
def test_bad_tracks_are_refused(text, cause, starter, tmp_path):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        train(tmp_path / "bad.csv", TrainOptions(starter))


def test_the_command_refuses_what_it_cannot_do(of_table, tmp_path):
    other, out = table(tmp_path / "other.csv", [[1, 2]], ["p1_x", "p2_x"]), tmp_path / "out.csv"
    assert "gives no p1_brow_up" in refusal("react", "interact", other, "--bundle", of_table, "--out", out)
    assert "is the file to be read" in refusal("react", "feedback", other, "--out", other)
    assert "needs a file" in refusal("react", "interact", "--out", out)
    assert "no `reactions`" in refusal("react", "simulate", "--bundle", STARTER_PATH, "--out", out)
    assert not out.exists()


def test_a_raised_hand_is_found_in_a_real_clip(data, tmp_path):
    poses = reacted("track", STARTER_PATH, tmp_path, data / "intel-sample-videos" / "asl-no.mp4")
    left_y, right_y = (poses[:, PAIR_COLUMNS.index(f"p1_{side}_hand_y")] for side in ("left", "right"))
    assert np.nanmin(left_y) < 1.5 < 3.5 < np.nanmin(right_y)
