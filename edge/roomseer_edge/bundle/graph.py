"""One ONNX graph, ready to run."""

import onnxruntime

from roomseer_edge.arrays import Array


class Graph:
    """Call it with inputs by name; it returns the outputs in the graph's order."""

    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # The models are small: worker threads would cost more than they save.
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.log_severity_level = 4  # failures reach us as exceptions
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def __call__(self, **inputs: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(None, inputs)
        return outputs
