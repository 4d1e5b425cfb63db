"""The same results from one process, several, and a cluster."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import distributed
import numpy as np
import psutil
import pytest
from joblib.externals.loky import get_reusable_executor

from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.core.errors import InputError
from roomseer_edge.sources.pictures import read_picture
from roomseer_export.fitted import FittedTask
from roomseer_trainer import cluster, parallel
from roomseer_trainer.extraction import extract
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.learn.search import StochasticStructureSearch
from roomseer_trainer.learn.validation import held_out_scores
from roomseer_trainer.parallel import in_parallel, workers
from roomseer_trainer.tasks import sounds
from roomseer_trainer.tasks.recorded import play, read_recordings
from support.in_process import refusal, roomseer
from support.media import write_wav, zipper


@pytest.fixture(scope="module")
def scheduler():
    """Its worker has a process and a working folder of its own."""
    settings = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}  # its health page cannot be turned off
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, scheduler_kwargs=quiet, **settings
    ) as local:
        with distributed.Client(local, set_as_default=False) as client:
            client.run(os.chdir, "/")
        yield local.scheduler_address
    get_reusable_executor().shutdown()


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(parallel, "WORTH_STARTING_S", 0)


@pytest.fixture
def places(eager, scheduler, tmp_path, monkeypatch):
    """Yields the options for each place, with an empty cache."""

    def each():
        for name, options in enumerate([{"jobs": 1}, {"jobs": 2}, {"scheduler": scheduler}]):
            monkeypatch.setenv("ROOMSEER_FEATURE_CACHE", str(tmp_path / f"cache-{name}"))
            yield options

    monkeypatch.chdir(tmp_path)
    return each()


def test_work_leaves_this_process_and_comes_back_in_order(places):
    is_here = []
    for options in places:
        with workers(**options):
            assert in_parallel(pow, [(number, 2) for number in range(30)]) == [n**2 for n in range(30)]
            is_here.append(os.getpid() in in_parallel(os.getpid, [()] * 4))
    assert is_here == [True, False, False]


def test_only_long_work_is_handed_over(monkeypatch):
    with workers(2):
        assert set(in_parallel(os.getpid, [()] * 1000)) == {os.getpid()}
        monkeypatch.setattr(parallel.time, "process_time", iter(range(0, 100, 10)).__next__)
        first, *others = in_parallel(os.getpid, [()] * 3)
    assert first == os.getpid() not in others


def test_training_gives_the_same_bits_everywhere(places, monkeypatch):
    monkeypatch.setattr(sounds, "MIN_TAKES", 20)
    for seed in range(2):
        write_wav(Path(f"data/zipper/{seed}.wav"), zipper(seed)[:4000])
    results = []
    for options in places:
        ((name, value),) = options.items()
        roomseer("train", "sounds", "data", "--out", "out", "--base", STARTER_PATH, f"--{name}", value)
        (task,) = FittedTask.load_all(Path("out"))
        results.append({name: table.tobytes() for name, table in task.tables.items()})
    assert results[0] == results[1] == results[2]


def test_recordings_at_relative_paths_are_perceived_alike_everywhere(places, starter):
    for seed in range(2):
        write_wav(Path(f"data/zipper/{seed}.wav"), zipper(seed))
    results = []
    for options in places:
        with workers(**options):
            scenes = play(starter, ["sounds"], read_recordings(Path("data")))
        heard = [moment.heard for scene in scenes for moment in scene.moments if moment.heard]
        results.append([(each.scores, each.features.tobytes()) for each in heard])
    assert results[0] == results[1] == results[2] != []


def test_folds_and_chains_give_the_same_bits_everywhere(places):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 6)).cumsum(axis=1)
    samples = Samples(features[:200], features[:200, 1] * features[:200, 4] > 1, features[200:])
    learner, results = StochasticStructureSearch(iterations=60, chains=3), []
    for options in places:
        with workers(**options):
            scores = held_out_scores(learner, samples, samples.folds(0)[:2])
            results.append((scores.tobytes(), learner.fitted_to(samples).predict_proba(features).tobytes()))
    assert results[0] == results[1] == results[2]


def test_a_workers_refusal_is_one_line(places, tmp_path):
    (torn := tmp_path / "torn.png").write_text("torn")
    for options in places:
        with pytest.raises(InputError) as caught, workers(**options):
            in_parallel(read_picture, [(torn,)] * 2)
        assert str(caught.value) == f"{torn}: not a picture that can be decoded. Save it as JPEG or PNG."


def test_a_file_that_the_cluster_cannot_see_is_named(scheduler, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [write_wav(Path(f"{seed}.wav"), zipper(seed)) for seed in range(2)]  # relative, so only ours
    with pytest.raises(InputError, match=r"\d.wav: is missing or different"), workers(scheduler=scheduler):
        extract(os.path.getsize, [(path,) for path in paths], "Measuring")


def test_a_cluster_with_other_software_is_refused(scheduler, monkeypatch):
    monkeypatch.setitem(cluster.software_versions(), "numpy", "0.1")
    assert "has another numpy" in refusal("fit", "a.csv", "--scheduler", scheduler)


def test_a_worker_without_roomseer_is_refused(scheduler):
    with distributed.Client(scheduler, set_as_default=False) as client:
        client.run(exec, "import sys; sys.modules['roomseer_trainer.software'] = None", {})
        try:
            assert "cannot load roomseer" in refusal("fit", "a.csv", "--scheduler", scheduler)
        finally:
            client.run(exec, "import sys; del sys.modules['roomseer_trainer.software']", {})


def test_a_scheduler_that_cannot_be_used_is_refused(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        for each in (address, address.replace("tcp", "smoke")):
            assert "no Dask scheduler answers" in refusal("fit", "a.csv", "--scheduler", each)
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert 'pip install ".[dask]"' in refusal("fit", "a.csv", "--scheduler", address)


def test_ctrl_c_ends_busy_workers(tmp_path):
    script = """
import os, signal, sys, time
from roomseer_trainer import parallel

def work():
    print("busy", flush=True)
    time.sleep(600)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background inherits SIG_IGN
parallel.WORTH_STARTING_S = 0
try:
    with parallel.workers(2):
        parallel.in_parallel(work, [()] * 4)
except KeyboardInterrupt:
    sys.exit(130)
"""
    # Three processes would spend most of this test on importing the real one, which no worker here uses.
    (tmp_path / "sklearn").mkdir()
    for name in ("__init__.py", "cluster.py"):
        (tmp_path / "sklearn" / name).touch()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, start_new_session=True, **pipes
    ) as run:
        try:
            assert run.stdout.readline() and run.stdout.readline()
            children = psutil.Process(run.pid).children()
            os.killpg(run.pid, signal.SIGINT)
            _, errors = run.communicate(timeout=60)  # the pipes close only once every child has ended
        finally:
            run.kill()
    assert len(children) >= 2
    assert (run.returncode, errors) == (130, "")
