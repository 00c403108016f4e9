"""Windows of matrices that lie in fractals."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.ir import SSAValue

from tileopt.dialects.types import dense_strides
from tileopt.passes.algorithms.expr import Index, assume, equal
from tileopt.passes.ascendc.lowering import Lowering
from tileopt.passes.ascendc.view import View
from tileopt.pto_isa.dtypes import DType
from tileopt.pto_isa.fractals import Fractal, padded_shape
from tileopt.pto_isa.machine import Memory


@dataclass(frozen=True)
class Matrix:
    """`rows` x `cols` elements from (`row`, `col`) of a matrix that starts at element `base`."""

    buffer: SSAValue
    memory: Memory
    dtype: DType
    fractal: Fractal
    base: Index
    extents: tuple[int, int]
    """The shape of the whole matrix."""
    row: Index
    col: Index
    rows: Index
    cols: Index

    @property
    def padded(self) -> tuple[int, int]:
        return padded_shape(self.memory, self.dtype, *self.extents)

    @property
    def c0(self) -> int:
        """Elements along a fractal's short rows."""
        return 16 if self.memory is Memory.L0C else self.dtype.block

    @property
    def is_whole(self) -> bool:
        return (self.rows, self.cols) == self.extents

    def at(self, row: Index = 0, col: Index = 0) -> View:
        """The element at this place in the window, which must start one of a fractal's rows."""
        row, col, (height, width) = self.row + row, self.col + col, self.padded
        if self.fractal is Fractal.NZ:
            offset = col * height + row * self.c0
        elif self.fractal is Fractal.ZZ:
            offset = row * width + col * 16
        else:
            offset = row * width + col * self.c0
        return View(self.buffer, self.dtype, self.base + offset, (), ())


def matrix_of(b: Lowering, tile: SSAValue) -> Matrix:
    window = b.window(tile)
    buffer = window.buffer
    if buffer.fractal is None:
        raise b.refuse(f"a tile in {buffer.memory} must be a matrix, found {buffer}")
    if any(size != 1 for size in window.sizes[:-2]) or set(window.steps[-2:]) != {1}:
        raise b.refuse(f"a window in {buffer.memory} must be one matrix with unit strides")
    *slots, height, width = buffer.static_shape
    rows, cols = padded_shape(buffer.memory, buffer.dtype, height, width)
    base = sum(at * s for at, s in zip(window.origin, dense_strides(slots), strict=False))
    return Matrix(
        b.flat[window.root],
        buffer.memory,
        buffer.dtype,
        buffer.fractal,
        base * rows * cols,
        (height, width),
        *window.origin[-2:],
        *window.sizes[-2:],
    )


def multiple_of(b: Lowering, index: Index, unit: int, what: str) -> Index:
    """`index`, which the hardware needs to be a multiple of `unit`."""
    b.require(equal(index % unit, 0), f"{what} must be a multiple of {unit}")
    return assume(index, multiple=unit)
