"""One ONNX graph, ready to run."""

from collections.abc import Sequence

import onnxruntime

from roomseer_edge.arrays import Array

TENSORRT, CUDA, CPU = "TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"

Provider = str | tuple[str, dict[str, str]]
"""A provider's name, with or without options."""


class Graph:
    """Call it with inputs by name; it returns the outputs in the graph's order."""

    def __init__(self, model: bytes, providers: Sequence[Provider] = (CPU,)) -> None:
        options = onnxruntime.SessionOptions()
        # The models are small: worker threads would cost more than they save.
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.log_severity_level = 4  # failures reach us as exceptions
        # ONNX Runtime's own fallback prints to standard output, and skips the self-test.
        self._session = onnxruntime.InferenceSession(model, options, list(providers), enable_fallback=False)

    @property
    def provider(self) -> str:
        """`tensorrt`, `cuda` or `cpu`. One whose libraries are missing is dropped without an error."""
        return str(self._session.get_providers()[0]).removesuffix("ExecutionProvider").lower()

    def __call__(self, **inputs: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(None, inputs)
        return outputs
