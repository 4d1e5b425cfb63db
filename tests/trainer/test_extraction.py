"""The cache of extracted features."""

import os
import stat
from dataclasses import replace

import numpy as np
import pytest

from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.core.readings import Heard
from roomseer_export.bundle import rebuild_bundle
from roomseer_export.fitted import FittedTask
from roomseer_trainer.extraction import cache, extract
from roomseer_trainer.extraction.encoding import decode, encode
from roomseer_trainer.extraction.models import Models
from roomseer_trainer.software import software_versions
from roomseer_trainer.tasks.sounds import evaluation
from support.in_process import json_lines, roomseer
from support.media import smoke_alarm, write_wav, zipper


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ROOMSEER_FEATURE_CACHE", str(tmp_path))
    return tmp_path / "features"


@pytest.fixture
def computed():
    """Extracts one call, and says whether that took any work."""
    done = []

    def work(*call):
        done.append(call)
        return "result"

    def check(*call):
        done.clear()
        assert extract(work, [call], "Working") == ["result"]
        return bool(done)

    return check


def test_an_interrupted_run_does_only_the_rest_and_gives_the_same(tmp_path, monkeypatch):
    for seed in range(4):
        write_wav(tmp_path / f"data/other/{seed}.wav", zipper(seed))
    write_wav(tmp_path / "data/alarm/a.wav", smoke_alarm())
    command = ("evaluate", STARTER_PATH, "sounds", tmp_path / "data", "--json", "--jobs", 1)
    score_blocks, scored = evaluation.score_blocks, []

    def interrupted_once(bundle, blocks):
        scored.append(blocks)
        if len(scored) == 4:
            raise KeyboardInterrupt
        return score_blocks(bundle, blocks)

    monkeypatch.setattr(evaluation, "score_blocks", interrupted_once)
    roomseer(*command, status=130)
    resumed = json_lines(*command)
    assert len(scored) == 4 + 2
    monkeypatch.setenv("ROOMSEER_FEATURE_CACHE", str(tmp_path / "empty"))
    assert json_lines(*command) == resumed
    assert len(scored) == 4 + 2 + 5


def test_a_file_is_known_by_its_content(computed, tmp_path):
    (path := tmp_path / "a.wav").write_text("one")
    before = path.stat()
    assert computed(path)
    path = path.rename(tmp_path / "b.wav")
    assert not computed(path)
    path.write_text("two")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert computed(path)


def test_other_settings_or_software_compute_anew(computed, monkeypatch):
    calls = [(1,), (1.0,), ("1",), ([1],), (np.zeros(2),), (np.zeros((2, 1)),), (np.ones(2),)]
    assert all(computed(*call) for call in calls)
    assert not any(computed(*call) for call in calls)
    monkeypatch.setitem(software_versions(), "roomseer", "newer")
    assert computed(1)


@pytest.mark.parametrize("package", ["roomseer_edge", "roomseer_export", "roomseer_trainer"])
def test_a_change_in_any_package_that_computes_is_other_software(package, tmp_path, monkeypatch):
    before = software_versions()["roomseer"]
    monkeypatch.setattr(f"{package}.__path__", [str(tmp_path)])
    assert software_versions.__wrapped__()["roomseer"] != before


def test_only_the_models_that_are_read_count(computed, starter):
    task = FittedTask.from_bundle(starter, "faces")
    stricter = task.entry.model_copy(update={"settings": task.entry.settings | {"threshold": 99.0}})
    before, after = (
        rebuild_bundle(version, starter, [replace(task, entry=entry)], replace=True)
        for version, entry in (("1", task.entry), ("2", stricter))
    )
    assert [computed(Models.of(bundle, ["sounds"])) for bundle in (before, after)] == [True, False]
    assert [computed(Models.of(bundle, ["faces"])) for bundle in (before, after)] == [True, True]


@pytest.mark.parametrize("damage", [lambda stored: b"", lambda stored: stored[:-1] + b"?"])
def test_a_damaged_entry_is_computed_again(computed, folder, damage):
    computed(1)
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [computed(1), computed(1)] == [True, False]


def test_the_cache_is_private_and_bounded(computed, folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 50_000)
    folder.mkdir(0o755)
    extract(abs, [(number,) for number in range(100)], "Working")
    assert 0 < len(list(folder.iterdir())) <= 50_000 / 4096
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_an_entry_that_is_long_unused_goes(computed, folder):
    computed(1)
    os.utime(next(folder.iterdir()), (0, 0))
    computed(2)
    assert len(list(folder.iterdir())) == 1


def test_a_cache_that_cannot_be_written_costs_one_warning(folder, caplog):
    folder.write_text("in the way")
    assert extract(abs, [(-1,), (-2,)], "Working") == [1, 2]
    assert caplog.text.count("cannot be resumed") == 1


def test_values_come_back_exactly_and_only_as_the_kinds_allowed():
    heard = Heard(0.1 + 0.2, {"a": np.float32(0.1)}, -np.inf, np.nan, np.eye(2, 3, dtype=np.uint8).T, -0.0)
    value = {1: (heard, None), "array": [True, np.empty((0, 3))]}
    assert repr(decode(encode(value), [Heard])) == repr(value)
    with pytest.raises(KeyError):
        decode(encode(value), [])
