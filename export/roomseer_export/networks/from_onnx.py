"""A published ONNX network, as a graph for a bundle."""

import numpy as np
import onnx

from roomseer_edge.bundle.networks import Onnx
from roomseer_export.graphs.builder import ExportedGraph
from roomseer_export.networks.self_test import ramp


def onnx_graph(content: bytes, conversion: Onnx) -> ExportedGraph:
    model = onnx.load_model_from_string(content)
    weights = {tensor.name for tensor in model.graph.initializer}  # old files list them as inputs too
    (source,) = (each for each in model.graph.input if each.name not in weights)
    axes = source.type.tensor_type.shape.dim
    shape = conversion.self_test_shape or [axis.dim_value or 1 for axis in axes]
    if conversion.free_axes:
        for index in conversion.free_axes:
            axes[index].dim_param = f"{source.name}_{index}"
        # The sizes that the file records further on hold only for the input that it was exported with.
        model.graph.ClearField("value_info")
        for output in model.graph.output:
            for index, axis in enumerate(output.type.tensor_type.shape.dim):
                axis.dim_param = f"{output.name}_{index}"
    dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(source.type.tensor_type.elem_type))
    return ExportedGraph(model, {source.name: ramp(shape).astype(dtype)})
