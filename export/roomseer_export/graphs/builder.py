"""Write ONNX graphs as ordinary expressions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from roomseer_edge.bundle.graph import Graph
from roomseer_edge.core.arrays import Array

# The newest that the oldest supported runtime loads; onnx's defaults are too new for every runtime.
IR_VERSION = 10
OPSET = 17

LOG_ZERO = -1e30
"""Finite, because some runtimes turn a sum of infinities into NaN."""

Shape = Sequence[int | str]


@dataclass(frozen=True)
class ExportedGraph:
    """A finished ONNX model, with example inputs."""

    model: onnx.ModelProto
    example: dict[str, Array]
    """Inputs for the self-test that a device runs before it trusts the graph."""

    def loaded(self) -> Graph:
        """Ready to run, as on a device."""
        return Graph(self.model.SerializeToString())


class GraphBuilder:
    """A builder of one ONNX graph, operator by operator.

    Strings name values. Any other operand becomes a constant; plain numbers are int64 or float32.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, dtype: DTypeLike, shape: Shape) -> str:
        self._inputs.append(_describe(name, dtype, shape))
        return name

    def output(self, name: str, value: str, dtype: DTypeLike, shape: Shape) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(_describe(name, dtype, shape))

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = f"{self._name}.c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def op(self, operator: str, *operands: Any, **attributes: Any) -> str:
        return self.op_with_outputs(1, operator, *operands, **attributes)[0]

    def op_with_outputs(self, count: int, operator: str, *operands: Any, **attributes: Any) -> list[str]:
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        outputs = [f"{self._name}.n{len(self._nodes)}.{index}" for index in range(count)]
        self._nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs

    def graph(self) -> onnx.GraphProto:
        """The bare graph, as the body of a Scan or a branch of an If."""
        return helper.make_graph(self._nodes, self._name, self._inputs, self._outputs, self._constants)

    def finish(self, **example: Array) -> ExportedGraph:
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(self.graph(), ir_version=IR_VERSION, opset_imports=opsets)
        onnx.checker.check_model(model)
        return ExportedGraph(model, example)


def _describe(name: str, dtype: DTypeLike, shape: Shape) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
