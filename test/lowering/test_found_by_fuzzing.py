"""Faults that random programs found, each with its right value."""

import numpy as np
import pytest

import tileopt
from support.kernels import Case, Value, random


def defined(case, text, type="index"):
    value = Value(f"%s{len(case.lines)}", type)
    case.lines.append(f"{value} = {text}")
    return value


@pytest.mark.parametrize("cols", [1, 2])
def test_rows_of_bytes_that_are_one_16_bit_lane(cols):
    case, x = Case(), random((9, 32), "i8")
    tile = case.load(x)
    case.op("fill", case.constant(7, "i8"), out=case.view(tile, [0, 0], [9, cols]))
    narrow = case.load(x[:, :2].copy())
    case.expect(case.op("bitwise_not", narrow, out=narrow), ~x[:, :2])
    case.expect(tile, np.where(np.arange(32) < cols, 7, x))
    case.check()


def test_gathers_within_one_tile():
    case, x = Case(), random((4, 64), "f32")
    tile, want = case.load(x), x.copy()
    case.copy(case.view(tile, [0, 3], [1, 21]), case.view(tile, [1, 0], [1, 21]))
    want[1, :21] = x[0, 3:24]
    offsets = case.load(np.arange(8, dtype=np.uint32)[None, ::-1] * 32)
    first, last = (case.view(tile, [row, 0], [1, 64]) for row in (0, 3))
    case.op("gatherb", first, offsets, out=last)
    want[3] = x[0].reshape(8, 8)[::-1].ravel()
    case.expect(tile, want)
    case.check()


@pytest.mark.parametrize("start", [-5, -1, 3, 20])
def test_a_64_bit_load_is_padded(start):
    case, x = Case(), random((2, 6), "i64")
    origin, pad = [0, case.argument(start, "index")], case.argument(-(2**40), "i64")
    tile = case.copy(case.argument(x), case.tile((3, 9), "i64"), origin, options=f"pad {pad}")
    padded = np.pad(x, [(0, 1), (5, 30)], constant_values=-(2**40))
    case.expect(tile, padded[:, start + 5 : start + 14])
    case.check()


def test_a_window_wider_than_its_tensor_at_a_run_time_offset():
    case, x = Case(), random((4, 20), "f16")
    tile = case.copy(case.argument(x), case.tile((2, 33), "f16"), [1, case.argument(-3, "index")])
    case.expect(tile, np.pad(x[1:3], [(0, 0), (3, 10)]))
    case.check()


def test_a_run_time_extent_in_whole_fractals_of_a_ragged_tile():
    case, x = Case(), random((17, 17), "i32", -3, 3).astype(np.float16)
    n = defined(case, f"arith.muli {case.argument(1, 'index')}, {case.constant(16)} : index")
    tile, out = case.load(x, "l1"), case.view(case.tile((17, 17), "f32", "l0c"), [0, 0], [17, n])
    first = defined(case, "arith.constant true", "i1")
    case.op("mma", tile, case.view(tile, [0, 0], [17, n]), out=out, options=f"init {first}")
    want = x.astype(np.float32) @ x[:, :16]
    case.copy(out, case.argument(np.zeros_like(want), expected=want))
    case.check()


def test_an_extent_that_would_be_negative_in_a_loop_that_never_runs():
    case, x = Case(), random((9, 32), "f32")
    tile, source = case.load(x), case.argument(random((20, 96), "i32"))
    bounds = case.argument(2, "index"), case.constant(0), case.constant(16)
    case.lines.append("scf.for %i = {} to {} step {} {{".format(*bounds))
    case.copy(source, case.view(tile, [0, 0], [9, Value("%i", "index")]), [10, 45])
    case.lines.append("}")
    case.expect(tile, x)
    case.check()


def test_a_window_that_moves_with_a_loop_that_starts_past_its_end():
    case, x = Case(), random((16, 5), "f32")
    tile, source = case.load(x), case.argument(random((20, 96), "f32"))
    row, (zero, one, two, three) = case.argument(1, "index"), map(case.constant, range(4))
    case.lines.append(f"scf.for %i = {three} to {zero} step {one} {{")
    following = defined(case, f"arith.addi %i, {one} : index")
    case.copy(source, tile, [row, defined(case, f"arith.muli {following}, {two} : index")])
    case.lines.append("}")
    case.expect(tile, x)
    case.check()


@pytest.mark.parametrize("trips", [1, 2])
def test_blocks_gathered_from_a_tile_that_a_loop_carries(trips):
    row, picks = "memref<16xi32, #tile.space<ub>>", "memref<2xui32, #tile.space<ub>>"
    source = f"""
    func.func @f(%x: memref<32xi32>, %at: memref<2xui32>, %y: memref<16xi32>, %n: index)
        attributes {{tile.kernel, tile.cores = 1}} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c16 = arith.constant 16 : index
      %a = memref.alloc() : {row}
      %b = memref.alloc() : {row}
      %out = memref.alloc() : {row}
      %picks = memref.alloc() : {picks}
      tile.copy %x[%c0] to %a : memref<32xi32>, {row}
      tile.copy %x[%c16] to %b : memref<32xi32>, {row}
      tile.copy %at to %picks : memref<2xui32>, {picks}
      %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%p = %a, %q = %b) -> ({row}, {row}) {{
        tile.gatherb ins(%p, %picks : {row}, {picks}) outs(%out : {row})
        scf.yield %q, %p : {row}, {row}
      }}
      tile.copy %out to %y : {row}, memref<16xi32>
      func.return
    }}"""
    x, y = np.arange(32, dtype=np.int32), np.zeros(16, np.int32)
    tileopt.compile(source, target="pto")(x, np.array([32, 0], np.uint32), y, trips)
    assert (y == np.roll(x.reshape(2, 16)[trips - 1], 8)).all()


@pytest.mark.parametrize("width", [0, 8, 33, 40])
def test_a_store_of_a_run_time_width_that_lies_left_of_its_tensor(width):
    case, x, y = Case(), random((1, 40), "i32"), random((2, 96), "i32")
    part = case.view(case.load(x), [0, 0], [1, case.argument(width, "index")])
    case.copy(part, case.argument(y, expected=y), dst_at=[1, -40])
    case.check()


@pytest.mark.parametrize("start", [0, 16, 32])
@pytest.mark.parametrize("known", [True, False])
def test_a_library_call_on_inputs_that_overlap(start, known):
    case, x = Case(), random((4, 64), "i16")
    tile, row = case.load(x), 0 if known else case.argument(0, "index")
    first, second = case.view(tile, [0, 0], [1, 32]), case.view(tile, [row, start], [1, 32])
    out = case.op("bitwise_xor", first, second, out=case.tile((1, 32), "i16"))
    case.expect(out, x[:1, :32] ^ x[:1, start : start + 32])
    case.check()


@pytest.mark.parametrize(
    ("source", "target"), [((0, 1), (0, 2)), ((0, 2), (8, 1)), ((1, 2), (4, 1))]
)
def test_a_copy_between_overlapping_runs_of_two_steps(source, target):
    case, x = Case(), random((32,), "f32")
    tile, want = case.load(x), x.copy()
    case.copy(*(case.view(tile, [start], [16], [step]) for start, step in (source, target)))
    want[target[0] :: target[1]][:16] = x[source[0] :: source[1]][:16]
    case.expect(tile, want)
    case.check()
