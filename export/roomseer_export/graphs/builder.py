"""Write ONNX graphs as ordinary expressions.

Only finishing one imports `onnx`. That takes half a second, which training and comparing need not spend.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from roomseer_edge.bundle.graph import Graph
from roomseer_edge.core.arrays import Array

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto

# The newest that the oldest supported runtime loads; onnx's defaults are too new for every runtime.
IR_VERSION = 10
OPSET = 17

LOG_ZERO = -1e30
"""Finite, because some runtimes turn a sum of infinities into NaN."""

FLOAT, INT32, INT64 = 1, 6, 7
"""What a Cast may go `to`: the numbers of `TensorProto.DataType`."""

Shape = Sequence[int | str]
_Value = tuple[str, DTypeLike, Shape]
_Node = tuple[str, list[str], list[str], dict[str, Any]]
"""An operator, with its inputs, outputs and attributes."""


@dataclass(frozen=True)
class ExportedGraph:
    """A finished ONNX model, with example inputs."""

    model: "ModelProto"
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
        self._nodes: list[_Node] = []
        self._constants: dict[str, Array] = {}
        self._inputs: list[_Value] = []
        self._outputs: list[_Value] = []

    def input(self, name: str, dtype: DTypeLike, shape: Shape) -> str:
        self._inputs.append((name, dtype, shape))
        return name

    def output(self, name: str, value: str, dtype: DTypeLike, shape: Shape) -> None:
        self._nodes.append(("Identity", [value], [name], {}))
        self._outputs.append((name, dtype, shape))

    def constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"{self._name}.c{len(self._constants)}"
        self._constants[name] = array.astype(np.float32 if array.dtype == np.float64 else array.dtype)
        return name

    def op(self, operator: str, *operands: Any, **attributes: Any) -> str:
        return self.op_with_outputs(1, operator, *operands, **attributes)[0]

    def op_with_outputs(self, count: int, operator: str, *operands: Any, **attributes: Any) -> list[str]:
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        outputs = [f"{self._name}.n{len(self._nodes)}.{index}" for index in range(count)]
        self._nodes.append((operator, inputs, outputs, attributes))
        return outputs

    def graph(self) -> "GraphProto":
        """The bare graph, as the body of a Scan or a branch of an If."""
        from onnx import helper, numpy_helper

        nodes = [
            helper.make_node(operator, operands, results, **attributes)
            for operator, operands, results, attributes in self._nodes
        ]
        inputs, outputs = (
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
                for name, dtype, shape in values
            ]
            for values in (self._inputs, self._outputs)
        )
        constants = [numpy_helper.from_array(array, name) for name, array in self._constants.items()]
        return helper.make_graph(nodes, self._name, inputs, outputs, constants)

    def finish(self, **example: Array) -> ExportedGraph:
        from onnx import checker, helper

        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(self.graph(), ir_version=IR_VERSION, opset_imports=opsets)
        checker.check_model(model)
        return ExportedGraph(model, example)
