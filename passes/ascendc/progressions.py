"""Lowers the ops that number the elements of a tile."""

from __future__ import annotations

from math import prod

from tileopt.dialects.tile import ComputeOp
from tileopt.passes.algorithms.expr import less
from tileopt.passes.ascendc.lowering import Lower, Lowering
from tileopt.passes.ascendc.moves import move
from tileopt.passes.ascendc.rows import dense_temp
from tileopt.passes.ascendc.view import squeeze


def _progression(call: str, writes_blocks: bool) -> Lower:
    def lower(b: Lowering, op: ComputeOp) -> None:
        [dst] = squeeze(b.view(op.out))
        names = (operand.name for operand in op.spec.inputs)
        scalars = {name: b.scalar(v, op.dtype) for name, v in zip(names, op.ins, strict=True)}
        fits = len(dst.shape) == 1 and (dst.whole_blocks if writes_blocks else dst.aligned)
        count = prod(dst.shape)
        for _ in b.when(less(0, count)):
            out = dst if fits else dense_temp(b, op.dtype, dst.shape, "counted")
            b.call(call, out, **scalars, count=count)
            if not fits:
                move(b, dst, out)

    return lower


LOWERINGS: dict[str, Lower] = {
    "createvecindex": _progression("create_vec_index", writes_blocks=False),
    "arith_progression": _progression("arith_progression", writes_blocks=True),
}
