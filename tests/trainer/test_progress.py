import io
import logging
import sys

from roomseer_trainer import progress
from roomseer_trainer.progress import with_progress, working_on
from support.in_process import Terminal, printed
from support.waiting import wait_until


def test_a_pipe_is_told_at_once_and_then_of_the_innermost_stage(monkeypatch, capsys):
    monkeypatch.setattr(progress, "LINE_EVERY_S", 0.01)
    with working_on("Training", lines_to=(pipe := io.StringIO())):
        assert pipe.getvalue().startswith("Training (")
        for done in with_progress(range(2), "Reading"):
            wait_until(lambda done=done: f"Reading: {done} of 2 (" in pipe.getvalue())
    assert list(with_progress("ab", "Unasked")) == ["a", "b"]
    assert capsys.readouterr() == ("", "")


def test_a_terminal_gets_bars_instead_with_the_log_above_them(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(logging.getLogger(), "handlers", [handler := logging.StreamHandler()])
    with working_on("Training", lines_to=(pipe := io.StringIO())):
        for _ in with_progress(range(2), "Reading"):
            logging.warning("[bold]a class")
    assert "\x1b[2K[bold]a class\nTraining" in terminal.getvalue()
    assert "Reading" in terminal.getvalue()
    assert (pipe.getvalue(), handler.stream) == ("", terminal)


def test_train_and_retrain_speak_before_they_read_their_input_and_still_refuse_it_in_one_line(tmp_path):
    for word, command in {
        "Training": ["train", "sounds", tmp_path / "none", "--out", tmp_path, "--base", tmp_path / "no.zip"],
        "Retraining": ["retrain", "--site", tmp_path],
    }.items():
        output, errors = printed(*command, status=2)
        assert output.startswith(f"{word} (")
        assert len(errors.splitlines()) == 1
    output, errors = printed("retrain", "--json", "--site", tmp_path, status=2)
    assert (output, len(errors.splitlines())) == ("", 1)
