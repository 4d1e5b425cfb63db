"""TFLite operators in ONNX. TFLite keeps channels last; between these operators they come first (NCHW)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tflite

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.builder import FLOAT, GraphBuilder
from roomseer_export.networks.tensors import Int8Weights, Weights

TO_NCHW = [0, 3, 1, 2]
TO_NHWC = [0, 2, 3, 1]


def conv(builder: GraphBuilder, options: Any, image: str, kernel: Weights, bias: Array) -> str:
    return _convolve(builder, options, image, kernel.transpose(TO_NCHW), bias, groups=1)


def depthwise_conv(builder: GraphBuilder, options: Any, image: str, kernel: Weights, bias: Array) -> str:
    groups = len(bias) // options.DepthMultiplier()
    return _convolve(builder, options, image, kernel.transpose([3, 0, 1, 2]), bias, groups)


def fully_connected(builder: GraphBuilder, options: Any, cell: str, matrix: Weights, bias: Array) -> str:
    product = builder.op("Gemm", builder.op("Flatten", cell), _floats(builder, matrix), bias, transB=1)
    return _activate(builder, options, product)


def mean(builder: GraphBuilder, options: Any, image: str, axes: Array) -> str:
    if sorted(axes) != [1, 2]:
        raise NotImplementedError(f"a mean over axes {axes}")
    pooled = builder.op("GlobalAveragePool", image)
    return pooled if options.KeepDims() else builder.op("Flatten", pooled)


def logistic(builder: GraphBuilder, options: None, value: str) -> str:
    return builder.op("Sigmoid", value)


def prelu(builder: GraphBuilder, options: None, image: str, slopes: Array) -> str:
    """a x + (1 - a) relu(x), with convolutions for the products.

    ONNX Runtime leaves its blocked memory layout for a PRelu, and not for these: the mesh runs 3x faster.
    """
    kernel = slopes.reshape(-1, 1, 1, 1)
    leak = builder.op("Conv", image, kernel, group=len(kernel))
    if kernel.max() <= 1:  # then the Relu can come last, where it is fused with the convolution
        rest = builder.op("Relu", builder.op("Conv", image, 1 - kernel, group=len(kernel)))
    else:
        rest = builder.op("Conv", builder.op("Relu", image), 1 - kernel, group=len(kernel))
    return builder.op("Add", leak, rest)


def add(builder: GraphBuilder, options: Any, first: str, second: str) -> str:
    return _activate(builder, options, builder.op("Add", first, second))


def max_pool(builder: GraphBuilder, options: Any, image: str) -> str:
    size = [options.FilterHeight(), options.FilterWidth()]
    return _activate(builder, options, builder.op("MaxPool", image, **_window(options, size)))


def pad(builder: GraphBuilder, options: None, image: str, widths: Array) -> str:
    return builder.op("Pad", image, widths[TO_NCHW].T.ravel().astype(np.int64))


def resize_bilinear(builder: GraphBuilder, options: Any, image: str, scales: Array) -> str:
    mode = "half_pixel" if options.HalfPixelCenters() else "asymmetric"
    mode = "align_corners" if options.AlignCorners() else mode
    return builder.op(
        "Resize", image, "", [1.0, 1.0, *scales], mode="linear", coordinate_transformation_mode=mode
    )


def depth_to_space(builder: GraphBuilder, options: Any, image: str) -> str:
    return builder.op("DepthToSpace", image, blocksize=options.BlockSize(), mode="DCR")


def reshape(builder: GraphBuilder, options: None, image: str, shape: Array) -> str:
    """To a list of cells, (1, cells, channels). Their number is left open, as the picture's size is."""
    return builder.op("Reshape", builder.op("Transpose", image, perm=TO_NHWC), [1, -1, int(shape[-1])])


OPERATORS: dict[str, tuple[Callable[..., str], Any]] = {
    "ADD": (add, tflite.AddOptions),
    "CONV_2D": (conv, tflite.Conv2DOptions),
    "DEPTH_TO_SPACE": (depth_to_space, tflite.DepthToSpaceOptions),
    "DEPTHWISE_CONV_2D": (depthwise_conv, tflite.DepthwiseConv2DOptions),
    "FULLY_CONNECTED": (fully_connected, tflite.FullyConnectedOptions),
    "LOGISTIC": (logistic, None),
    "MAX_POOL_2D": (max_pool, tflite.Pool2DOptions),
    "MEAN": (mean, tflite.ReducerOptions),
    "PAD": (pad, None),
    "PRELU": (prelu, None),
    "RESHAPE": (reshape, None),
    "RESIZE_BILINEAR": (resize_bilinear, tflite.ResizeBilinearOptions),
}
"""Each operator's translation, and the schema's class for its options."""


def _convolve(
    builder: GraphBuilder, options: Any, image: str, kernel: Weights, bias: Array, groups: int
) -> str:
    window = _window(options, list(kernel.shape[2:]))
    convolved = builder.op("Conv", image, _floats(builder, kernel), bias, group=groups, **window)
    return _activate(builder, options, convolved)


def _floats(builder: GraphBuilder, weights: Weights) -> Array | str:
    """8-bit weights stay so in the file.

    ONNX Runtime works out a Cast and a Mul once, on loading. A DequantizeLinear it would repeat at every run.
    """
    if not isinstance(weights, Int8Weights):
        return weights
    return builder.op("Mul", builder.op("Cast", weights.steps, to=FLOAT), weights.scales)


def _window(options: Any, size: list[int]) -> dict[str, Any]:
    padding = "SAME_UPPER" if options.Padding() == tflite.Padding.SAME else "NOTSET"
    return {"kernel_shape": size, "strides": [options.StrideH(), options.StrideW()], "auto_pad": padding}


def _activate(builder: GraphBuilder, options: Any, value: str) -> str:
    match options.FusedActivationFunction():
        case tflite.ActivationFunctionType.NONE:
            return value
        case tflite.ActivationFunctionType.RELU:
            return builder.op("Relu", value)
        case tflite.ActivationFunctionType.RELU6:
            return builder.op("Clip", value, 0.0, 6.0)
        case other:
            raise NotImplementedError(f"fused activation {other}")
