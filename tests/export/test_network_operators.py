"""Each TFLite operator's translation, against its definition in channels-last numpy."""

from types import SimpleNamespace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
import tflite
from numpy.lib.stride_tricks import sliding_window_view

from roomseer_export.graphs.builder import GraphBuilder
from roomseer_export.networks.operators import OPERATORS, TO_NCHW, TO_NHWC
from roomseer_export.networks.tensors import Int8Weights

RNG = np.random.default_rng(0)
IMAGE = RNG.normal(size=(1, 6, 8, 4)).astype(np.float32)
SAME, VALID = tflite.Padding.SAME, tflite.Padding.VALID
RELU, RELU6 = tflite.ActivationFunctionType.RELU, tflite.ActivationFunctionType.RELU6


def translated(name, *constants, rank=4, **settings):
    settings = {"FusedActivationFunction": tflite.ActivationFunctionType.NONE, **settings}
    options = SimpleNamespace(**{key: Mock(return_value=value) for key, value in settings.items()})
    builder, nchw = GraphBuilder("test"), IMAGE.transpose(TO_NCHW)
    value = OPERATORS[name][0](builder, options, builder.input("image", np.float32, nchw.shape), *constants)
    builder.output("result", value, np.float32, list("abcd"[:rank]))
    (result,) = builder.finish().loaded()(image=nchw)
    return result.transpose(TO_NHWC) if result.ndim == 4 else result


def windows(size, stride, widths):
    padded = np.pad(IMAGE, [(0, 0), widths, widths, (0, 0)])
    return sliding_window_view(padded, (size, size), axis=(1, 2))[:, ::stride, ::stride]


def weights(*shape):
    return RNG.normal(size=shape).astype(np.float32)


WINDOWINGS = pytest.mark.parametrize(
    ("padding", "stride", "widths"), [(VALID, 1, (0, 0)), (SAME, 1, (1, 1)), (SAME, 2, (0, 1))]
)


@WINDOWINGS
def test_convolution_with_a_fused_relu(padding, stride, widths):
    kernel, bias = weights(5, 3, 3, 4), weights(5)
    result = translated(
        "CONV_2D", kernel, bias, Padding=padding, StrideH=stride, StrideW=stride, FusedActivationFunction=RELU
    )
    expected = np.einsum("nyxcij,oijc->nyxo", windows(3, stride, widths), kernel) + bias
    np.testing.assert_allclose(result, np.maximum(expected, 0), atol=1e-4)


@WINDOWINGS
def test_depthwise_convolution(padding, stride, widths):
    kernel, bias = weights(1, 3, 3, 4), weights(4)
    result = translated(
        "DEPTHWISE_CONV_2D", kernel, bias, Padding=padding, StrideH=stride, StrideW=stride, DepthMultiplier=1
    )
    expected = np.einsum("nyxcij,ijc->nyxc", windows(3, stride, widths), kernel[0]) + bias
    np.testing.assert_allclose(result, expected, atol=1e-4)


def test_8_bit_weights_with_a_scale_for_each_channel_and_a_fused_relu6():
    steps, scales = RNG.integers(-127, 128, (1, 3, 3, 4), np.int8), weights(1, 1, 1, 4) / 20
    window = {"Padding": VALID, "StrideH": 1, "StrideW": 1, "DepthMultiplier": 1}
    kernel, bias = Int8Weights(steps, scales), weights(4)
    result = translated("DEPTHWISE_CONV_2D", kernel, bias, FusedActivationFunction=RELU6, **window)
    expected = np.einsum("nyxcij,ijc->nyxc", windows(3, 1, (0, 0)), (steps * scales)[0]) + bias
    assert expected.max() > 6
    np.testing.assert_allclose(result, np.clip(expected, 0, 6), atol=1e-4)


@pytest.mark.parametrize("keep", [True, False])
def test_mean(keep):
    result = translated("MEAN", np.array([1, 2]), rank=4 if keep else 2, KeepDims=keep)
    np.testing.assert_allclose(result, IMAGE.mean(axis=(1, 2), keepdims=keep), atol=1e-6)


@pytest.mark.parametrize("steepest", [1.0, 1.5])
def test_prelu(steepest):
    slopes = np.float32([[[-0.5, 0, 0.3, steepest]]])
    np.testing.assert_allclose(
        translated("PRELU", slopes), np.where(IMAGE > 0, IMAGE, slopes * IMAGE), atol=1e-5
    )


def test_add():
    np.testing.assert_allclose(translated("ADD", "image"), 2 * IMAGE)


def test_max_pool():
    result = translated("MAX_POOL_2D", Padding=VALID, StrideH=2, StrideW=2, FilterHeight=2, FilterWidth=2)
    np.testing.assert_array_equal(result, windows(2, 2, (0, 0)).max(axis=(-1, -2)))


def test_pad():
    widths = np.array([[0, 0], [1, 2], [3, 0], [0, 4]], np.int32)
    np.testing.assert_array_equal(translated("PAD", widths), np.pad(IMAGE, widths))


def test_resize():
    result = translated("RESIZE_BILINEAR", np.array([2.0, 2.0]), HalfPixelCenters=True, AlignCorners=False)
    np.testing.assert_allclose(result[0], cv2.resize(IMAGE[0], None, fx=2, fy=2), atol=1e-5)


def test_depth_to_space():
    expected = IMAGE.reshape(1, 6, 8, 2, 2, 1).swapaxes(2, 3).reshape(1, 12, 16, 1)
    np.testing.assert_array_equal(translated("DEPTH_TO_SPACE", BlockSize=2), expected)


def test_reshape():
    np.testing.assert_array_equal(
        translated("RESHAPE", np.array([1, 48, 4]), rank=3), IMAGE.reshape(1, 48, 4)
    )


def test_an_unknown_activation_is_refused_rather_than_dropped():
    with pytest.raises(NotImplementedError):
        translated("ADD", "image", FusedActivationFunction=tflite.ActivationFunctionType.TANH)
