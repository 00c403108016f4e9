"""Both arms of the test of a run-time pitch move the same values."""

from pathlib import Path

import numpy as np
import pytest

from support.kernels import check, random

SOURCE = (Path(__file__).parents[1] / "passes" / "aligned-copies.mlir").read_text()


@pytest.mark.parametrize("cols", [40, 41, 72, 73])
def test_any_pitch(cols):
    x = random((5, cols), "f32")
    expected = x.copy()
    expected[:4, :64] = np.exp(x[:4, :64])
    check(SOURCE, [x], {0: expected}, rtol=1e-5, targets=("ascendc", "c-api"))
