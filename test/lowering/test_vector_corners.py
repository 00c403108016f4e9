"""Vector ops and copies on extents, views and types at the edge of what is valid."""

import numpy as np
import pytest

import tileopt
from support.kernels import Case, Value, random


def defined(case, text, type="index"):
    value = Value(f"%s{len(case.lines)}", type)
    case.lines.append(f"{value} = {text}")
    return value


def at_least(case, number, low):
    """A run-time index, of which the compiler knows a lower bound."""
    given = case.argument(number, "index")
    return defined(case, f"arith.maxsi {given}, {case.constant(low)} : index")


@pytest.mark.parametrize(("height", "low"), [(1, 1), (4, 4), (4, 0)])
def test_a_load_of_more_run_time_rows_than_its_tensor_has(height, low):
    case, old, x = Case(), random((8, 8), "f32"), random((height, 8), "f32", seed=1)
    tile = case.load(old)
    case.copy(case.argument(x), case.view(tile, [0, 0], [at_least(case, 6, low), 8]), [0, 0])
    case.expect(tile, np.concatenate([x, np.zeros((6 - height, 8)), old[6:]]))
    case.check()


def test_a_store_of_run_time_rows_to_a_tensor_of_one():
    case, x = Case(), random((5, 8), "f32")
    rows = case.view(case.load(x), [0, 0], [at_least(case, 3, 1), 8])
    case.copy(rows, case.argument(np.zeros_like(x[:1]), expected=x[2:3]), dst_at=[-2, 0])
    case.check()


@pytest.mark.parametrize(("shape", "start", "step"), [((2, 16), 8, 1), ((3, 8), 0, 2)])
def test_a_narrowing_cast_reads_nothing_past_its_source(shape, start, step):
    case, x = Case(), random(shape, "f32")
    part = case.view(case.load(x), [0, start], [2, 3], [step, 1])
    want = x[::step, start : start + 3].astype(np.float16)
    case.expect(case.op("cast", part, out=case.tile((2, 3), "f16")), want)
    case.check()


@pytest.mark.parametrize("as_column", [True, False])
def test_a_broadcast_in_place_of_a_vector_whose_run_time_extent_is_a_constant(as_column):
    case, x = Case(), random((8, 8), "f32")
    tile, five, want = case.load(x), case.constant(5), x.copy()
    type = "memref<?xf32, strided<[1]>, #tile.space<ub>>"
    vector = defined(
        case, f"memref.subview {tile}[0, 0] [1, {five}] [1, 1] : {tile.type} to {type}", type
    )
    case.op("broadcast", vector, out=case.view(tile, [0, 0], [five, 5] if as_column else [5, five]))
    want[:5, :5] = x[0, :5, None] if as_column else x[0, :5]
    case.expect(tile, want)
    case.check()


def test_transposing_copies_between_a_column_in_gm_and_part_of_a_vector():
    case, x, column = Case(), random((32,), "f32"), random((8, 1), "f32", seed=1)
    tile = case.load(x)
    case.copy(tile, case.argument(column, expected=x[3:11, None]), [3], options="transpose")
    case.copy(case.argument(column), tile, dst_at=[8], options="transpose")
    case.expect(tile, np.concatenate([x[:8], column[:, 0], x[16:]]))
    case.check()


@pytest.mark.parametrize("dtype", ["ui8", "ui16", "ui32", "ui64"])
def test_relu_leaves_unsigned_elements_alone(dtype):
    case, x = Case(), random((40,), dtype)
    case.expect(case.copy(case.argument(x), case.tile((40,), dtype), options="relu"), x)
    case.check()


def test_relu_of_64_bit_integers_is_refused():
    case, x = Case(), random((8,), "i64")
    case.expect(case.load(x), np.maximum(x, 0), options="relu")
    with pytest.raises(tileopt.CompileError, match="relu on a copy to i64 is not supported"):
        tileopt.compile(case.source)


def test_a_converting_copy_drops_an_axis_that_is_one_at_run_time():
    case, x = Case(), random((4, 8), "f32")
    row = case.view(case.load(x), [1, 0], [case.argument(1, "index"), 8])
    case.expect(case.copy(row, case.tile((8,), "f16")), x[1].astype(np.float16))
    case.check()


def test_a_pattern_picks_from_rows_that_only_the_source_knows_to_be_empty():
    case, x = Case(), random((2, 16), "f32")
    source, tile = case.view(case.load(x), [0, 0], [2, case.constant(0)]), case.load(x)
    out = case.view(tile, [0, 0], [2, case.argument(0, "index")])
    case.op("gather_mask", source, out=out, options="pattern = P0101")
    case.expect(tile, x)
    case.check()
