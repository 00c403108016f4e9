"""Runs kernels in PTOAS's spelling, as written and lowered."""

import numpy as np
import pytest

import tileopt
from support import ROOT

SAXPY = ROOT / "examples" / "saxpy.pto"
LEVELS = pytest.mark.parametrize("target", [None, "pto"])


def _normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@LEVELS
@pytest.mark.parametrize("shape", [(5,), (3, 7, 300)])
def test_saxpy(target, shape):
    x, y = _normal(*shape), _normal(2, *shape)[1].copy()
    expected = np.float32(1.5) * x + y
    tileopt.compile(SAXPY, target=target, cores=2)(x, y, 1.5, x.size)
    np.testing.assert_array_equal(y, expected)


def test_a_pointer_has_no_extent():
    kernel = tileopt.compile(str(SAXPY), target=None)
    assert "saxpy(__gm__ float* x, __gm__ float* y, float a, int64_t n)" in kernel.cpp
    assert "#include <pto/pto-inst.hpp>" in kernel.cpp
    assert "--cce-aicore-arch=dav-c220-vec" in kernel.launch["build"]
    assert kernel.launch["kernels"][0]["arguments"][1]["shape"] is None
    with pytest.raises(tileopt.SimulationError, match="out of bounds"):
        kernel(_normal(8), _normal(8), 1.0, 9)


@pytest.mark.parametrize("target", ["ascendc", "c-api"])
def test_other_targets_are_refused(target):
    with pytest.raises(tileopt.CompileError, match="--lower-to-pto"):
        tileopt.compile(SAXPY, target=target)


@LEVELS
@pytest.mark.parametrize("first", [False, True])
def test_valid_extents_and_choices_follow_control_flow(target, first):
    source = """
    !t = !pto.tile_buf<vec, 4x8xf32, valid=?x?>
    !g = memref<4x8xf32>
    func.func @f(%x: !g, %first: i1) {
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %c8 = arith.constant 8 : index
      %one = arith.constant 1.0 : f32
      %a = pto.alloc_tile valid_row = %c4 valid_col = %c8 : !t
      %b = pto.alloc_tile valid_row = %c4 valid_col = %c8 : !t
      pto.tload ins(%x : !g) outs(%a : !t)
      pto.tneg ins(%a : !t) outs(%b : !t)
      %last = scf.for %i = %c1 to %c4 step %c1 iter_args(%t = %a) -> (!t) {
        pto.tadds ins(%t, %one : !t, f32) outs(%t : !t)
        pto.set_validshape %t, %i, %c8 : !t
        scf.yield %t : !t
      }
      pto.set_validshape %last, %c4, %c8 : !t
      %chosen = scf.if %first -> (!t) {
        scf.yield %a : !t
      } else {
        scf.yield %b : !t
      }
      pto.tstore ins(%chosen : !t) outs(%x : !g)
      return
    }
    """
    x = np.arange(32, dtype=np.float32).reshape(4, 8)
    expected = x + np.array([[3], [2], [1], [1]]) if first else -x
    tileopt.compile(source, target=target)(x, first)
    np.testing.assert_array_equal(x, expected)


@LEVELS
def test_tiles_at_one_address_alias_in_the_top_of_ub(target):
    source = """
    !whole = !pto.tile_buf<vec, 4x16xf32>
    !row = !pto.tile_buf<vec, 1x16xf32>
    !part = !pto.tile_buf<vec, 2x8xf32>
    !g = memref<4x16xf32>
    func.func @f(%x: !g) {
      %c2 = arith.constant 2 : index
      %c8 = arith.constant 8 : index
      %top = arith.constant 196352 : i64
      %second = arith.constant 196416 : i64
      %whole = pto.alloc_tile addr = %top : !whole
      pto.tload ins(%x : !g) outs(%whole : !whole)
      %row = pto.alloc_tile addr = %second : !row
      pto.tneg ins(%row : !row) outs(%row : !row)
      %part = pto.subset %whole[%c2, %c8] sizes [2, 8] : !whole
      pto.tabs ins(%part : !part) outs(%part : !part)
      pto.tstore ins(%whole : !whole) outs(%x : !g)
      return
    }
    """
    x = _normal(4, 16)
    expected = x.copy()
    expected[1], expected[2:, 8:] = -x[1], abs(x[2:, 8:])
    tileopt.compile(source, target=target)(x)
    np.testing.assert_array_equal(x, expected)


@LEVELS
def test_instructions_among_tile_ops(target):
    source = """
    !t = memref<3x5xf32, #tile.space<ub>>
    !g = memref<3x5xf32>
    func.func @f(%x: !g, %y: !g) attributes {tile.kernel, tile.cores = 1} {
      %c0 = arith.constant 0 : index
      %t = memref.alloc() : !t
      tile.copy %x[%c0, %c0] to %t : !g, !t
      pto.tmul ins(%t, %t : !t, !t) outs(%t : !t)
      pto.tstore ins(%t : !t) outs(%y : !g)
      func.return
    }
    """
    x, y = _normal(3, 5), np.zeros((3, 5), np.float32)
    tileopt.compile(source, target=target)(x, y)
    np.testing.assert_array_equal(y, x * x)
