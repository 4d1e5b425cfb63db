"""The constant tensors of a TFLite model, as arrays."""

from typing import Any

import numpy as np
import tflite

from roomseer_edge.core.arrays import Array

_ELEMENT_TYPES = {
    tflite.TensorType.FLOAT32: np.float32,
    tflite.TensorType.FLOAT16: np.float16,
    tflite.TensorType.INT32: np.int32,
}
_INDEX_VECTORS = {
    tflite.SparseIndexVector.Int32Vector: tflite.Int32Vector,
    tflite.SparseIndexVector.Uint16Vector: tflite.Uint16Vector,
    tflite.SparseIndexVector.Uint8Vector: tflite.Uint8Vector,
}


def read_constant(model: Any, tensor: Any) -> Array | None:
    """A tensor's dense values, with floats widened to float32. None for a tensor computed at run time."""
    buffer = model.Buffers(tensor.Buffer())
    if not buffer.DataLength():
        return None
    values: Array = buffer.DataAsNumpy().view(_ELEMENT_TYPES[tensor.Type()])
    if values.dtype == np.float16:
        values = values.astype(np.float32)
    shape = tensor.ShapeAsNumpy()
    sparsity = tensor.Sparsity()
    return values.reshape(shape) if sparsity is None else _densify(values, shape, sparsity)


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
