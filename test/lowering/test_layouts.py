"""Layouts are the compiler's to choose, unless the kernel can see them."""

import numpy as np
import pytest

from support.kernels import Case, Value, memref, random


def _reinterpret(case, tile, shape, dtype):
    view = Value(f"%as{len(case.lines)}", memref(shape, dtype, "ub"), shape, dtype, "ub")
    case.lines.append(f"{view} = tile.reinterpret {tile} : {tile.type} to {view.type}")
    return view


def test_flat_buffer_reinterpreted_as_another_type():
    case, x = Case(), random(100, "f32")
    tile = case.load(x)
    bits = _reinterpret(case, tile, (100,), "i32")
    case.op("bitwise_and", bits, case.constant(0x7FFFFFFF, "i32"), out=bits)
    case.expect(tile, np.abs(x))
    case.expect(_reinterpret(case, tile, (8, 25), "ui16"), np.abs(x).view(np.uint16).reshape(8, 25))
    case.check()


def test_reinterpreted_rows_stay_dense():
    case, x = Case(), random((5, 7), "i16")
    tile = case.load(x)
    case.op(
        "add",
        case.view(tile, [1, 2], [3, 4]),
        case.constant(1, "i16"),
        out=case.view(tile, [1, 2], [3, 4]),
    )
    x = x.copy()
    x[1:4, 2:6] += 1
    case.expect(_reinterpret(case, tile, (35,), "i16"), x.ravel())
    case.check()


@pytest.mark.parametrize("shift", [0, 32, 4])
def test_memref_view_of_bytes(shift):
    case, raw = Case(), random(40, "f32")
    pool = case.load(raw.view(np.int8))
    view = Value("%floats", memref((3, 10), "f32", "ub"), (3, 10), "f32", "ub")
    at = case.argument(shift, "index")
    case.lines.append(f"{view} = memref.view {pool}[{at}][] : {pool.type} to {view.type}")
    case.op("add", view, view, out=view)
    doubled = raw.copy()
    doubled[shift // 4 : shift // 4 + 30] *= 2
    case.expect(pool, doubled.view(np.int8))
    case.check()


@pytest.mark.parametrize(("rows", "cols"), [(6, 100), (3, 37), (1, 1), (0, 5), (4, 0), (6, 64)])
def test_run_time_valid_extent(rows, cols):
    case, x, y = Case(rtol=1e-6), random((6, 100), "f32"), random((6, 100), "f32", seed=1)
    extent = [case.argument(rows, "index"), case.argument(cols, "index")]
    tile, sums = case.load(x), case.load(y[:, :1].copy())
    valid = case.view(tile, [0, 0], extent)
    case.copy(case.argument(y), valid, src_at=[0, 0])
    case.op("mul", valid, valid, out=valid)
    case.op("reduce_sum", valid, out=case.view(sums, [0, 0], [extent[0], 1]), options="dim = 1")
    squares, totals, stored = x.copy(), y[:, :1].copy(), np.zeros_like(x)
    stored[:rows, :cols] = squares[:rows, :cols] = y[:rows, :cols] ** 2
    totals[:rows, 0] = stored[:rows].sum(axis=1)
    case.expect(tile, squares)
    case.expect(sums, totals)
    case.copy(valid, case.argument(np.zeros_like(x), expected=stored), dst_at=[0, 0])
    case.check()


def _pinned(case, shape, address):
    tile = case.tile(shape, "f32")
    case.lines[-1] = case.lines[-1].replace("()", f"() {{tile.address = {address}}}")
    return tile


@pytest.mark.parametrize("writer", ["copy", "reduce", "fill"])
def test_the_rest_of_a_pinned_block_may_belong_to_another_buffer(writer):
    case, x, y = Case(), random(64, "f32"), random((3, 16), "f32", seed=1)
    small, large = _pinned(case, (3,), 32), _pinned(case, (64,), 0)
    case.copy(case.argument(x), large)
    want = x.copy()
    if writer == "copy":
        want[8:11] = y[0, :3]
        case.copy(case.argument(y[0, :3].copy()), small)
    elif writer == "reduce":
        want[8:11] = y.max(axis=1)
        case.op("reduce_max", case.load(y), out=small, options="dim = 1")
    else:
        want[8:11] = 2
        case.op("fill", case.constant(2, "f32"), out=small)
    case.expect(large, want)
    case.check()
