"""The constant tensors of a TFLite model, as arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import tflite

from roomseer_edge.core.arrays import Array

_ELEMENT_TYPES = {
    tflite.TensorType.FLOAT32: np.float32,
    tflite.TensorType.FLOAT16: np.float16,
    tflite.TensorType.INT32: np.int32,
    tflite.TensorType.INT8: np.int8,
}
_INDEX_VECTORS = {
    tflite.SparseIndexVector.Int32Vector: tflite.Int32Vector,
    tflite.SparseIndexVector.Uint16Vector: tflite.Uint16Vector,
    tflite.SparseIndexVector.Uint8Vector: tflite.Uint8Vector,
}


@dataclass(frozen=True)
class Int8Weights:
    """Weights that are stored in 8 bits, and stand for `steps * scales`. Both have the same rank."""

    steps: Array
    scales: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.steps.shape

    def transpose(self, axes: list[int]) -> "Int8Weights":
        return Int8Weights(self.steps.transpose(axes), self.scales.transpose(axes))


Weights = Array | Int8Weights


def read_constant(model: Any, tensor: Any) -> Weights | None:
    """A tensor's dense values, with floats widened to float32. None for a tensor computed at run time."""
    buffer = model.Buffers(tensor.Buffer())
    if not buffer.DataLength():
        return None
    values: Array = buffer.DataAsNumpy().view(_ELEMENT_TYPES[tensor.Type()])
    if values.dtype == np.float16:
        values = values.astype(np.float32)
    shape = tensor.ShapeAsNumpy() if tensor.ShapeLength() else np.empty(0, int)
    sparsity = tensor.Sparsity()
    values = values.reshape(shape) if sparsity is None else _densify(values, shape, sparsity)
    quantization = tensor.Quantization()
    return _scaled(values, quantization) if quantization and quantization.ScaleLength() else values


def _scaled(steps: Array, quantization: Any) -> Weights:
    """There is one scale, or one for each channel. Biases have 32 bits, so they may as well be floats."""
    if np.any(quantization.ZeroPointAsNumpy()):
        raise NotImplementedError("weights with a zero point")
    shape = [-1 if axis == quantization.QuantizedDimension() else 1 for axis in range(steps.ndim)]
    scales = quantization.ScaleAsNumpy().reshape(shape)
    return Int8Weights(steps, scales) if steps.dtype == np.int8 else (steps * scales).astype(np.float32)


def _densify(values: Array, shape: Array, sparsity: Any) -> Array:
    """Unpack compressed sparse rows, where only the last axis is compressed."""
    if sparsity.BlockMapLength():
        raise NotImplementedError("block-sparse tensors")
    axis = sparsity.DimMetadata(len(shape) - 1)
    row_starts = _read_indices(axis.ArraySegmentsType(), axis.ArraySegments())
    columns = _read_indices(axis.ArrayIndicesType(), axis.ArrayIndices())
    dense = np.zeros((len(row_starts) - 1, shape[-1]), values.dtype)
    dense[np.repeat(np.arange(len(dense)), np.diff(row_starts)), columns] = values
    return dense.reshape(shape)


def _read_indices(kind: int, table: Any) -> Array:
    vector = _INDEX_VECTORS[kind]()
    vector.Init(table.Bytes, table.Pos)
    return np.asarray(vector.ValuesAsNumpy(), np.int64)
