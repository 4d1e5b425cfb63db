"""A TFLite network over pictures, as an ONNX graph."""

from typing import Any

import numpy as np
import tflite

from roomseer_export.graphs.builder import ExportedGraph, GraphBuilder, Shape
from roomseer_export.networks.operators import OPERATORS, TO_NCHW, TO_NHWC
from roomseer_export.networks.tensors import read_constant

_UNPACKERS = ("DENSIFY", "DEQUANTIZE")
"""Operators that only unpack weights, which `read_constant` has done already."""


def convert(content: bytes, pixel_range: tuple[float, float], any_size: bool = False) -> ExportedGraph:
    """The graph takes `image`, (1, height, width, 3) uint8 RGB, and maps it to `pixel_range` itself.

    With `any_size`, a fully convolutional network takes other sizes than the one it was trained on.
    """
    model = tflite.Model.GetRootAsModel(content)
    network = model.Subgraphs(0)
    builder = GraphBuilder("network")
    values: list[Any] = [read_constant(model, network.Tensors(i)) for i in range(network.TensorsLength())]
    shape = _shape(network, network.Inputs(0))
    values[network.Inputs(0)] = _pixels(
        builder, [1, "height", "width", 3] if any_size else shape, pixel_range
    )
    for index in range(network.OperatorsLength()):
        operator = network.Operators(index)
        operands = [values[tensor] for tensor in operator.InputsAsNumpy()]
        values[operator.Outputs(0)] = _translate(builder, model, operator, operands)
    for index, tensor in enumerate(network.OutputsAsNumpy()):
        rank = len(_shape(network, tensor))
        value = builder.op("Transpose", values[tensor], perm=TO_NHWC) if rank == 4 else values[tensor]
        builder.output(f"output{index}", value, np.float32, [f"output{index}_{axis}" for axis in range(rank)])
    # A ramp exercises every weight, and zips to almost nothing.
    return builder.finish(image=np.arange(np.prod(shape)).astype(np.uint8).reshape(shape))


def _pixels(builder: GraphBuilder, shape: Shape, pixel_range: tuple[float, float]) -> str:
    black, white = pixel_range
    image = builder.op("Transpose", builder.input("image", np.uint8, shape), perm=TO_NCHW)
    return builder.op("Add", builder.op("DequantizeLinear", image, (white - black) / 255), black)


def _translate(builder: GraphBuilder, model: Any, operator: Any, operands: list[Any]) -> Any:
    name = tflite.opcode2name(model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
    if name in _UNPACKERS:
        return operands[0]
    if name == "RESIZE_BILINEAR":  # a scale holds at any picture size, and TFLite's fixed size does not
        operands[1] = operands[1] / _shape(model.Subgraphs(0), operator.Inputs(0))[1:3]
    translation, options_class = OPERATORS[name]
    options = None
    if options_class:
        options = options_class()
        options.Init(operator.BuiltinOptions().Bytes, operator.BuiltinOptions().Pos)
    return translation(builder, options, *operands)


def _shape(network: Any, tensor: int) -> list[int]:
    return [int(size) for size in network.Tensors(tensor).ShapeAsNumpy()]
