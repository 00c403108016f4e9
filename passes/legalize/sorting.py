"""Rewrites a merge that works in place."""

from __future__ import annotations

from xdsl.ir import Operation

from tileopt.dialects.tile import ComputeOp
from tileopt.passes.analysis.windows import may_overlap
from tileopt.passes.legalize.tiles import TileBuilder


def merge_then_copy(b: TileBuilder, op: Operation) -> bool:
    """Merge into a temporary if the output overlaps a list: one copy, and not one for each list."""
    if not isinstance(op, ComputeOp) or op.spec.name != "merge_sort":
        return False
    if not any(may_overlap(b.window(tile), b.window(op.out)) for tile in op.tiles):
        return False
    merged = b.temp(op.dtype, b.shape(op.out), "merged")
    b.copy(b.compute("merge_sort", *op.ins, out=merged), op.out)
    return True
