"""No GPU takes part: a stand-in for the session plays each provider, and each way in which one fails."""

import io
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest

from roomseer_edge.bundle import providers
from roomseer_edge.bundle.graph import CPU, CUDA, TENSORRT, Graph
from roomseer_edge.bundle.manifest import Manifest
from roomseer_edge.bundle.networks import BLAZEFACE, FACE_MESH
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.faces.blazeface import BlazeFace
from roomseer_edge.vision.detections import Detections
from support.loading import load_afresh


@pytest.fixture
def board(monkeypatch, tmp_path):
    board = SimpleNamespace(
        offered=[TENSORRT, CUDA, CPU], faults={}, options={}, engines=tmp_path / "engines"
    )

    class Session:
        def __init__(self, _model, _options, wanted, enable_fallback):
            wanted = dict((each, {}) if isinstance(each, str) else each for each in wanted)
            board.options |= wanted
            self.providers = [name for name in wanted if board.faults.get(name) != "missing"]
            self.fault = board.faults.get(self.providers[0])
            if self.fault == "fails to load":
                raise RuntimeError("out of\nmemory")

        def get_providers(self):
            return self.providers

        def run(self, _names, inputs):
            return [inputs["image"] + (self.fault == "answers wrongly")]

    monkeypatch.setenv("ROOMSEER_CACHE", str(tmp_path))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: board.offered)
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(Graph, "__init__", load_afresh)
    return board


def loaded(*names, model=b"weights"):
    self_test = io.BytesIO()
    np.savez(self_test, **{"input.image": np.ones(3), "output.0": np.ones(3)})
    members = {}
    bundle = Bundle(Manifest(version="1", tasks={}, sha256={}), members)
    for name in names:
        members |= {f"{name}.onnx": model, f"{name}.selftest.npz": self_test.getvalue()}
        bundle.graph(name)
    return bundle


def engine_folder(board, model):
    loaded(FACE_MESH, model=model)
    return Path(board.options[TENSORRT]["trt_engine_cache_path"])


@pytest.mark.parametrize(("first", "expected"), [(0, "tensorrt"), (1, "cuda"), (2, "cpu")])
def test_the_fastest_provider_on_offer_runs_the_networks(board, first, expected):
    board.offered = board.offered[first:]
    assert loaded(BLAZEFACE, FACE_MESH, "sounds/bank").provider == expected


@pytest.mark.parametrize("fault", ["missing", "fails to load", "answers wrongly"])
def test_a_faulty_provider_gives_way_to_the_next(board, fault):
    board.faults[TENSORRT] = fault
    assert loaded(BLAZEFACE).provider == "cuda"
    board.faults[CUDA] = fault
    assert loaded(BLAZEFACE).provider == "cpu"


def test_a_graph_that_is_wrong_everywhere_is_refused(board):
    board.faults = dict.fromkeys(board.offered, "answers wrongly")
    with pytest.raises(InputError, match="self-test"):
        loaded(BLAZEFACE)


def test_small_graphs_stay_on_the_cpu(board):
    assert loaded("sounds/bank", "faces/cascade").provider == "cpu"
    assert list(board.options) == [CPU]


def test_new_weights_or_a_new_runtime_never_get_an_old_engine(board, monkeypatch):
    first = engine_folder(board, b"first")
    assert engine_folder(board, b"first") == first != engine_folder(board, b"retrained")
    monkeypatch.setattr(onnxruntime, "__version__", "99.0")
    assert engine_folder(board, b"first") != first


def test_the_engines_that_were_used_longest_ago_are_pruned(board):
    folders = [engine_folder(board, bytes([number])) for number in range(providers.KEPT_ENGINES)]
    for age, folder in enumerate(folders):
        os.utime(folder, (age, age))
    engine_folder(board, bytes([0]))
    newest = engine_folder(board, b"new")
    assert set(board.engines.iterdir()) == {newest, folders[0], *folders[2:]}


def test_an_engine_that_does_not_load_is_built_again_next_time(board, caplog):
    folder = engine_folder(board, b"weights")
    (folder / "half-written.engine").touch()
    board.faults[TENSORRT] = "fails to load"
    loaded(FACE_MESH)
    assert not folder.exists()
    assert "out of memory" in caplog.text


def test_tensorrt_is_told_of_every_size_of_crop(board, monkeypatch):
    network, sides = BlazeFace(loaded(BLAZEFACE)), set()

    def note(_image, crop, _min_score):
        sides.update(crop.size_wh)
        return Detections.empty()

    monkeypatch.setattr(network, "detect", note)
    for width in range(1, 4000, 23):
        network.search(None, np.array([0, 0, width, width * 0.6]), 18, 0.35)
    assert board.options[TENSORRT]["trt_profile_min_shapes"] == f"image:1x{min(sides)}x{min(sides)}x3"
    assert board.options[TENSORRT]["trt_profile_max_shapes"] == f"image:1x{max(sides)}x{max(sides)}x3"
