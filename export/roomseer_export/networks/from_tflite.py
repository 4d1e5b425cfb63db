"""A TFLite network, as an ONNX graph."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import tflite

from roomseer_edge.bundle.networks import TfliteFeatures, TflitePicture
from roomseer_export.graphs.builder import ExportedGraph, GraphBuilder
from roomseer_export.networks.operators import OPERATORS, TO_NCHW, TO_NHWC
from roomseer_export.networks.self_test import ramp
from roomseer_export.networks.tensors import read_constant

_REPACKERS = ("DENSIFY", "DEQUANTIZE", "QUANTIZE")
"""Operators that only change how numbers are stored. Here all arithmetic is in float32."""
_STEM_STRIDE = 4
"""The stem is the layers that shrink the picture by this much. Their outputs are by far the largest."""
_STEM_REACH_PX = 12
"""BlazeFace's stem reads no further than this from a pixel."""
_END = 2**31 - 1


def picture_graph(content: bytes, conversion: TflitePicture) -> ExportedGraph:
    translator = _Translator(content)
    network, builder, operators = translator.network, translator.builder, translator.operators
    shape = translator.shape(network.Inputs(0))

    def from_pixels(part: list[Any], image: str) -> str:
        return translator.follow(part, _pixels(builder, image, conversion.pixel_range), network.Inputs(0))

    if conversion.any_size:
        heights = [translator.shape(operator.Outputs(0))[1:2] for operator in operators]
        stem_length = heights.index([shape[1] // _STEM_STRIDE]) + 1
        image = builder.input("image", np.uint8, [1, "height", "width", 3])
        shrunk = _by_halves(builder, image, partial(from_pixels, operators[:stem_length]))
        translator.follow(operators[stem_length:], shrunk, operators[stem_length - 1].Outputs(0))
    else:
        from_pixels(operators, builder.input("image", np.uint8, shape))
    translator.output(network.OutputsAsNumpy())
    return builder.finish(image=ramp(shape))


def features_graph(content: bytes, conversion: TfliteFeatures) -> ExportedGraph:
    translator = _Translator(content)
    builder, part = translator.builder, [translator.operators[index] for index in conversion.operators]
    start = part[0].Inputs(0)
    shape = translator.shape(start)
    features = builder.input("features", np.float32, ["batch", *shape[1:]])
    if len(shape) == 4:
        features = builder.op("Transpose", features, perm=TO_NCHW)
    translator.follow(part, features, start)
    translator.output(conversion.outputs)
    return builder.finish(features=ramp(shape).astype(np.float32) / 128 - 1)


class _Translator:
    """A TFLite network on its way into an ONNX graph. It knows what each tensor has become so far."""

    def __init__(self, content: bytes) -> None:
        self._model = tflite.Model.GetRootAsModel(content)
        self.network = network = self._model.Subgraphs(0)
        self.operators = [network.Operators(index) for index in range(network.OperatorsLength())]
        self.builder = GraphBuilder("network")
        tensors = map(network.Tensors, range(network.TensorsLength()))
        self._values: list[Any] = [read_constant(self._model, tensor) for tensor in tensors]

    def shape(self, tensor: int) -> list[int]:
        return [int(size) for size in self.network.Tensors(tensor).ShapeAsNumpy()]

    def follow(self, operators: list[Any], value: str, start: int) -> str:
        """Translate the operators, with `value` as the tensor `start`. Returns the last one's result."""
        self._values[start] = value
        for operator in operators:
            value = self._values[operator.Outputs(0)] = self._translate(operator)
        return value

    def output(self, tensors: Iterable[int]) -> None:
        for index, tensor in enumerate(tensors):
            name, value, rank = f"output{index}", self._values[tensor], len(self.shape(tensor))
            if rank == 4:
                value = self.builder.op("Transpose", value, perm=TO_NHWC)
            self.builder.output(name, value, np.float32, [f"{name}_{axis}" for axis in range(rank)])

    def _translate(self, operator: Any) -> Any:
        name = tflite.opcode2name(self._model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
        operands = [self._values[tensor] for tensor in operator.InputsAsNumpy()]
        if name in _REPACKERS:
            return operands[0]
        if name == "RESIZE_BILINEAR":  # a scale holds at any picture size, and TFLite's fixed size does not
            operands[1] = operands[1] / self.shape(operator.Inputs(0))[1:3]
        if name == "FULLY_CONNECTED" and max(self.shape(operator.Inputs(0))[1:-1], default=1) > 1:
            raise NotImplementedError("a fully connected layer over more than one cell")
        translation, options_class = OPERATORS[name]
        options = None
        if options_class:
            options = options_class()
            options.Init(operator.BuiltinOptions().Bytes, operator.BuiltinOptions().Pos)
        return translation(self.builder, options, *operands)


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
