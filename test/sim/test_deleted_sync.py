"""A lowered kernel that loses a barrier or a wait fails in `tile-run`."""

import re

import numpy as np
import pytest

import tileopt
from tileopt.tools.run import main as tile_run

NORMALIZE = """\
!gm = memref<?x64xf32>
!tile = memref<8x64xf32, #tile.space<ub>>
!column = memref<8x1xf32, #tile.space<ub>>
func.func @normalize(%x: !gm, %y: !gm) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %rows = memref.dim %x, %c0 : !gm
  scf.for %r = %c0 to %rows step %c8 {
    %in = memref.alloc() : !tile
    %exp = memref.alloc() : !tile
    %sum = memref.alloc() : !column
    %wide = memref.alloc() : !tile
    %out = memref.alloc() : !tile
    tile.copy %x[%r, %c0] to %in : !gm, !tile
    tile.exp ins(%in : !tile) outs(%exp : !tile)
    tile.reduce_sum ins(%exp : !tile) outs(%sum : !column) dim = 1
    tile.broadcast ins(%sum : !column) outs(%wide : !tile)
    tile.div ins(%exp, %wide : !tile, !tile) outs(%out : !tile)
    tile.copy %out to %y[%r, %c0] : !tile, !gm
  }
  func.return
}
"""
MATMUL = """\
!a = memref<32x32xf16>
!b = memref<32x16xf16>
!c = memref<32x16xf32>
!l1 = memref<16x16xf16, #tile.space<l1>>
!l0a = memref<16x16xf16, #tile.space<l0a>>
!l0b = memref<16x16xf16, #tile.space<l0b>>
!acc = memref<16x16xf32, #tile.space<l0c>>
func.func @matmul(%a: !a, %b: !b, %c: !c) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a_l1 = memref.alloc() : !l1
  %b_l1 = memref.alloc() : !l1
  %a_l0 = memref.alloc() : !l0a
  %b_l0 = memref.alloc() : !l0b
  %acc = memref.alloc() : !acc
  scf.for %i = %c0 to %c32 step %c16 {
    scf.for %k = %c0 to %c32 step %c16 {
      %first = arith.cmpi eq, %k, %c0 : index
      tile.copy %a[%i, %k] to %a_l1 : !a, !l1
      tile.copy %b[%k, %c0] to %b_l1 : !b, !l1
      tile.copy %a_l1 to %a_l0 : !l1, !l0a
      tile.copy %b_l1 to %b_l0 : !l1, !l0b
      tile.mma ins(%a_l0, %b_l0 : !l0a, !l0b) outs(%acc : !acc) init %first
    }
    tile.copy %acc to %c[%i, %c0] : !acc, !c
  }
  func.return
}
"""


@pytest.fixture
def command(tmp_path, capsys):
    """Runs `tile-run` on lines of IR and on arrays of ones, and gives its status and its errors."""

    def call(lines, *arrays):
        (tmp_path / "k.mlir").write_text("\n".join(lines))
        for i, (shape, dtype) in enumerate(arrays):
            np.save(tmp_path / f"{i}.npy", np.ones(shape, dtype))
        names = ["k.mlir", *(f"{i}.npy" for i in range(len(arrays)))]
        return tile_run([str(tmp_path / name) for name in names]), capsys.readouterr().err

    return call


def is_race(status, errors):
    return status == 1 and re.search(r"(?s)k.mlir:\d+:\d+: error: race: .*:\d+: note: ", errors)


def test_deleting_the_barriers_is_a_race(command):
    lines, arrays = tileopt.compile(NORMALIZE).ir.split("\n"), [((20, 64), "f4")] * 2
    assert command(lines, *arrays) == (0, "")
    assert is_race(*command([x for x in lines if "ascendc.pipe_barrier" not in x], *arrays))


def test_deleting_a_wait_is_a_race(command):
    lines = tileopt.compile(MATMUL).ir.split("\n")
    arrays = [((32, 32), "f2"), ((32, 16), "f2"), ((32, 16), "f4")]
    assert command(lines, *arrays) == (0, "")
    raced = set()
    for i, line in enumerate(lines):
        if found := re.search(r"ascendc.wait_flag event = (\w+)", line):
            status, errors = command(lines[:i] + lines[i + 1 :], *arrays)
            if is_race(status, errors):
                raced.add(found[1])
            else:
                # The wait after a loop only takes down a flag, and another flag may imply this one.
                assert status == 1
                assert re.search(f"error: flag {found[1]} . is (left up|set twice)", errors)
    assert raced >= {"MTE2_MTE1", "MTE1_M", "M_MTE1", "M_FIX", "FIX_M"}
