"""Splits packed copies into single matrices."""

from __future__ import annotations

from xdsl.ir import Operation

from tileopt.dialects.tile import CopyOp
from tileopt.dialects.types import buffer_of
from tileopt.passes.analysis.windows import fit_rank
from tileopt.passes.legalize.tiles import TileBuilder


def one_matrix_at_a_time(b: TileBuilder, op: Operation) -> bool:
    """Loop over the leading axes of the tile."""
    if not isinstance(op, CopyOp) or op.packed is None:
        return False
    *leading, rows, cols = b.shape(op.dst)
    if all(size == 1 for size in leading):
        return False
    rank = buffer_of(op.src).rank - 2
    offsets = [b.symbols.of(offset) for offset in op.src_offsets] or [0] * rank
    for point in b.loops(leading):
        origin = (*point, 0, 0)
        matrix = b.slice(op.dst, origin, fit_rank((rows, cols), len(origin)))
        steps = (*(0,) * rank, *origin)[-rank:]
        at = [b.value(offset + step) for offset, step in zip(offsets, steps, strict=True)]
        b.insert(CopyOp(op.src, matrix, at, switches=op.switches))
    return True
