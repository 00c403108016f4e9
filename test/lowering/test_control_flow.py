"""Loops and branches that carry values, for every trip count and way through."""

import numpy as np
import pytest

import tileopt
from support.kernels import check, random

PING_PONG = """
!gm = memref<?x37xi32>
!t = memref<3x37xi32, #tile.space<ub>>
func.func @f(%x: !gm, %y: !gm, %n: index, %swap: i1) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  tile.copy %x[%c0, %c0] to %a : !gm, !t
  tile.copy %x[%c0, %c0] to %b : !gm, !t
  %p, %q = scf.for %i = %c0 to %n step %c3 iter_args(%now = %a, %next = %b) -> (!t, !t) {
    %ahead = arith.addi %i, %c3 : index
    tile.copy %x[%ahead, %c0] to %next : !gm, !t
    tile.add ins(%now, %now : !t, !t) outs(%now : !t)
    tile.copy %now to %y[%ahead, %c0] : !t, !gm
    scf.yield %next, %now : !t, !t
  }
  %last = scf.if %swap -> (!t) {
    scf.yield %q : !t
  } else {
    scf.yield %p : !t
  }
  tile.copy %last to %y[%c0, %c0] : !t, !gm
  func.return
}
"""


@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize("trips", [0, 1, 7, 8])
def test_tiles_swapped_by_a_loop(trips, swap):
    x, rows = random((27, 37), "i32", -99, 99), 3 * trips
    y = np.zeros_like(x)
    y[3 : rows + 3] = 2 * x[:rows]
    y[:3] = y[rows : rows + 3] if swap and trips else x[rows : rows + 3]
    check(PING_PONG, [x, np.zeros_like(x), rows, swap], {1: y})


def test_a_tile_from_within_the_loop_is_refused():
    source = PING_PONG.replace("scf.yield %next,", "%new = memref.alloc() : !t\nscf.yield %new,")
    with pytest.raises(tileopt.CompileError, match="allocated within the loop that carries it"):
        tileopt.compile(source)


RUNNING = """
!t = memref<8xf32, #tile.space<ub>>
func.func @f(%x: memref<8xf32>, %n: index) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %t = memref.alloc() : !t
  tile.copy %x to %t : memref<8xf32>, !t
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (f32) {
    %v = memref.load %t[%i] : !t
    %positive = arith.cmpf ogt, %v, %zero : f32
    %next = scf.if %positive -> (f32) {
      %more = arith.addf %sum, %v : f32
      tile.add ins(%t, %v : !t, f32) outs(%t : !t)
      scf.yield %more : f32
    } else {
      scf.yield %sum : f32
    }
    scf.yield %next : f32
  }
  tile.sub ins(%t, %total : !t, f32) outs(%t : !t)
  memref.store %total, %t[%c0] : !t
  tile.copy %t to %x : !t, memref<8xf32>
  func.return
}
"""


@pytest.mark.parametrize(("trips", "total"), [(0, 0), (1, 0), (2, 2), (4, 5)])
def test_scalars_carried_through_branches(trips, total):
    x = np.array([-1, 2, -5, 1, 0, 0, 7, 8], np.float32)
    check(RUNNING, [x, trips], {0: np.array([total, *x[1:]])})


@pytest.mark.parametrize("origin", ["%all_ones", "%least"])
def test_an_index_that_is_written_unsigned_is_negative(origin):
    source = f"""
    !t = memref<8xi32, #tile.space<ub>>
    func.func @f(%x: memref<16xi32>, %y: memref<8xi32>)
        attributes {{tile.kernel, tile.cores = 1}} {{
      %c2 = arith.constant 2 : index
      %all_ones = arith.constant 0xFFFFFFFFFFFFFFFF : index
      %least = arith.minsi %all_ones, %c2 : index
      %t = memref.alloc() : !t
      tile.copy %x[{origin}] to %t : memref<16xi32>, !t
      tile.copy %t to %y : !t, memref<8xi32>
      func.return
    }}"""
    x = random((16,), "i32")
    check(source, [x, np.zeros(8, np.int32)], {1: np.r_[0, x[:7]]})


def test_tiles_that_an_inner_loop_carries_are_free_for_the_rest_of_the_outer_trip():
    source = """
    !gm = memref<2x40000xi32>
    !large = memref<40000xi32, #tile.space<ub>>
    !t = memref<8000xi32, #tile.space<ub>>
    func.func @f(%x: !gm, %y: !gm, %n: index) attributes {tile.kernel, tile.cores = 1} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      scf.for %i = %c0 to %c2 step %c1 {
        %large = memref.alloc() : !large
        tile.copy %x[%i, %c0] to %large : !gm, !large
        tile.copy %large to %y[%i, %c0] : !large, !gm
        %a = memref.alloc() : !t
        %b = memref.alloc() : !t
        tile.copy %x[%i, %c0] to %a : !gm, !t
        tile.copy %x[%i, %c1] to %b : !gm, !t
        %r:2 = scf.for %j = %c0 to %n step %c1 iter_args(%p = %a, %q = %b) -> (!t, !t) {
          scf.yield %q, %p : !t, !t
        }
        tile.copy %r#0 to %y[%i, %c0] : !t, !gm
      }
      func.return
    }"""
    x = random((2, 40000), "i32")
    check(source, [x, np.zeros_like(x), 3], {1: np.c_[x[:, 1:8001], x[:, 8000:]]})
