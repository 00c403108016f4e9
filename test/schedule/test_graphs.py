"""Graphs without a matmul, scheduled and run."""

import numpy as np
import pytest
from fuzz.graphs import check_seed

from support.graphs import Program
from support.kernels import check, random
from tileopt.dialects.kernel import CORES, set_integer


@pytest.mark.parametrize("seed", range(3))
def test_random_graphs(seed):
    check_seed(seed)


def test_padding_stays_out_of_reductions():
    p = Program()
    x = p.load(random((19, 13), "f32", 0.9, 1.1))
    # The logarithm of a pad of zero would show in any of them.
    logs = p.map("arith.subf", np.subtract, 1.0, p.map("math.log", np.log, x))
    for kind in ("sum", "product", "max"):
        for axes in ([0], [1], [0, 1]):
            p.store(p.reduce(kind, logs, axes))
    p.check(rtol=1e-5, targets=[None])


def test_empty_reductions_give_the_identity():
    p = Program()
    x = p.load(random((3, 0), "f32"))
    for kind in ("sum", "product", "max", "min"):
        p.store(p.reduce(kind, x, [1]))
    p.check(targets=[None])


def test_cores_that_share_a_row_may_update_what_they_all_read():
    p = Program()
    x, total = p.load(random((2, 90_001), "i32")), p.load(random((2,), "i32"))
    set_integer(p.kernel, CORES, 8)
    sums = p.map("arith.addi", np.add, p.reduce("sum", x, [1]), total)
    p.store(sums, into=total)
    p.store(p.map("arith.subi", np.subtract, x, p.view(sums, [0, None], x.array.shape)), into=x)
    source = p.source()
    assert "tile.sync_all" in source
    check(source, p.arguments, p.expected, targets=[None])


def test_many_live_values_fit():
    p = Program()
    chain = [p.load(random((20_000,), "bf16"))]
    for _ in range(12):
        chain.append(p.map("arith.addf", np.add, chain[-1], 1.0))
    for earlier in chain[-2::-1]:
        chain.append(p.map("arith.maximumf", np.maximum, chain[-1], earlier))
    p.store(chain[-1])
    set_integer(p.kernel, CORES, 1)
    p.check(targets=["ascendc"])
