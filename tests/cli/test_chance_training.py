"""`train` fails on data from which nothing can be learned."""

from itertools import permutations

import pytest

from support.drawn_faces import write_face_video
from support.in_process import printed

LABELS = ["neutral", "happiness", "surprise"]


@pytest.mark.usefixtures("networks")
def test_expressions_no_better_than_chance_leave_a_report_and_nothing_to_export(tmp_path, caplog):
    """Each actor pairs the labels with the looks in another way."""
    rows, out = ["file,label,subject,start_s,end_s"], tmp_path / "fitted"
    for actor, looks in enumerate(permutations(["neutral", "smile", "gape"])):
        write_face_video(tmp_path / f"{actor}.mp4", looks, actor)
        rows += [f"{actor}.mp4,{label},{actor},{2 * n + 0.5},{2 * n + 0.9}" for n, label in enumerate(LABELS)]
    (tmp_path / "labels.csv").write_text("\n".join(rows))

    options = "--out", out, "--model", "nb", "--jobs", 1
    with caplog.at_level("INFO"):
        output, errors = printed("train", "expressions", tmp_path, *options, status=1)

    assert "no better than chance: always answering `happiness` gives 33.3%" in errors
    assert "roomseer export" not in output + errors + caplog.text
    assert [path.name for path in out.iterdir()] == ["expressions.report.html"]
    assert "No better than chance" in (out / "expressions.report.html").read_text("utf-8")
