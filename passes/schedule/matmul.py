"""Tiles a matrix product for the cube, and spreads its blocks over the cores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf, prod

from xdsl.ir import SSAValue

from tileopt.dialects.tile import CopyOp
from tileopt.dialects.types import Buffer
from tileopt.passes.algorithms.expr import Index, ceil_div, equal, highest, maximum
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.passes.schedule.environment import Environment
from tileopt.passes.schedule.graph import Load, Matmul, Node, View
from tileopt.passes.schedule.grid import dealt
from tileopt.pto_isa.chips import Chip
from tileopt.pto_isa.dtypes import DType
from tileopt.pto_isa.fractals import square
from tileopt.pto_isa.machine import Memory, round_up

_SLOTS = 2
"""Operands get room for two tiles each, so that one loads while the cube reads the other."""


@dataclass(frozen=True)
class Sizes:
    rows: int
    cols: int
    depth: int


def choose_sizes(
    chip: Chip, dtype: DType, shape: Sequence[Index], depth: Index, cores: int
) -> Sizes:
    """The block of the result that leaves the busiest core least to load, and a depth for it."""
    *batch, m, n, k = (highest(extent) for extent in (*shape, depth))
    unit = square(dtype)
    l0a, l0b, l0c, l1 = (
        chip.memories[memory].usable for memory in (Memory.L0A, Memory.L0B, Memory.L0C, Memory.L1)
    )

    def lengths(extent: float, limit: int) -> list[int]:
        """Powers of two, cut down to what covers the extent."""
        powers = [unit << shift for shift in range((limit // unit).bit_length())]
        cover = limit if extent == inf else round_up(max(1, int(extent)), unit)
        return sorted({min(power, cover) for power in powers})

    def cost(block: tuple[int, int]) -> tuple[float, int]:
        rows, cols = block
        if inf in (*batch, m, n):
            # Blocks are taken to be plenty. An axis that is known may still be covered with waste.
            counts = [1 / size if x == inf else -(-x // size) for x, size in ((m, rows), (n, cols))]
            return prod(counts) * (rows + cols), rows
        blocks = prod(batch) * -(-m // rows) * -(-n // cols)
        return -(-blocks // cores) * (rows + cols), rows

    # L0 must hold two slices of each operand, a few fractals deep. Sums take 4 bytes.
    line = _SLOTS * dtype.bytes(2 * unit)
    widest = min(l0b // line, 2 * round(unit * (l0c // 4 // 2 / unit**2) ** 0.5))
    blocks = [
        (rows, cols)
        for rows in lengths(m, min(l0a // line, widest))
        for cols in lengths(n, widest)
        if rows * round_up(cols, 32) * 4 <= l0c
    ]
    rows, cols = min(blocks, key=cost)
    # The loads of L0 for a tile that filled L1 would overfill their pipe's queue, and stall.
    deepest = min(l1 // 2 // (_SLOTS * dtype.bytes(rows + cols)), widest)
    return Sizes(rows, cols, lengths(k, deepest)[-1])


def is_matrix_view(node: Node) -> bool:
    """Whether the node takes the last two axes of its source as its own, in either order."""
    if not isinstance(node, View):
        return False
    rank = len(node.source.shape)
    return set(node.axes[-2:]) == {rank - 2, rank - 1}


def _load(
    b: TileBuilder, node: Node, at: Sequence[Index], shape: tuple[int, int], name: str
) -> tuple[SSAValue, bool]:
    """A tile of an operand in L1, as it lies in GM, and whether that is transposed."""
    source, axes = (node.source, node.axes) if isinstance(node, View) else (node, range(len(at)))
    assert isinstance(source, Load) and source.dtype is not None
    offsets = dict(zip(axes, at, strict=True))
    flipped = axes[-1] != len(source.shape) - 1
    tile = b.alloc(Buffer(Memory.L1, source.dtype, shape[::-1] if flipped else shape), name)
    origin = [b.value(offsets.get(axis, 0)) for axis in range(len(source.shape))]
    b.insert(CopyOp(source.tensor, tile, origin))
    return tile, flipped


def products(
    b: TileBuilder, node: Matmul, env: Environment, sizes: Sizes
) -> Iterator[tuple[SSAValue, list[Index]]]:
    """Yields within the loop over this core's blocks: one in L0C, and where it lies in the result.

    Each operand is a `Load`, or a matrix view of one. What lies past an edge reads as zero.
    """
    assert node.dtype is not None
    *batch, m, n = node.shape
    counts = [*batch, ceil_div(m, sizes.rows), ceil_div(n, sizes.cols)]
    for *outer, down, across in dealt(b, *env.blocks(), counts) if 0 not in counts else ():
        row, col = down * sizes.rows, across * sizes.cols
        total = b.alloc(Buffer(Memory.L0C, node.dtype, (sizes.rows, sizes.cols)), "sum")
        # Even an empty product takes one step, which gives its zeros.
        for k in b.loop(maximum(node.left.shape[-1], 1), sizes.depth, "k"):
            left, flip_a = _load(b, node.left, (*outer, row, k), (sizes.rows, sizes.depth), "left")
            right, flip_b = _load(
                b, node.right, (*outer, k, col), (sizes.depth, sizes.cols), "right"
            )
            first = b.truth(equal(k, 0))
            b.compute(
                "mma", left, right, out=total, init=first, transpose_a=flip_a, transpose_b=flip_b
            )
        yield total, [*outer, row, col]
