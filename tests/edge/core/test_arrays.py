import numpy as np
import pytest

from roomseer_edge.core.arrays import median


@pytest.mark.parametrize("shape", [(1,), (2,), (7,), (1310,), (3, 50), (3, 1309)])
def test_the_median_is_numpys(shape):
    values = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    assert np.array_equal(median(values), np.median(values, axis=-1))
