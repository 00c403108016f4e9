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


def test_a_scalar_store_to_gm_is_not_printed():
    source = """
    func.func @f(%x: memref<8xf32>, %i: index, %value: f32) {
      memref.store %value, %x[%i] : memref<8xf32>
      pto.barrier <PIPE_ALL>
      return
    }
    """
    with pytest.raises(tileopt.CompileError, match="stays in the scalar cache"):
        assert tileopt.compile(source, target="pto").cpp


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
@pytest.mark.parametrize(("within", "after"), [("%t", "%b"), ("%b", "%last")])
def test_valid_extents_set_through_an_inner_loop_reach_the_next_trip(target, within, after):
    source = f"""
    !t = !pto.tile_buf<vec, 4x8xf32, valid=?x?>
    !g = memref<4x8xf32>
    func.func @f(%x: !g) {{
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %c8 = arith.constant 8 : index
      %one = arith.constant 1.0 : f32
      %a = pto.alloc_tile valid_row = %c4 valid_col = %c8 : !t
      %b = pto.alloc_tile valid_row = %c4 valid_col = %c8 : !t
      pto.tload ins(%x : !g) outs(%a : !t)
      scf.for %i = %c1 to %c4 step %c1 {{
        pto.tadds ins(%a, %one : !t, f32) outs(%a : !t)
        %last = scf.for %j = %c1 to %c4 step %c1 iter_args(%t = %a) -> (!t) {{
          pto.set_validshape {within}, %i, %c8 : !t
          scf.yield %t : !t
        }}
        pto.set_validshape {after}, %i, %c8 : !t
      }}
      pto.set_validshape %a, %c4, %c8 : !t
      pto.tstore ins(%a : !t) outs(%x : !g)
      return
    }}
    """
    x = np.zeros((4, 8), np.float32)
    tileopt.compile(source, target=target)(x)
    np.testing.assert_array_equal(x[:, 0], [3, 2, 1, 1])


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


_PRODUCT = """
  %am = pto.alloc_tile : !mat
  %l = pto.alloc_tile : !left
  %r = pto.alloc_tile : !right
  %acc = pto.alloc_tile : !acc
  pto.tload ins(%x : !g) outs(%am : !mat)
  pto.tmov ins(%am : !mat) outs(%l : !left)
  pto.tmov ins(%am : !mat) outs(%r : !right)
  pto.tmatmul ins(%l, %r : !left, !right) outs(%acc : !acc)
  pto.tstore ins(%acc : !acc) outs(%y : !g)
"""
_NEGATE = """
  %t = pto.alloc_tile : !whole
  pto.tload ins(%y : !g) outs(%t : !whole)
  pto.tneg ins(%t : !whole) outs(%t : !whole)
  pto.tstore ins(%t : !whole) outs(%x : !g)
"""
_NEGATE_HALF = """
  %c32 = arith.constant 32 : i64
  %sub = pto.get_subblock_idx
  %subs = pto.get_subblock_num
  %each = arith.divsi %c32, %subs : i64
  %first = arith.muli %sub, %each : i64
  %row = arith.index_cast %first : i64 to index
  %from = memref.subview %y[%row, 0] [16, 32] [1, 1] : !g to !rows
  %to = memref.subview %x[%row, 0] [16, 32] [1, 1] : !g to !rows
  %t = pto.alloc_tile : !half
  pto.tload ins(%from : !rows) outs(%t : !half)
  pto.tneg ins(%t : !half) outs(%t : !half)
  pto.tstore ins(%t : !half) outs(%to : !rows)
"""
_MIXED = {
    "plain": _PRODUCT + _NEGATE,
    "halves": _PRODUCT + _NEGATE_HALF,
    "moves": _PRODUCT
    + """
        %t = pto.alloc_tile : !whole
        pto.tmov ins(%acc : !acc) outs(%t : !whole)
        pto.tneg ins(%t : !whole) outs(%t : !whole)
        pto.tmov ins(%t : !whole) outs(%am : !mat)
        pto.tmov ins(%am : !mat) outs(%l : !left)
        %unit = pto.alloc_tile : !mat
        pto.tload ins(%eye : !g) outs(%unit : !mat)
        pto.tmov ins(%unit : !mat) outs(%r : !right)
        pto.tmatmul ins(%l, %r : !left, !right) outs(%acc : !acc)
        pto.tstore ins(%acc : !acc) outs(%x : !g)
    """,
    "sections": f"pto.section.cube {{ {_PRODUCT} }} pto.section.vector {{ {_NEGATE} }}",
    "flags": f"""
        pto.section.cube {{ {_PRODUCT} pto.sync.set <PIPE_FIX>, 0 pto.sync.wait <PIPE_MTE2>, 1 }}
        pto.section.vector {{
          pto.sync.wait <PIPE_MTE2>, 0 {_NEGATE_HALF} pto.sync.set <PIPE_MTE3>, 1
        }}""",
    "calls": "func.call @cube(%x, %y) : (!g, !g) -> ()\nfunc.call @vector(%x, %y) : (!g, !g) -> ()",
}


@LEVELS
@pytest.mark.parametrize("form", _MIXED)
def test_cube_and_vector_work_mix(target, form):
    def tile(loc, outer, inner, fractal=512):
        sizes = "dtype=f32, rows=32, cols=32, v_row=32, v_col=32"
        layout = f"blayout={outer}_major, slayout={inner}_major, fractal={fractal}"
        return f"!pto.tile_buf<loc={loc}, {sizes}, {layout}, pad=0>"

    def callee(kind, body):
        marks = f"attributes {{pto.kernel_kind = #pto.kernel_kind<{kind}>}}"
        return f"func.func private @{kind}(%x: !g, %y: !g) {marks} {{ {body} return }}"

    source = f"""
    !g = memref<32x32xf32>
    !rows = memref<16x32xf32, strided<[32, 1], offset: ?>>
    !mat = {tile("mat", "col", "row")}
    !left = {tile("left", "row", "row")}
    !right = {tile("right", "row", "col")}
    !acc = {tile("acc", "col", "row", 1024)}
    !whole = !pto.tile_buf<vec, 32x32xf32>
    !half = !pto.tile_buf<vec, 16x32xf32>
    {callee("cube", _PRODUCT)}
    {callee("vector", _NEGATE)}
    func.func @f(%x: !g, %y: !g, %eye: !g) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      scf.for %i = %c0 to %c2 step %c1 {{ {_MIXED[form]} }}
      return
    }}
    """
    x = np.random.default_rng(0).integers(-2, 3, (32, 32)).astype(np.float32)
    expected = -np.linalg.matrix_power(x, 4)
    kernel = tileopt.compile(source, target=target)
    kernel(x, np.zeros_like(x), np.eye(32, dtype=np.float32))
    np.testing.assert_array_equal(x, expected)
    assert "wait_flag_dev" in kernel.cpp
