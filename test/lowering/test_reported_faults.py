"""Faults that users of other Ascend compilers have reported, with variations of each kind.

Each test names its public thread. The simulator fails a run that has a race, a deadlock, a flag
that is left up or an access out of bounds, so a right value also shows that there is none.
"""

import cProfile
import re
from contextlib import contextmanager

import numpy as np
import pytest

import tileopt
from support.kernels import Case, Value, random
from tileopt import program
from tileopt.dialects.kernel import TARGETS
from tileopt.dialects.text import make_context, to_text
from tileopt.passes.split_cores import SplitCores

EACH_TARGET = pytest.mark.parametrize("target", TARGETS)


class Kernel(Case):
    """Adds scalars and control flow."""

    def scalar(self, op, *operands, type="index"):
        operands = [x if isinstance(x, Value) else self.constant(x) for x in operands]
        value = self._fresh(type)
        self.lines.append(f"{value} = arith.{op} {', '.join(map(str, operands))} : index")
        return value

    def compare(self, relation, a, b):
        return self.scalar(f"cmpi {relation},", a, b, type="i1")

    @contextmanager
    def loop(self, stop):
        start, step = self.constant(0), self.constant(1)
        stop = stop if isinstance(stop, Value) else self.constant(stop)
        counter = self._fresh("index")
        self.lines.append(f"scf.for {counter} = {start} to {stop} step {step} {{")
        yield counter
        self.lines.append("}")

    @contextmanager
    def branch(self, condition):
        self.lines.append(f"scf.if {condition} {{")
        yield
        self.lines.append("}")

    def fill(self, tile, number):
        return self.op("fill", self.constant(number, tile.dtype), out=tile)

    def slot(self, ring, index):
        count, *shape = ring.shape
        return self.view(ring, [self.scalar("remsi", index, count), 0, 0], [1, *shape])

    def runs(self, *cases):
        """Compile once for each target, and hold each (arguments, expected) to its right value."""
        for target in (None, *TARGETS):
            kernel = tileopt.compile(self.source, target=target)
            for arguments, expected in cases:
                given = [x.copy() if isinstance(x, np.ndarray) else x for x in arguments]
                kernel(*given)
                for position, want in expected.items():
                    np.testing.assert_array_equal(given[position], want, f"on {target}")


def overflow(case, target, memory):
    """The error for a kernel that does not fit, and the bytes that it needs."""
    pattern = rf"{memory} overflows: the kernel needs (\d+) bytes.* has (\d+)"
    with pytest.raises(tileopt.CompileError, match=pattern) as caught:
        tileopt.compile(case.source, target=target)
    need, capacity = map(int, re.search(pattern, caught.value.message).groups())
    assert need > capacity
    return caught.value, need


@pytest.mark.parametrize("region", ["if", "else", "loop"])
@pytest.mark.parametrize("producer", ["fill", "load"])
def test_sync_in_a_region_does_not_count_after_it(region, producer):
    """tilelang-ascend#1824."""
    c, ones = Kernel(), np.ones(64, np.float32)
    x, y, z, n = c.argument(ones), c.argument(ones), c.argument(ones), c.argument(0, "index")
    a, b, twice, d = (c.tile([64], "f32") for _ in range(4))

    def produce(tile):
        return c.fill(tile, 1) if producer == "fill" else c.copy(x, tile)

    produce(a)
    with c.loop(n) if region == "loop" else c.branch(c.compare("sgt", n, 0)):
        if region == "else":
            c.lines.append("} else {")
        c.copy(c.op("add", produce(b), b, out=twice), z)
    c.copy(c.op("add", a, a, out=d), y)
    ran = [(n > 0) != (region == "else") for n in (0, 1)]
    c.runs(*(([ones] * 3 + [n], {1: 2 * ones, 2: ones + ran[n]}) for n in (0, 1)))


@pytest.mark.parametrize(
    "slots, guarded, in_place", [(2, False, True), (2, True, False), (3, True, True)]
)
def test_a_prefetching_ring_ends_for_any_trip_count(slots, guarded, in_place):
    """PTOAS#1519."""
    c, data = Kernel(), random((8, 64, 64), "f32")
    x, y, n = c.argument(data), c.argument(data), c.argument(0, "index")
    ring = c.tile([slots, 64, 64], "f32")
    c.copy(x, c.slot(ring, 0), [0, 0, 0])
    with c.loop(n) as i:
        ahead = c.scalar("addi", i, 1)
        with c.branch(c.compare("slt", ahead, n) if guarded else c.compare("eq", 0, 0)):
            c.copy(x, c.slot(ring, ahead), [ahead, 0, 0])
        now = c.slot(ring, i)
        result = c.op("add", now, now, out=now if in_place else c.tile([1, 64, 64], "f32"))
        c.copy(result, y, dst_at=[i, 0, 0])
    c.runs(
        *(([data, data, n], {1: np.concatenate([2 * data[:n], data[n:]])}) for n in (0, 1, 2, 7, 8))
    )


@pytest.mark.parametrize("slots, pace", [(2, 1), (2, 2), (3, 1), (3, 2), (4, 3)])
def test_both_slots_of_a_trip_wait_for_earlier_reads(slots, pace):
    """PTOAS#1118."""
    c, data = Kernel(), random((8, 32, 64) if slots > 2 else (8, 64, 64), "f32")
    shape = data.shape[1:]
    x, y = c.argument(data), c.argument(data[:4], expected=data[:4] - data[4:])
    ring = c.tile([slots, *shape], "f32")
    with c.loop(4) as i:
        first = c.scalar("muli", i, pace)
        a = c.copy(x, c.slot(ring, first), [i, 0, 0])
        b = c.copy(x, c.slot(ring, c.scalar("addi", first, 1)), [c.scalar("addi", i, 4), 0, 0])
        c.copy(c.op("sub", a, b, out=c.tile([1, *shape], "f32")), y, dst_at=[i, 0, 0])
    c.check()


def matrices(m, k, n):
    """Small integers, so that every order of summing gives the same product."""
    a, b = (random(shape, "i8", -3, 3, seed) for seed, shape in enumerate([(m, k), (k, n)]))
    return a.astype(np.float16), b.astype(np.float16), a.astype(np.float32) @ b


@pytest.mark.parametrize("init", ["by comparison", "by branch"])
@pytest.mark.parametrize("stores", ["once", "every step"])
def test_a_matmul_split_along_k_ends(init, stores):
    """PTOAS#112."""
    c, (left, right, want) = Kernel(), matrices(32, 256, 32)
    a, b, y = c.argument(left), c.argument(right), c.argument(want * 0, expected=want)
    total = c.tile([32, 32], "f32", "l0c")
    with c.loop(8) as i:
        k, first = c.scalar("muli", i, 32), c.compare("eq", i, 0)
        operands = [
            c.copy(c.copy(x, c.tile([32, 32], "f16", "l1"), at), c.tile([32, 32], "f16", space))
            for x, at, space in ((a, [0, k], "l0a"), (b, [k, 0], "l0b"))
        ]
        if init == "by comparison":
            c.op("mma", *operands, out=total, options=f"init {first}")
        else:
            with c.branch(first):
                c.op("mma", *operands, out=total, options=f"init {c.constant(1, 'i1')}")
                c.lines.append("} else {")
                c.op("mma", *operands, out=total, options=f"init {c.constant(0, 'i1')}")
        if stores == "every step":
            c.copy(total, y)
    if stores == "once":
        c.copy(total, y)
    c.check()


FLAGS = {
    "ascendc": "ascendc.{verb}_flag event = V_MTE3, id = {id}",
    "c-api": "ascendc.asc_sync_{c_verb} pipe = V, tpipe = MTE3, id = {id}",
    "pto": "pto.{verb}_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID{id}>]",
}


def holding_flags(target, held, results):
    """Computes all its results and then stores them, while hand-written flags are up."""
    c, data = Kernel(), random((64,), "f32")
    c.lines += [FLAGS[target].format(verb="set", c_verb="notify", id=n) for n in held]
    x = c.load(data)
    tiles = [c.op("mul", x, c.constant(n, "f32"), out=c.tile([64], "f32")) for n in range(results)]
    for n, tile in enumerate(tiles):
        c.expect(tile, data * n)
    c.lines += [FLAGS[target].format(verb="wait", c_verb="wait", id=n) for n in held]
    return c


@EACH_TARGET
@pytest.mark.parametrize(
    "held, results", [((0, 1, 2, 3, 4, 6), 1), ((0, 1, 2, 3, 5), 4), (range(6), 3), ((), 9)]
)
def test_flag_ids_stay_in_range(target, held, results):
    """PTOAS#1573. The C API reserves ids from 6 on, so there a kernel may not hold one."""
    c = holding_flags(target, held, results)
    if target == "c-api" and 6 in held:
        with pytest.raises(tileopt.CompileError, match="ids from 6 on are reserved") as caught:
            tileopt.compile(c.source, target=target)
        assert "id = 6" in c.source.split("\n")[caught.value.location.line - 1]
        held = held[:-1]
        c = holding_flags(target, held, results)
    c.check(targets=[target])
    ir = tileopt.compile(c.source, target=target).ir
    assert all(int(n) <= 7 for n in re.findall(r"(?:id = |EVENT_ID)(\d+)", ir))
    coarse = re.findall(r"pipe = ALL|PIPE_ALL", ir)[target == "pto" :]
    assert bool(coarse) == (set(held) >= set(range(6)))


@EACH_TARGET
def test_a_ninth_flag_is_refused(target):
    with pytest.raises(tileopt.CompileError) as caught:
        tileopt.compile((c := holding_flags(target, range(9), 1)).source, target=target)
    assert re.search(r"(id = |EVENT_ID)8", c.source.split("\n")[caught.value.location.line - 1])


def crowded_sum(ballast):
    c, data = Kernel(), random((1, 8192), "i8", -9, 9).astype(np.float32)
    kept = random((ballast // 4,), "f32")
    others = c.load(kept)
    total = c.op("reduce_sum", x := c.load(data), out=c.tile([1, 1], "f32"), options="dim = 1")
    for tile, want in ((total, data.sum(1, keepdims=True)), (x, data), (others, kept)):
        c.expect(tile, want)
    return c


@EACH_TARGET
def test_scratch_is_planned(target):
    """tilelang-ascend#1523. The declared tiles fill UB, and what is left suffices exactly."""
    ballast = 188160 - 8192 * 4 - 32
    while True:
        try:
            tileopt.compile(crowded_sum(ballast).source, target=target)
            break
        except tileopt.CompileError as error:
            need, usable = map(int, re.search(r"needs (\d+) .* has (\d+)", error.message).groups())
            assert len(error.notes) > 3 and need > usable
            ballast -= need - usable
    assert ballast > 120_000
    crowded_sum(ballast).check(targets=[target])


@EACH_TARGET
def test_ub_overflow_names_each_buffer(target):
    """tilelang-ascend#159. The inputs are stored as well, so the sum cannot take their place."""
    c, data = Kernel(), random((128, 256), "f32")
    a, b = c.load(data), c.load(data)
    for tile in (c.op("add", a, b, out=c.tile(data.shape, "f32")), a, b):
        c.expect(tile, data)
    error, need = overflow(c, target, "ub")
    allocs = [n for n, line in enumerate(c.source.split("\n"), 1) if "memref.alloc" in line]
    assert need == 384 * 1024 and sorted(note.location.line for note in error.notes) == allocs


@EACH_TARGET
@pytest.mark.parametrize(
    "side, dtype, fits", [(96, "f32", 1), (128, "f16", 1), (128, "f32", 0), (160, "f16", 0)]
)
def test_pow_fits_or_counts_its_scratch(target, side, dtype, fits):
    """tilelang-ascend#1646."""
    c = Kernel(rtol=1e-4 if dtype == "f32" else 2e-3)
    x, y = (random((side, side), dtype, 0.5, 2, seed) for seed in (1, 2))
    result = c.op("pow", c.load(x), c.load(y), out=c.tile(x.shape, dtype))
    c.expect(result, x.astype(np.float64) ** y, dtype)
    try:
        c.check(targets=[target])
    except tileopt.CompileError:
        error, need = overflow(c, target, "ub")
        sizes = [int(re.search(r"(\d+) bytes", note.message)[1]) for note in error.notes]
        assert not fits and need == sum(sizes)


def whole_matmul(m, k, n, spaces=("l1", "l1")):
    c, (left, right, want) = Kernel(), matrices(m, k, n)
    operands = map(c.load, (left, right), spaces)
    total = c.tile([m, n], "f32", "l0c")
    c.expect(c.op("mma", *operands, out=total, options=f"init {c.constant(1, 'i1')}"), want)
    return c


@pytest.mark.parametrize("sizes", [(64, 128, 512), (512, 128, 64), (16, 32, 2048)])
def test_wide_operands_are_sliced_to_fit_l0(sizes):
    """tilelang-ascend#1312."""
    whole_matmul(*sizes).check()


@EACH_TARGET
@pytest.mark.parametrize(
    "memory, sizes", [("l0a", (512, 128, 16)), ("l0b", (16, 128, 512)), ("l0c", (128, 16, 512))]
)
def test_a_tile_too_large_for_l0_is_refused(target, memory, sizes):
    overflow(whole_matmul(*sizes, ("l0a", "l0b")), target, memory)


@pytest.mark.parametrize(
    "rows, width, dtype", [(126, 126, "f32"), (3, 128, "f32"), (3, 127, "f16"), (3, 1, "i16")]
)
def test_row_stores_leave_their_neighbours(rows, width, dtype):
    """tilelang-ascend#1304. Rows go last to first, so that one which spills is not repaired."""
    c, data = Kernel(), random((2, 2, rows, width), dtype, -99, 99)
    x, y = c.argument(data), c.argument(data, expected=data + data)
    row = c.tile([width], dtype)
    with c.loop(2) as i, c.loop(2) as j, c.loop(rows) as k:
        at = [*(c.scalar("subi", n - 1, v) for n, v in ((2, i), (2, j), (rows, k))), 0]
        c.copy(c.op("add", c.copy(x, row, at), row, out=row), y, dst_at=at)
    c.check()


@pytest.mark.parametrize("dtype", ["f32", "f16"])
def test_a_window_over_an_edge_stays_within_its_tensor(dtype):
    """triton-ascend#2332."""
    c, data = Kernel(), random((200,), dtype)
    out = np.ones(256, data.dtype)
    x, y, at = c.argument(data), c.argument(out), c.argument(0, "index")
    c.copy(c.copy(x, c.tile([256], dtype), [at]), y)
    c.copy(c.copy(x, c.tile([256], dtype), [-64]), c.argument(out))
    padded = np.pad(data, 512)
    c.runs(
        *(
            ([data, out, at, out], {1: padded[512 + at :][:256], 3: padded[448:704]})
            for at in (-300, -256, -255, -64, -3, 0, 199, 200)
        )
    )


@pytest.mark.parametrize("dtype", ["f32", "f16"])
def test_small_transposes(dtype):
    """pto-isa#173."""
    c = Kernel()
    for shape in ((8, 8), (16, 8), (8, 16), (1, 8), (15, 3), (17, 9)):
        data = random(shape, dtype)
        c.expect(c.op("transpose", c.load(data), out=c.tile(shape[::-1], dtype)), data.T)
    c.check()


@pytest.mark.parametrize("dtype", ["f32", "f16"])
@pytest.mark.parametrize("start", [8, 3])
def test_a_column_window_keeps_its_stride(dtype, start):
    """tilelang-ascend#1680."""
    c, data = Kernel(), random((4, 64), dtype)
    window = c.view(tile := c.load(data), [0, start], [4, 32])
    c.op("add", window, window, out=window)
    want = data.copy()
    want[:, start : start + 32] *= 2
    c.expect(tile, want)
    c.check()


@pytest.mark.parametrize("how", ["elements", "copy", "op"])
def test_rows_of_different_widths_are_no_flat_copy(how):
    """tilelang-ascend#1194."""
    c, data = Kernel(), random((16, 4), "f32", 1, 2)
    src, dst = c.load(data), c.fill(c.tile([16, 8], "f32"), 0)
    if how == "elements":
        with c.loop(16) as i, c.loop(4) as j:
            c.lines.append(f"memref.store {c.element(src, [i, j])}, {dst}[{i}, {j}] : {dst.type}")
    elif how == "copy":
        c.copy(src, dst, dst_at=[0, 0])
    else:
        c.op("abs", src, out=c.view(dst, [0, 0], [16, 4]))
    c.expect(dst, np.pad(data, ((0, 0), (0, 4))))
    c.check()


def chained_ifs(count, work):
    """Each of 3 trips moves a cursor on for every key above a threshold, and does `work` there."""
    c, keys = Kernel(), random((count,), "i32", 0, 3)
    table, marks = c.load(keys), c.fill(c.tile([3 * count + 8], "i32"), 0)
    small, gm = c.tile([8], "i32"), c.argument(np.zeros(3 * count + 8, np.int32))
    zero, one, three, mark = *map(c.constant, (0, 1, 3)), c.constant(1, "i32")
    trips = f"%trip = {zero} to {three} step {one}"
    c.lines.append(f"%end = scf.for {trips} iter_args(%at0 = {zero}) -> (index) {{")
    for n in range(count):
        key, at = c.element(table, [n]), Value(f"%at{n}", "index")
        c.lines += [
            f"%hit{n} = arith.cmpi sgt, {key}, {mark} : i32",
            f"%at{n + 1} = scf.if %hit{n} -> (index) {{",
        ]
        if work == "scalar":
            c.lines.append(f"memref.store {mark}, {marks}[{at}] : {marks.type}")
        else:
            c.copy(c.fill(small, 1), gm, dst_at=[at])
        moved = c.scalar("addi", at, one)
        c.lines += [f"scf.yield {moved} : index", "} else {", f"scf.yield {at} : index", "}"]
    c.lines += [f"scf.yield %at{count} : index", "}"]
    if work == "scalar":
        c.copy(marks, gm)
    ones = 3 * (keys > 1).sum() + 7 * (work != "scalar")
    c.expected[1] = np.arange(3 * count + 8) < ones
    return c


def calls_to_compile(source, target):
    with cProfile.Profile() as profile:
        tileopt.compile(source, target=target)
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize("count, work", [(25, "scalar"), (5, "copies")])
def test_chained_branches(count, work):
    """PTOAS#950."""
    chained_ifs(count, work).check()


@pytest.mark.parametrize(
    "target, work, few, many", [("ascendc", "scalar", 25, 200), ("pto", "copies", 10, 40)]
)
def test_chained_branches_compile_in_linear_work(target, work, few, many):
    """Work is counted in function calls, which a busy machine does not change."""
    tileopt.compile(chained_ifs(1, work).source, target=target)  # Imports are no part of it.
    each = [calls_to_compile(chained_ifs(n, work).source, target) / n for n in (few, many)]
    assert each[1] < 1.05 * each[0]


def test_one_write_and_three_reads_are_one_hand_over():
    """tilelang-ascend#1088."""
    x, w = (random(shape, "i32", -2, 2).astype(np.float16) for shape in [(64, 128), (128, 16)])
    c = Kernel()
    tmp, weights = c.argument(0 * x, expected=abs(x)), c.load(w, "l1")
    c.copy(c.op("abs", tile := c.load(x), out=tile), tmp)
    total = c.tile((64, 16), "f32", "l0c")
    for turn in range(3):
        left = c.copy(tmp, c.tile(x.shape, "f16", "l1"))
        c.op("mma", left, weights, out=total, options=f"init {c.constant(int(not turn), 'i1')}")
    c.expect(total, 3 * abs(x).astype(np.float32) @ w)
    c.check()
    texts = []
    for name in ("%tmp", "%workspace"):
        module = program.load(program.Source("kernel", c.source.replace(tmp.name, name)))
        SplitCores().apply(make_context(), module)
        texts.append(to_text(module).replace(name, "%renamed"))
    assert texts[0] == texts[1]
    assert re.findall(r"tile\.cross_(\w+)", texts[0]) == ["wait", "set"]
