"""Two slots change no value, however often and wherever their block runs."""

import numpy as np
import pytest

import tileopt
from support.kernels import TARGETS, check, random

TRIANGLE = """\
!gm = memref<?x?x{width}xf32>
!tile = memref<{width}xf32, #tile.space<ub>>
func.func @triangle(%x: !gm, %y: !gm, %skip: index) attributes {{tile.kernel, tile.cores = 1}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %x, %c0 : !gm
  scf.for %i = %c0 to %rows step %c1 {{
    scf.for %j = %c0 to %i step %c1 {{
      %runs = arith.cmpi ne, %j, %skip : index
      scf.if %runs {{
        %a = memref.alloc() : !tile
        %b = memref.alloc() : !tile
        tile.copy %x[%i, %j, %c0] to %a : !gm, !tile
        tile.copy %x[%j, %i, %c0] to %b : !gm, !tile
        tile.sub ins(%a, %b : !tile, !tile) outs(%a : !tile)
        tile.copy %a to %y[%i, %j, %c0] : !tile, !gm
      }}
    }}
  }}
  func.return
}}
"""


@pytest.mark.parametrize(
    ("width", "rows", "doubled"), [(50, 0, 2), (50, 6, 2), (15000, 4, 1), (23000, 3, 0)]
)
def test_slots_alternate_across_loops_and_branches(width, rows, doubled):
    source, x = TRIANGLE.format(width=width), random((rows, rows, width), "f32")
    i, j = np.indices((rows, rows, 1))[:2]
    expected = np.where((j < i) & (j != 1), x - x.swapaxes(0, 1), 0)
    check(source, [x, np.zeros_like(x), 1], {1: expected})
    assert tileopt.compile(source, target="c-api").ir.count("tile.next_slot") == doubled


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("off", ["multi-buffer", "all"])
def test_it_can_be_turned_off(target, off):
    source = TRIANGLE.format(width=64)
    assert "tile.next_slot" in tileopt.compile(source, target=target).ir
    assert "tile.next_slot" not in tileopt.compile(source, target=target, disable=[off]).ir


def test_an_unknown_optimization_is_named():
    with pytest.raises(ValueError, match=r"multi-buffer.*found 'speed'"):
        tileopt.compile(TRIANGLE.format(width=64), disable=["speed"])


REFILLED = """\
!gm = memref<?x64xf32>
!tile = memref<64xf32, #tile.space<ub>>
!half = memref<32xf32, strided<[1]>, #tile.space<ub>>
func.func @refilled(%x: !gm, %y: !gm, %z: !gm) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %rows = memref.dim %x, %c0 : !gm
  scf.for %i = %c0 to %rows step %c1 {
    %a = memref.alloc() {tile.single} : !tile
    %b = memref.alloc() : !tile
    %p = memref.alloc() : !tile
    %q = memref.alloc() : !tile
    %h = memref.subview %a[0] [32] [1] : !tile to !half
    tile.fill ins(%one : f32) outs(%a : !tile)
    tile.copy %x[%i, %c0] to %h : !gm, !half
    tile.abs ins(%a : !tile) outs(%p : !tile)
    tile.copy %p to %y[%i, %c0] : !tile, !gm
    tile.copy %x[%i, %c0] to %b : !gm, !tile
    tile.abs ins(%b : !tile) outs(%q : !tile)
    tile.copy %q to %z[%i, %c0] : !tile, !gm
  }
  func.return
}
"""


def test_a_fill_of_a_queue_with_one_slot_waits_for_the_last_read_of_it():
    """The queue holds back only the load, and the flag of another load does not pass that on."""
    x = random((4, 64), "f32")
    expected = {1: np.where(np.arange(64) < 32, abs(x), 1), 2: abs(x)}
    check(REFILLED, [x, np.zeros_like(x), np.zeros_like(x)], expected)
    assert '"VECIN", 1 x' in tileopt.compile(REFILLED).ir
