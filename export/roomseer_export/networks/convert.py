"""A TFLite network over pictures, as an ONNX graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tflite

from roomseer_export.graphs.builder import ExportedGraph, GraphBuilder
from roomseer_export.networks.operators import OPERATORS, TO_NCHW, TO_NHWC
from roomseer_export.networks.tensors import read_constant

_UNPACKERS = ("DENSIFY", "DEQUANTIZE")
"""Operators that only unpack weights, which `read_constant` has done already."""
_STEM_STRIDE = 4
"""The stem is the layers that shrink the picture by this much. Their outputs are by far the largest."""
_STEM_REACH_PX = 12
"""BlazeFace's stem reads no further than this from a pixel."""
_END = 2**31 - 1


def convert(content: bytes, pixel_range: tuple[float, float], any_size: bool = False) -> ExportedGraph:
    """The graph takes `image`, (1, height, width, 3) uint8 RGB, and maps it to `pixel_range` itself.

    With `any_size`, a fully convolutional network takes other sizes than the one it was trained on.
    """
    model = tflite.Model.GetRootAsModel(content)
    network = model.Subgraphs(0)
    builder = GraphBuilder("network")
    values: list[Any] = [read_constant(model, network.Tensors(i)) for i in range(network.TensorsLength())]
    shape = _shape(network, network.Inputs(0))
    operators = [network.Operators(index) for index in range(network.OperatorsLength())]
    heights = [_shape(network, operator.Outputs(0))[1:2] for operator in operators]
    stem_length = heights.index([shape[1] // _STEM_STRIDE]) + 1

    def follow(part: list[Any], start: int, value: str) -> Any:
        values[start] = value
        for operator in part:
            operands = [values[tensor] for tensor in operator.InputsAsNumpy()]
            values[operator.Outputs(0)] = _translate(builder, model, operator, operands)
        return values[part[-1].Outputs(0)]

    def stem(image: str) -> Any:
        return follow(operators[:stem_length], network.Inputs(0), _pixels(builder, image, pixel_range))

    image = builder.input("image", np.uint8, [1, "height", "width", 3] if any_size else shape)
    shrunk = _by_halves(builder, image, stem) if any_size else stem(image)
    follow(operators[stem_length:], operators[stem_length - 1].Outputs(0), shrunk)
    for index, tensor in enumerate(network.OutputsAsNumpy()):
        rank = len(_shape(network, tensor))
        value = builder.op("Transpose", values[tensor], perm=TO_NHWC) if rank == 4 else values[tensor]
        builder.output(f"output{index}", value, np.float32, [f"output{index}_{axis}" for axis in range(rank)])
    # A ramp exercises every weight, and zips to almost nothing.
    return builder.finish(image=np.arange(np.prod(shape)).astype(np.uint8).reshape(shape))


def _by_halves(builder: GraphBuilder, image: str, stem: Callable[[str], str]) -> str:
    """The same answer as `stem(image)` in half the memory, for heights that are multiples of 8."""
    middle = builder.op("Div", builder.op("Shape", image, start=1, end=2), 2)
    upper = stem(builder.op("Slice", image, [0], builder.op("Add", middle, _STEM_REACH_PX), [1]))
    lower = stem(builder.op("Slice", image, builder.op("Sub", middle, _STEM_REACH_PX), [_END], [1]))
    spoilt = _STEM_REACH_PX // _STEM_STRIDE
    upper = builder.op("Slice", upper, [0], [-spoilt], [2])
    return builder.op("Concat", upper, builder.op("Slice", lower, [spoilt], [_END], [2]), axis=2)


def _pixels(builder: GraphBuilder, image: str, pixel_range: tuple[float, float]) -> str:
    black, white = pixel_range
    image = builder.op("Transpose", image, perm=TO_NCHW)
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
