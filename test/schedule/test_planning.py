"""Nests, merged axes and tile sizes, with no code built."""

import numpy as np
import pytest

from support.graphs import Program
from tileopt.passes.schedule.indexing import writes_of
from tileopt.passes.schedule.merging import merge_axes
from tileopt.passes.schedule.nests import plan_nests
from tileopt.passes.schedule.terms import Pool, Spill
from tileopt.passes.schedule.variants import bytes_needed, choose_variants

UB = 188_160


def start(*shape, dynamic=False):
    p = Program(dynamic)
    return p, p.load(np.zeros(shape, np.float32))


def centred(p, x, axes):
    return p.map("arith.subf", np.subtract, x, p.reduce("sum", x, axes, keep=True))


def nests_of(p):
    pool = Pool()
    return [merge_axes(pool, nest) for nest in plan_nests(pool, writes_of(pool, p.stores))]


def extents(nest):
    return [[axis.extent for axis in axes] for axes in (nest.parallel, nest.folded)]


def test_reductions_along_one_axis_share_a_nest_and_its_load():
    p, x = start(20, 20)
    p.store(centred(p, centred(p, x, [1]), [1]))
    p.store(p.reduce("max", x, [1]))
    (nest,) = nests_of(p)
    assert len(nest.reads) == 1
    assert [[fold.kind for fold in folds] for folds in nest.rounds] == [["sum", "max"], ["sum"]]


def test_a_reduction_along_another_axis_goes_through_gm():
    p, x = start(20, 30)
    p.store(centred(p, centred(p, x, [0]), [1]))
    first, second = nests_of(p)
    assert (extents(first), first.waits) == ([[30], [20]], False)
    assert (extents(second), second.waits) == ([[20], [30]], True)
    assert first.writes[0].tensor.shape == (30,)


def test_only_an_update_that_moves_elements_is_staged():
    p, x = start(20, 20)
    p.store(centred(p, x, [1]), into=x)
    assert len(nests_of(p)) == 1
    p, x = start(20, 20)
    p.store(p.transpose(x, [1, 0]), into=x)
    staged, copy = nests_of(p)
    assert isinstance(staged.writes[0].tensor, Spill)
    assert copy.waits


def test_readers_go_before_writers():
    p, x = start(20, 30)
    y = p.load(np.zeros(30, np.float32))
    p.store(p.reduce("sum", x, [0]), into=y)
    p.store(p.view(y, [None, 0], (7, 30)))
    assert [(extents(n)[0], n.waits) for n in nests_of(p)] == [([7, 30], False), ([30], True)]


@pytest.mark.parametrize(
    ("axes", "expected"),
    [([], [[210], []]), ([3, 4], [[6], [35]]), ([0, 3, 4], [[3], [2, 35]]), ([3], [[6, 7], [5]])],
)
def test_contiguous_axes_merge(axes, expected):
    p, x = start(2, 1, 3, 5, 7)
    p.store(centred(p, x, axes))
    assert list(map(extents, nests_of(p))) == [expected]


@pytest.mark.parametrize(
    ("shape", "resident", "shared"),
    [((999, 512), True, False), ((40, 50000), False, False), ((2, 500000), False, True)],
)
def test_long_rows_are_streamed_and_few_are_shared(shape, resident, shared):
    p, x = start(*shape)
    p.store(centred(p, x, [1]))
    (variant,) = choose_variants(*nests_of(p), UB, 48)
    assert (variant.resident, variant.shared, variant.applies) == (resident, shared, True)


def test_dynamic_rows_choose_at_run_time():
    p, x = start(5, 7, dynamic=True)
    p.store(centred(p, x, [1]))
    variants = choose_variants(*nests_of(p), UB, 48)
    assert [v.resident for v in variants] == [True, True, True, False, False]
    assert [v.applies is True for v in variants] == [False] * 4 + [True]


def test_tiles_shrink_with_what_is_live_and_not_with_the_length_of_a_chain():
    def width(length, all_live, capacity=UB):
        p, x = start(1_000_000)
        chain = [x]
        for _ in range(length):
            chain.append(p.map("math.exp", lambda x: x, chain[-1]))
        for earlier in chain[-2::-1] if all_live else ():
            chain.append(p.map("arith.addf", lambda x, _: x, chain[-1], earlier))
        p.store(chain[-1])
        (variant,) = choose_variants(nest := nests_of(p)[0], capacity, 48)
        assert bytes_needed(nest, variant.tile, False) <= capacity
        return variant.tile.cols

    assert width(1100, False) == width(3, False) > width(3, False, UB // 2)
    assert UB / 2 < width(50, True) * 4 * 50 < UB
