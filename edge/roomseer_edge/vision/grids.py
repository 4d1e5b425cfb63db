"""The layout in which YOLOX and YuNet both answer: a row for each cell of three ever coarser grids."""

from functools import lru_cache

import numpy as np

from roomseer_edge.core.arrays import Array

STRIDES = (8, 16, 32)
"""In pixels. The sides of an input are multiples of the last."""


@lru_cache(maxsize=32)
def grid_cells(height: int, width: int) -> Array:
    """(rows, 3): the column, the row and the stride of each cell, for an input of this size."""
    grids = []
    for stride in STRIDES:
        rows, columns = np.indices((height // stride, width // stride), np.int16).reshape(2, -1)
        grids.append(np.column_stack([columns, rows, np.full_like(rows, stride)]))
    return np.concatenate(grids)
