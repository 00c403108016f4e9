"""Placement, through the whole pipelines."""

import numpy as np
import pytest

from support.crowds import crowd, crowded_kernel
from support.kernels import TARGETS, check


@pytest.mark.parametrize("seed", range(3))
def test_a_crowded_kernel_is_placed_and_runs(seed):
    buffers = crowd(seed)
    x = np.arange(sum(size for size, _, _ in buffers) // 4, dtype=np.float32)
    target = TARGETS[seed % len(TARGETS)]
    check(crowded_kernel(buffers), [x, np.zeros_like(x)], {1: x}, targets=[target])
