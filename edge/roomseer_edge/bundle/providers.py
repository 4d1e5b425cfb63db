"""Where a graph runs: on TensorRT, CUDA or the CPU."""

import hashlib
import logging
import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnxruntime

from roomseer_edge.bundle.graph import CPU, CUDA, TENSORRT, Graph
from roomseer_edge.bundle.networks import GPU_GRAPHS
from roomseer_edge.core.files import cache_dir

KEPT_ENGINES = 6
"""The networks of the running bundle, the one before and the one on trial."""

_TENSORRT_PROFILE = ("trt_profile_min_shapes", "trt_profile_opt_shapes", "trt_profile_max_shapes")
_TENSORRT_OPTIONS = {"trt_engine_cache_enable": "True", "trt_max_workspace_size": str(256 * 2**20)}
# The default tries every algorithm anew whenever the size of the crop changes.
_CUDA = (CUDA, {"cudnn_conv_algo_search": "HEURISTIC", "arena_extend_strategy": "kSameAsRequested"})

logger = logging.getLogger(__name__)


def load_graph(name: str, model: bytes, self_test: Callable[[Graph], None]) -> Graph:
    """The graph on the fastest provider where it loads and `self_test` does not raise."""
    offered = onnxruntime.get_available_providers() if name in GPU_GRAPHS else []
    attempts = {TENSORRT: partial(_on_tensorrt, name, model), CUDA: partial(Graph, model, [_CUDA, CPU])}
    for provider, load in attempts.items():
        if provider in offered:
            try:
                graph = load()
                self_test(graph)
                return graph
            except Exception as error:  # ONNX Runtime's errors share no narrower base class
                cause = " ".join(str(error).split())
                logger.warning("%s cannot run %s, so a slower provider will: %s", provider, name, cause)
    graph = Graph(model)
    self_test(graph)
    return graph


def _on_tensorrt(name: str, model: bytes) -> Graph:
    options = _TENSORRT_OPTIONS | dict(zip(_TENSORRT_PROFILE, GPU_GRAPHS[name].tensorrt_shapes, strict=False))
    folder = _engine_folder(model + repr(options).encode())
    try:
        return Graph(model, [(TENSORRT, options | {"trt_engine_cache_path": str(folder)}), _CUDA, CPU])
    except Exception:
        # An engine that a power cut left half written, or that another TensorRT built, would fail for ever.
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _engine_folder(recipe: bytes) -> Path:
    """TensorRT's own cache key ignores the weights, so a retrained model would get the old engine."""
    engines = cache_dir() / "engines"
    folder = engines / f"{hashlib.sha256(recipe).hexdigest()[:16]}-{onnxruntime.__version__}"
    folder.mkdir(parents=True, exist_ok=True)
    os.utime(folder)
    others = sorted(set(engines.iterdir()) - {folder}, key=os.path.getmtime, reverse=True)
    for stale in others[KEPT_ENGINES - 1 :]:
        shutil.rmtree(stale, ignore_errors=True)
    return folder
