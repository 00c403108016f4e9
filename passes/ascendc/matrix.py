"""Windows of matrices that lie in fractals."""

from __future__ import annotations

from dataclasses import dataclass, replace

from xdsl.ir import SSAValue

from tileopt.dialects.effects import Mode
from tileopt.dialects.types import dense_strides
from tileopt.passes.algorithms.expr import Index, assume, at_most, equal, minimum, round_up
from tileopt.passes.analysis.windows import fit_rank
from tileopt.passes.ascendc.lowering import Lowering
from tileopt.passes.ascendc.matrix_uses import is_known_at, matrix_uses
from tileopt.passes.ascendc.view import View
from tileopt.pto_isa.dtypes import DType
from tileopt.pto_isa.fractals import Fractal, padded_shape
from tileopt.pto_isa.machine import Memory

ROWS, COLS = -2, -1
_WORDS = {ROWS: "row", COLS: "column"}
_PITCH = {
    Memory.L0A: (COLS, Mode.READ),
    Memory.L0B: (COLS, Mode.READ),
    Memory.L0C: (ROWS, Mode.WRITE),
}
"""The axis whose extent in an Mmad is also the tile's pitch, and how the Mmad uses the tile."""


@dataclass(frozen=True)
class Matrix:
    """`rows` x `cols` elements from (`row`, `col`) of a matrix that starts at element `base`."""

    root: SSAValue
    buffer: SSAValue
    memory: Memory
    dtype: DType
    fractal: Fractal
    base: Index
    extents: tuple[Index, Index]
    """The shape that the matrix is laid out for. In L0 it may be less than the tile's."""
    row: Index
    col: Index
    rows: Index
    cols: Index

    @property
    def padded(self) -> tuple[Index, Index]:
        units = padded_shape(self.memory, self.dtype, 1, 1)
        return round_up(self.extents[0], units[0]), round_up(self.extents[1], units[1])

    @property
    def c0(self) -> int:
        """Elements along a fractal's short rows."""
        return 16 if self.memory is Memory.L0C else self.dtype.block

    def span(self, axis: int) -> tuple[Index, Index]:
        return (self.row, self.rows) if axis == ROWS else (self.col, self.cols)

    def at(self, row: Index = 0, col: Index = 0) -> View:
        """The element at this place in the window, which must start one of a fractal's rows."""
        row, col, (height, width) = self.row + row, self.col + col, self.padded
        if self.fractal is Fractal.NZ:
            offset = col * height + row * self.c0
        elif self.fractal is Fractal.ZZ:
            offset = (row - row % 16) * width + col * 16 + row % 16 * self.c0
        else:
            offset = row * width + col * self.c0
        return View(self.buffer, self.dtype, self.base + offset, (), ())


def matrix_of(b: Lowering, tile: SSAValue) -> Matrix:
    # The survey must see every op that uses a tile, so it is made before the first one goes.
    matrix_uses(b)
    window = b.window(tile)
    buffer = window.buffer
    if buffer.fractal is None:
        raise b.refuse(f"a tile in {buffer.memory} must be a matrix, found {buffer}")
    if (
        any(size != 1 for size in window.sizes[:-2])
        or set(window.steps[-2:]) != {1}
        or fit_rank(window.shape, 2) != window.sizes[-2:]
    ):
        raise b.refuse(
            f"a window in {buffer.memory} must be rows and columns of one matrix, with unit strides"
        )
    *slots, height, width = buffer.static_shape
    rows, cols = padded_shape(buffer.memory, buffer.dtype, height, width)
    base = sum(at * s for at, s in zip(window.origin, dense_strides(slots), strict=False))
    matrix = Matrix(
        window.root,
        b.flat[window.root],
        buffer.memory,
        buffer.dtype,
        buffer.fractal,
        base * rows * cols,
        (height, width),
        *window.origin[-2:],
        *window.sizes[-2:],
    )
    return _as_multiplied(b, matrix) if matrix.memory in _PITCH else matrix


def _as_multiplied(b: Lowering, matrix: Matrix) -> Matrix:
    """Mmad has no strides, so a tile in L0 is laid out for the extent that it is multiplied at."""
    (axis, mode), uses = _PITCH[matrix.memory], matrix_uses(b)
    if not uses.is_used(matrix.root, mode):
        return matrix
    span, word = uses.shared_span(matrix.root, axis, mode), _WORDS[axis]
    if span is None or span[0] != 0:
        raise b.refuse(
            f"every tile.mma must take the same leading {word}s of a tile in {matrix.memory}, "
            "because the cube takes the tile's pitch from their number; if a loop computes that "
            "number, allocate the tile inside the loop"
        )
    if not is_known_at(size := span[1], b.op):
        raise b.refuse(
            f"compute the number of {word}s that tile.mma takes of this tile in {matrix.memory} "
            "before this op, because the cube takes the tile's pitch from it"
        )
    rows, cols = matrix.extents
    return replace(matrix, extents=(size, cols) if axis == ROWS else (rows, size))


def multiple_of(b: Lowering, index: Index, unit: int, what: str) -> Index:
    """`index`, which the hardware needs to be a multiple of `unit`."""
    b.require(equal(index % unit, 0), f"{what} must be a multiple of {unit}")
    return assume(index, multiple=unit)


def aligned(b: Lowering, matrix: Matrix, rows: int, cols: int) -> Matrix:
    """A window that must start on multiples of `rows` and `cols`."""
    where = f"of a window in {matrix.memory}"
    return replace(
        matrix,
        row=multiple_of(b, matrix.row, rows, f"the first row {where}"),
        col=multiple_of(b, matrix.col, cols, f"the first column {where}"),
    )


def written_in(b: Lowering, matrix: Matrix, rows: int, cols: int) -> Matrix:
    """A window that is written in whole pieces of `rows` x `cols`, which must harm nothing."""
    for axis, unit in ((ROWS, rows), (COLS, cols)):
        start, size = span = matrix.span(axis)
        harmless = at_most(minimum(size % unit, matrix.extents[axis] - start - size), 0)
        if harmless is not True and not matrix_uses(b).is_all_that_matters(matrix.root, axis, span):
            b.require(
                harmless,
                f"a write to part of a tile in {matrix.memory} must cover a multiple of {unit} "
                f"{_WORDS[axis]}s or reach the last, unless all its writes cover the same ones",
            )
    return aligned(b, matrix, rows, cols)
