"""Strided calls in a loop take a barrier only if two iterations can meet."""

import numpy as np
import pytest

import tileopt
from support.kernels import Case, random

COLUMNS = """\
!ub = memref<2048xf32, #tile.space<ub>>
func.func @columns(%y: memref<2048xf32>)
    attributes {{tile.kernel, tile.cores = 1, tile.target = "ascendc"}} {{
  %c0 = arith.constant 0 : index
  %stop = arith.constant {stop} : index
  %step = arith.constant {step} : index
  %a = memref.alloc() : !ub
  scf.for %col = %c0 to %stop step %step {{
    ascendc.duplicate %a[%col], scalar = 1.0, mask = 64, repeat = 4, dst_rep = {pitch} : !ub
  }}
  func.return
}}
"""


@pytest.mark.parametrize(
    ("stop", "step", "pitch", "meet"),
    [
        (128, 64, 16, False),
        (129, 64, 16, True),
        (128, 56, 32, True),
        (100, 72, 17, False),
        (100, 72, 16, True),
    ],
)
def test_columns_meet_if_they_overlap_or_reach_the_next_row(stop, step, pitch, meet):
    kernel = tileopt.compile(COLUMNS.format(stop=stop, step=step, pitch=pitch))
    assert ("PipeBarrier<PIPE_V>" in kernel.cpp) == meet
    kernel(np.zeros(2048, np.float32))


@pytest.mark.parametrize(("dtype", "wide"), [("f16", "f32"), ("i8", "i32")])
@pytest.mark.parametrize(("m", "k", "n"), [(128, 64, 32), (32, 192, 64)])
def test_l0_is_loaded_along_its_longer_axis(dtype, wide, m, k, n):
    c = Case(rtol=1e-3, atol=1e-3)
    x, w = random((m, k), dtype), random((k, n), dtype, seed=1)
    left, right = c.tile((m, k), dtype, "l0a"), c.tile((k, n), dtype, "l0b")
    c.copy(c.load(x, "l1"), left)
    c.copy(c.load(w, "l1"), right)
    out = c.tile((m, n), wide, "l0c")
    c.op("mma", left, right, out=out, options=f"init {c.constant(1, 'i1')}")
    exact = np.float32 if wide == "f32" else np.int32
    c.expect(out, x.astype(exact) @ w.astype(exact))
    c.check()
