"""Mixed kernels, split and run.

The simulator fails a run that has a race between cores, a deadlock, a counter over 15 or a flag
that is left up, so a right value also shows that there is none.
"""

import re

import numpy as np
import pytest

import tileopt
from support.kernels import random
from support.mixed import Mixed, whole, wide


def two_products(trips, rows=16, dim=1, recurrent=False):
    """Sums relu(x[i] @ w) @ w, plus maxima that are taken between the two products."""
    c, x, w = Mixed(), whole(20, rows, 16), whole(16, 16, seed=1)
    given, weights = c.argument(x), c.load(w, "l1")
    total = c.op("fill", c.constant(0, "f32"), out=c.tile((rows, 16), "f32"))
    with c.loop(c.argument(trips, "index")) as i:
        first = c.to(c.product(c.to(given, "l1", at=[i, 0, 0], shape=(rows, 16)), weights), "ub")
        if recurrent:
            c.op("min", first, total, out=first)
        peaks = c.tile((rows, 1) if dim else (1, 16), "f32")
        c.op("reduce_max", first, out=peaks, options=f"dim = {dim}")
        second = c.to(c.product(c.to(c.op("relu", first, out=first), "l1", "f16"), weights), "ub")
        c.op("add", second, c.op("broadcast", peaks, out=c.tile((rows, 16), "f32")), out=second)
        c.op("add", total, second, out=total)
    want = np.zeros((rows, 16), np.float32)
    for first in wide(x[:trips]) @ wide(w):
        first = np.minimum(first, want) if recurrent else first
        want += np.maximum(first, 0) @ wide(w) + first.max(dim, keepdims=True)
    c.expect(total, want)
    return c


@pytest.mark.parametrize(
    ("trips", "disable"),
    [
        (0, ()),
        (1, ()),
        (2, ()),
        (3, ()),
        (20, ()),
        (3, ["pipeline"]),
        (3, ["share-rows"]),
        (0, ["all"]),
    ],
)
def test_any_trip_count_with_any_optimizations(trips, disable):
    text = two_products(trips).check_split(disable)
    assert ("memref<3x8x1xf32" in text) == (not disable)
    assert ("memref<8x16xf32" in text) == (disable in ((), ["pipeline"]))


def test_odd_rows_are_shared_on_every_target():
    c = two_products(3, rows=17)
    assert "memref<9x16xf32" in c.split()
    c.check()


def test_a_tile_that_is_reduced_across_rows_stays_whole():
    text = two_products(3, dim=0).check_split()
    assert re.search("tile.reduce_max .*16x16xf32", text) and re.search("tile.add .*8x16xf32", text)


def test_a_recurrence_through_both_sides_keeps_its_order():
    assert two_products(4, recurrent=True).check_split().count("tile.mma") == 2


@pytest.mark.parametrize("shift", [0, 4])
def test_rows_are_shared_only_if_each_core_reads_back_its_own(shift):
    c, x, w, spare = Mixed(), whole(16, 16), whole(16, 16, seed=1), np.zeros((32, 16), np.float32)
    after = np.concatenate([wide(x) @ wide(w), spare[16:]])
    tensor = c.argument(spare, expected=after)
    c.copy(c.to(c.product(c.load(x, "l1"), c.load(w, "l1")), "ub"), tensor, dst_at=[0, 0])
    c.expect(c.to(tensor, "ub", at=[shift, 0], shape=(16, 16)), after[shift : shift + 16])
    assert ("memref<8x16xf32" in c.check_split()) == (shift == 0)


@pytest.mark.parametrize("unrolled", [False, True])
def test_a_producer_that_never_has_to_wait_is_held_back(unrolled):
    c, x = Mixed(), whole(16, 16)
    squares = np.broadcast_to(wide(x) @ wide(x), (24, 16, 16))
    middle, out = (c.argument(0 * squares, expected=squares) for _ in range(2))
    square = c.product(left := c.load(x, "l1"), left)

    def hand_over(i):
        c.copy(square, middle, dst_at=[i, 0, 0])
        c.copy(c.to(middle, "ub", at=[i, 0, 0], shape=(16, 16)), out, dst_at=[i, 0, 0])

    for i in range(24 * unrolled):
        hand_over(i)
    with c.loop(0 if unrolled else 24) as i:
        hand_over(i)
    c.check_split()


def test_speed_is_given_up_where_it_would_not_fit():
    """The tile that outlives the round trip fills over half of UB, so it cannot have two slots."""
    c, x, big = Mixed(), whole(16, 16), random((16, 3200), "f32")
    weights, table = c.load(x, "l1"), c.argument(big)
    with c.loop(2):
        first = c.to(c.product(weights, weights), "ub")
        kept = c.to(table, "ub")
        c.op("add", part := c.view(kept, [0, 0], (16, 16)), first, out=first)
        c.op("fill", c.constant(1, "f32"), out=first)
        second = c.to(c.product(c.to(first, "l1", "f16"), weights), "ub")
        c.expect(c.op("add", part, second, out=second), big[:, :16] + wide(x).sum(0))
    assert "memref<2x8x3200xf32" in c.split()
    c.check(targets=["ascendc"])


@pytest.mark.parametrize("flags", ["derived", "by hand"])
def test_sections_within_a_loop(flags):
    c, x = Mixed(), whole(3, 16, 16)
    squares = wide(x) @ wide(x)
    given, middle = c.argument(x), c.argument(0 * squares[0], expected=squares[-1])
    out = c.argument(0 * squares, expected=2 * squares)
    left, tile, row = c.tile((16, 16), "f16", "l1"), c.tile((8, 16), "f32"), c.half(8)
    by_hand = flags == "by hand"
    with c.loop(3) as i:
        with c.region("tile.section cube"):
            c.copy(c.product(c.copy(given, left, [i, 0, 0]), left), middle)
            c.lines += ["tile.cross_set id = 4", "tile.cross_wait id = 7"] * by_hand
        c.lines.append("ascendc.pipe_barrier pipe = V")
        with c.region("tile.section vector"):
            c.lines += ["tile.cross_wait id = 4"] * by_hand
            c.copy(middle, tile, [row, 0])
            c.lines += ["tile.cross_set id = 7"] * by_hand
            c.copy(c.op("add", tile, tile, out=tile), out, dst_at=[i, row, 0])
    cube, vector = c.check_split().split("tile.section vector")
    assert "pipe_barrier" in vector and "pipe_barrier" not in cube
    assert set(re.findall(r"id = (\d+)", cube)) == ({"4", "7"} if by_hand else {"0", "1"})
    c.check(targets=[None, "c-api"] if by_hand else [None, "ascendc"])


def test_each_vector_core_copies_its_own_half_to_and_from_the_cube():
    c, x = Mixed(), whole(32, 32)
    left, row = c.load(x, "l1"), c.half(16)
    half = c.to(c.product(left, left), "ub", at=[row, 0], shape=(16, 32))
    joined = c.tile((32, 32), "f16", "l1")
    c.copy(c.op("relu", half, out=half), joined, dst_at=[row, 0])
    c.expect(c.product(joined, left), np.maximum(wide(x) @ wide(x), 0) @ wide(x))
    c.check()


def test_vector_cores_without_cube_work():
    c, x = Mixed(), random((8, 16), "f32")
    row = c.half(4)
    tile = c.to(c.argument(x), "ub", at=[row, 0], shape=(4, 16))
    c.copy(c.op("abs", tile, out=tile), c.argument(0 * x, expected=abs(x)), dst_at=[row, 0])
    assert "section cube" not in c.split()
    c.check(targets=[None, "pto"])


def test_a_branch_on_a_scalar_from_ub_stays_on_the_vector_cores():
    c, x = Mixed(), whole(16, 16)
    square = c.to(c.product(left := c.load(x, "l1"), left), "ub")
    first = c.element(square, [0, 0])
    with c.region(f"scf.if {c.value(f'arith.cmpf oeq, {first}, {first} : f32', 'i1')}"):
        c.lines.append("ascendc.pipe_barrier pipe = ALL")
        c.op("abs", square, out=square)
    c.expect(square, abs(wide(x) @ wide(x)))
    assert "scf.if" not in c.check_split().split("tile.section vector")[0]


def test_running_out_of_flags_is_refused():
    c = Mixed()
    with c.region("tile.section cube"):
        c.lines += [f"tile.cross_set id = {n}" for n in range(11)]
    with c.region("tile.section vector"):
        c.lines += [f"tile.cross_wait id = {n}" for n in range(11)]
    c.to(c.product(left := c.load(whole(16, 16), "l1"), left), "ub")
    with pytest.raises(tileopt.CompileError, match="no cross-core flag is left"):
        c.split()


def test_a_counter_that_only_a_run_time_bound_keeps_within_a_tile():
    c, x, w = Mixed(), whole(2, 16, 16), whole(16, 16, seed=1)
    slots, weights = c.load(x, "l1"), c.load(w, "l1")
    total = c.op("fill", c.constant(0, "f32"), out=c.tile((16, 16), "f32"))
    with c.loop(c.argument(2, "index")) as i:
        first = c.to(c.product(c.to(slots, "l0a", at=[i, 0, 0], shape=(16, 16)), weights), "ub")
        c.op("add", total, c.to(c.product(c.to(first, "l1", "f16"), weights), "ub"), out=total)
    c.expect(total, (wide(x) @ wide(w) @ wide(w)).sum(0))
    c.check()


@pytest.mark.parametrize("shift", [0, -1])
def test_a_counter_that_only_a_branch_keeps_within_a_tile(shift):
    c, x, w, bias = Mixed(), whole(4, 16, 16), whole(16, 16, seed=1), wide(whole(2, 16, 16, seed=2))
    given, weights, biases = c.argument(x), c.load(w, "l1"), c.load(bias)
    total = c.op("fill", c.constant(0, "f32"), out=c.tile((16, 16), "f32"))
    two = c.argument(2, "index")
    with c.loop(4) as i:
        first = c.to(c.product(c.to(given, "l1", at=[i, 0, 0], shape=(16, 16)), weights), "ub")
        slot = c.value(f"arith.addi {i}, {c.constant(shift)} : index")
        with c.region(f"scf.if {c.value(f'arith.cmpi ult, {slot}, {two} : index', 'i1')}"):
            c.op("add", first, c.to(biases, "ub", at=[slot, 0, 0], shape=(16, 16)), out=first)
        c.op("add", total, c.to(c.product(c.to(first, "l1", "f16"), weights), "ub"), out=total)
    firsts = wide(x) @ wide(w)
    firsts[-shift : 2 - shift] += bias
    c.expect(total, (firsts @ wide(w)).sum(0))
    c.check()


def test_pipelining_overlaps_the_two_sides():
    c = two_products(20)
    fast, slow = (tileopt.compile(c.source, disable=names) for names in ([], ["pipeline"]))
    assert fast.time(*c.arguments).time_us < 0.7 * slow.time(*c.arguments).time_us


@pytest.mark.parametrize(
    ("form", "splits"),
    [("own row", True), ("first row", False), ("some rows", False), ("counts", False)],
)
def test_a_loop_over_rows_splits_if_each_turn_keeps_to_its_own(form, splits):
    c, x, w, bias = Mixed(), whole(7, 16), whole(16, 16, seed=1), wide(whole(7, seed=2))
    tile, biases = c.to(c.product(c.load(x, "l1"), c.load(w, "l1")), "ub"), c.argument(bias)
    peaks = c.op("reduce_max", tile, out=c.tile((7,), "f32"), options="dim = 1")
    last = c.op("fill", c.constant(0, "f32"), out=c.tile((8,), "f32"))
    turns, ub = 5 if form == "some rows" else 7, "#tile.space<ub>"
    with c.loop(turns) as i:
        type = f"memref<16xf32, strided<[1], offset: ?>, {ub}>"
        row = c.value(f"memref.subview {tile}[{i}, 0] [1, 16] [1, 1] : {tile.type} to {type}", type)
        at = c.constant(0) if form == "first row" else i
        peak = c.value(f"memref.load {peaks}[{at}] : {peaks.type}", "f32")
        c.op("sub", row, peak, out=row)
        c.op("add", row, c.value(f"memref.load {biases}[{i}] : {biases.type}", "f32"), out=row)
        if form == "counts":
            c.op("add", last, peak, out=last)
    type = f"memref<7x1xf32, {ub}>"
    column = c.value(f"tile.reinterpret {peaks} : {peaks.type} to {type}", type)
    c.op("mul", tile, c.op("broadcast", column, out=c.tile((7, 16), "f32")), out=tile)
    want = wide(x) @ wide(w)
    tops = want.max(1)
    want[:turns] += (bias - (tops[0] if form == "first row" else tops))[:turns, None]
    c.expect(tile, want * tops[:, None])
    c.expect(last, np.full(8, tops.sum() * (form == "counts"), np.float32))
    assert ("memref<4x16xf32" in c.check_split()) == splits
    if splits:
        c.check()
