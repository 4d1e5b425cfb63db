"""One ONNX graph, ready to run."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import onnxruntime

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.memory import return_freed_memory

TENSORRT, CUDA, CPU = "TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"

Provider = str | tuple[str, dict[str, str]]
"""A provider's name, with or without options."""

_ARENA_BYTES = 16 * 2**20
"""One piece that holds the largest run, so that all reuse the same pages. Its index takes 1/32 of this."""

# Graphs run one at a time, so they share one scratch space, and a second bundle needs no more of it.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    onnxruntime.OrtArenaCfg({"initial_chunk_size_bytes": _ARENA_BYTES}),
)

_HAS_MEMORY_FILES = hasattr(os, "memfd_create") and Path("/proc/self/fd").is_dir()
"""False on macOS, and in conda's Python."""


class Graph:
    """A loaded ONNX graph. Call it with inputs by name; it returns the outputs in the graph's order."""

    def __init__(self, model: bytes, providers: Sequence[Provider] = (CPU,)) -> None:
        options = onnxruntime.SessionOptions()
        # The models are small: worker threads would cost more than they save.
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.log_severity_level = 4  # failures reach us as exceptions
        options.add_session_config_entry("session.use_env_allocators", "1")
        # Weights stay out of the arena, which never gives memory back.
        options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
        # A pattern is planned and kept for every shape of input, and crops come in ever new shapes.
        options.enable_mem_pattern = False
        with _loadable(model, providers) as source:
            # ONNX Runtime's own fallback prints to standard output, and skips the self-test.
            self._session = onnxruntime.InferenceSession(
                source, options, list(providers), enable_fallback=False
            )
        return_freed_memory()

    @property
    def provider(self) -> str:
        """`tensorrt`, `cuda` or `cpu`. One whose libraries are missing is dropped without an error."""
        return str(self._session.get_providers()[0]).removesuffix("ExecutionProvider").lower()

    def __call__(self, **inputs: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(None, inputs)
        return outputs

    def __del__(self) -> None:
        self._session = None
        return_freed_memory()


@contextmanager
def _loadable(model: bytes, providers: Sequence[Provider]) -> Iterator[bytes | str]:
    """A session keeps the bytes that it is given for good, but closes a file. So it gets one, in memory.

    A GPU's gets the bytes, because TensorRT names its cached engines after the file.
    """
    if _HAS_MEMORY_FILES and list(providers) == [CPU]:
        with os.fdopen(os.memfd_create("graph"), "wb") as file:
            file.write(model)
            file.flush()
            yield f"/proc/self/fd/{file.fileno()}"
    else:
        yield model
