"""Lowers `tile.mma`, and the copies that load its operands into L0, to PTO."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue

from tileopt.dialects.pto.moves import CUBE_TYPES
from tileopt.dialects.tile import ComputeOp, CopyOp
from tileopt.dialects.types import Buffer, constant_of
from tileopt.passes.algorithms.expr import (
    Index,
    all_of,
    at_most,
    clamp,
    divides,
    equal,
    less,
    lowest,
    round_up,
)
from tileopt.passes.ascendc.matrix import COLS, ROWS, Matrix, aligned, written_in
from tileopt.passes.ascendc.matrix_uses import matrix_uses
from tileopt.passes.ascendc.view import View
from tileopt.passes.pto.cube_tiles import Shape, matrix, most, staging, tile_at, zero
from tileopt.passes.pto.lowering import PtoLowering
from tileopt.pto_isa.dtypes import F16, F32, I8
from tileopt.pto_isa.fractals import Fractal, square
from tileopt.pto_isa.machine import Memory

_MOVED_AS = {8: I8, 16: F16, 32: F32}
"""TEXTRACT takes few types, and does not look at what it moves."""


def load_l0(b: PtoLowering, op: CopyOp) -> None:
    src, dst = matrix(b, op.src), operand(b, op.dst)
    if op.relu is not None or src.dtype is not dst.dtype:
        raise b.refuse(f"a copy from l1 to {dst.memory} cannot convert or apply relu")
    if src.dtype.bits not in _MOVED_AS:
        raise b.refuse(f"a copy from l1 to {dst.memory} moves 8 to 32 bits, found {src.dtype}")
    extract(b, src, dst, op.transpose is not None)


def operand(b: PtoLowering, tile: SSAValue) -> Matrix:
    """A window of L0A or L0B. Columns that no mma takes have no place in the layout."""
    dst = matrix(b, tile)
    return replace(dst, cols=clamp(dst.extents[1] - dst.col, 0, dst.cols))


def extract(b: PtoLowering, src: Matrix, dst: Matrix, transposed: bool) -> None:
    """L1 to L0. TEXTRACT writes one dense run, so part of a tile's width goes a band at a time."""
    side, block = square(src.dtype), src.dtype.block
    box = (16, block) if dst.memory is Memory.L0A else (block, 16)
    flips = (dst.memory is Memory.L0B) != transposed
    unit = (side, side) if flips else box
    src, dst = aligned(b, src, 1, side if flips else block), written_in(b, dst, *unit)
    pitch, width = dst.padded[1], round_up(dst.cols, unit[1])
    if src.dtype not in CUBE_TYPES:
        src, dst = (replace(m, dtype=_MOVED_AS[m.dtype.bits]) for m in (src, dst))

    def move(row: Index, shape: Shape) -> None:
        rows, cols = map(most, shape, unit)
        # A run-time extent may have a looser bound in L0 than in L1.
        height = most(src.padded[0])
        capacity = (rows, min(cols, height)) if transposed else (min(rows, height), cols)
        compact = not all(isinstance(n, int) for n in shape)
        corner = replace(src, col=src.col + row) if transposed else replace(src, row=src.row + row)
        source = _window(b, corner, capacity, unit, transposed)
        b.emit("textract", source, tile_at(b, dst.at(row), capacity, shape, dst.fractal, compact))

    for _ in b.when_filled((dst.rows, dst.cols)):
        # The padding that follows the last column may be written, if L1 has some to read.
        has_padding = transposed or divides(side, src.col)
        padded = has_padding and all_of(dst.col == 0, equal(dst.cols, dst.extents[1]))
        dense = padded is True or all_of(equal(dst.col, 0), equal(width, pitch))
        if unit[0] > box[0]:
            b.require(
                dense,
                f"on PTO, this copy of {src.dtype} must fill whole rows of its tile in "
                f"{dst.memory}; assemble the tile in l1",
            )
        for whole in b.branch(unit[0] > box[0] or dense):
            if whole:
                move(0, (round_up(dst.rows, unit[0]), pitch))
                continue
            for row in b.loop(dst.rows, unit[0], "band"):
                move(row, (unit[0], width))


def _window(
    b: PtoLowering, src: Matrix, size: tuple[int, int], unit: tuple[int, int], transposed: bool
) -> list[SSAValue]:
    """A tile in L1, and where in it `size` elements start at the corner of `src`.

    The bytes of an Nz matrix are those of its transpose in Zn.
    """
    order, layout = (-1, Fractal.ZN) if transposed else (1, Fractal.NZ)
    (rows, cols), (height, width) = size[::order], map(most, src.padded)
    at, first = (src.row, src.col), replace(src, row=0, col=0).at()
    fits = all_of(at_most(src.row + rows, height), at_most(src.col + cols, width))
    if fits is not True or not divides(unit[::order][0], src.row):
        at, first, width = (0, 0), src.at(), most(cols, square(src.dtype))
    capacity = (width, height) if transposed else (height, width)
    return [tile_at(b, first, capacity, layout=layout), *map(b.value, at[::order])]


def mma(b: PtoLowering, op: ComputeOp) -> None:
    left, right, result = (matrix(b, tile) for tile in (*op.ins, op.out))
    dtype = left.dtype
    left, right = aligned(b, left, 16, 1), aligned(b, right, dtype.block, 1)
    result = written_in(b, result, 1, square(dtype))
    # Each extent comes from the tile whose pitch it is, and is padded as that tile is.
    m, k, n = result.rows, left.cols, right.cols
    if round_up(n, 16) != right.padded[1]:
        n = right.padded[1]
    height, depth, width = most(m, 16), most(left.padded[1]), most(right.padded[1])
    options = {"kAligned": UnitAttr()} if round_up(k, dtype.block) != left.padded[1] else {}

    def operands(lhs: View, rhs: View, k: Index, depth: int) -> list[SSAValue]:
        return [
            tile_at(b, lhs, (height, depth), (m, k), Fractal.ZZ, _is_open(k)),
            tile_at(b, rhs, (depth, width), (k, n), Fractal.ZN, _is_open(n)),
        ]

    for _ in b.when_filled((m, right.cols)):
        out = tile_at(b, result.at(), (height, width), (m, n), Fractal.NZ, _is_open(m))
        for _ in b.when(less(0, k)):
            ins = operands(left.at(), right.at(), k, depth)
            for starts in _starts(b, op):
                name, old = ("tmatmul", []) if starts else ("tmatmul.acc", [out])
                b.emit(name, [*old, *ins], out, **options)
        if lowest(k) > 0 or op.init is None or constant_of(op.init) == 0:
            continue
        # A product of no depth is not defined, so multiply zeros to start the sum.
        for _ in b.when(equal(k, 0)):
            for _ in filter(None, _starts(b, op)):
                zeros = _zeros(b, left, COLS, m), _zeros(b, right, ROWS, n)
                b.emit("tmatmul", operands(*zeros, 1, dtype.block), out)


def _is_open(extent: Index) -> bool:
    return not isinstance(extent, int)


def _starts(b: PtoLowering, op: ComputeOp) -> Iterator[bool]:
    """Whether the product starts a sum, for each arm to build."""
    return b.either(False if op.init is None else op.init)


def _zeros(b: PtoLowering, matrix: Matrix, depth_axis: int, extent: Index) -> View:
    """Zeros one fractal deep and `extent` long, in place of an operand that has no depth."""
    dtype, length = matrix.dtype, most(extent, 16)
    first = replace(matrix, row=0, col=0).at()
    if not matrix_uses(b).is_all_that_matters(matrix.root, depth_axis, matrix.span(depth_axis)):
        buffer = b.alloc(Buffer(matrix.memory, dtype, (length * dtype.block,)), "zeros")
        first = View(buffer, dtype, 0, (), ())
    source = staging(b, dtype, (length, dtype.block), "zeros_l1").at()
    zero(b, source, length)
    if depth_axis == COLS:
        capacity, valid, layout = (length, dtype.block), (extent, dtype.block), Fractal.NZ
    else:
        capacity, valid, layout = (dtype.block, length), (dtype.block, extent), Fractal.ZN
    target = tile_at(b, first, capacity, valid, matrix.fractal, _is_open(extent))
    corner = b.value(0), b.value(0)
    b.emit("textract", [tile_at(b, source, capacity, layout=layout), *corner], target)
    return first
