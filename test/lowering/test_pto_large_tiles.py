"""PTO's lowerings of tiles that one instruction cannot take."""

import re

import numpy as np
import pytest

import tileopt
from support.kernels import Case, random


@pytest.mark.parametrize("rows", [7, 4095, 4096, 4199])
def test_a_tall_load_has_no_capacity_beyond_its_tile(rows):
    """PTO's CPU back end clears all of that capacity, which the simulator does not."""
    case, x = Case(), random((rows, 16), "f32")
    tile = case.copy(case.argument(x, dynamic=True), case.tile((4200, 8), "f32"), [0, 0])
    case.expect(tile, np.pad(x[:, :8], ((0, 4200 - rows), (0, 0))))
    case.check(targets=["pto"])
    lowered = tileopt.compile(case.source, target="pto").ir
    assert re.findall(r"pto.tload .*<vec, (\d+)x8xf32, valid=\?", lowered) == ["4095", "105"]


@pytest.mark.parametrize(
    ("dtype", "shape", "first", "cols"),
    [
        ("f32", (1, 30000), 0, None),
        ("f16", (2, 33000), 0, None),
        *(("f32", (2, 17000), 0, cols) for cols in (0, 5, 8192, 16385)),
        ("f32", (2, 17000), 3, 16500),
    ],
)
def test_a_long_row_is_reduced_without_scratch_of_its_length(dtype, shape, first, cols):
    case, x = Case(), random(shape, dtype)
    part = x[:, first:][:, :cols]
    part[0, -1:] = 9
    tile = case.load(x)
    if cols is not None:
        tile = case.view(tile, [0, first], [shape[0], case.argument(cols, "index")])
    out = case.op("reduce_max", tile, out=case.tile(shape[:1], dtype), options="dim = 1")
    case.expect(out, part.max(1, initial=-np.inf))
    case.check(targets=["pto"])
