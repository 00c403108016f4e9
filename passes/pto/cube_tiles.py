"""PTO's tiles over the cube's matrices."""

from __future__ import annotations

from dataclasses import replace

from xdsl.ir import SSAValue

from tileopt.dialects.pto.types import LOCATIONS, Tile
from tileopt.dialects.pto.views import ViewTileOp
from tileopt.dialects.types import Buffer, buffer_of
from tileopt.passes.algorithms.expr import Index, highest
from tileopt.passes.ascendc.matrix import Matrix, matrix_of
from tileopt.passes.ascendc.view import View
from tileopt.passes.pto.lowering import PtoLowering
from tileopt.pto_isa.dtypes import DType
from tileopt.pto_isa.fractals import Fractal, padded_shape
from tileopt.pto_isa.machine import Memory, round_up

Shape = tuple[Index, Index]

_LOCATIONS = {memory: loc for loc, memory in LOCATIONS.items()}


def matrix(b: PtoLowering, tile: SSAValue) -> Matrix:
    """PTO transposes any type from Nz, so L1 needs no other layout."""
    found = matrix_of(b, tile)
    return replace(found, fractal=Fractal.NZ) if found.memory is Memory.L1 else found


def staging(b: PtoLowering, dtype: DType, shape: Shape, name: str, spare: int = 0) -> Matrix:
    """A fresh matrix in L1, with `spare` more columns behind it."""
    rows, cols = padded_shape(Memory.L1, dtype, *map(most, shape))
    buffer = b.alloc(Buffer(Memory.L1, dtype, (rows * (cols + spare),)), name)
    return Matrix(buffer, buffer, Memory.L1, dtype, Fractal.NZ, 0, (rows, cols), 0, 0, *shape)


def most(extent: Index, unit: int = 1) -> int:
    """A capacity for `extent`."""
    return round_up(max(1, int(highest(extent))), unit)


def tile_at(
    b: PtoLowering,
    first: View,
    capacity: tuple[int, int],
    valid: Shape | None = None,
    layout: Fractal | None = None,
    compact: bool = False,
) -> SSAValue:
    """The tile that starts at `first`. Without a layout it is row-major."""
    valid = valid or capacity
    v_row, v_col = (n if isinstance(n, int) else None for n in valid)
    loc = _LOCATIONS[buffer_of(first.buffer).memory]
    tile = Tile(loc, first.dtype, *capacity, v_row, v_col, compact=int(compact))
    extents = [b.value(n) for n in valid if not isinstance(n, int)]
    tile = tile if layout is None else tile.boxed(layout)
    return b.result(ViewTileOp(first.buffer, b.value(first.offset), extents, tile))


def zero(b: PtoLowering, first: View, blocks: int) -> None:
    """Zeroes a run of blocks in L1."""
    tile = tile_at(b, first, (blocks, first.dtype.block))
    b.emit("texpands", [b.number(0, first.dtype)], tile)
