"""Rewrites the upstream memref ops that lowering does not keep."""

from __future__ import annotations

from xdsl.dialects import func, memref
from xdsl.ir import Operation

from tileopt.dialects.effects import root_of
from tileopt.dialects.kernel import unit_of
from tileopt.dialects.tile import CopyOp
from tileopt.dialects.types import buffer_of, constant_of
from tileopt.passes.algorithms.expr import all_of, at_most, less
from tileopt.passes.legalize.tiles import Rule, TileBuilder
from tileopt.passes.sections import written_tensors
from tileopt.pto_isa.machine import Memory, Unit


def fold_view_queries(b: TileBuilder, op: Operation) -> bool:
    """Liveness frees buffers, and the extents of all but arguments are known values."""
    if isinstance(op, memref.DimOp) and isinstance(op.source.owner, Operation):
        size = b.shape(op.source)[int(constant_of(op.index) or 0)]
        op.result.replace_all_uses_with(b.value(size))
        return True
    return isinstance(op, memref.DeallocOp)


def bypass_scalar_cache(kernel: func.FuncOp) -> Rule:
    """A rule that sends scalar accesses through UB, for each GM tensor that the kernel writes.

    The scalar unit's cache is coherent with neither copies nor other cores, and it writes back
    whole lines. A copy moves exactly one element.
    """
    written = written_tensors(kernel)
    unit = unit_of(kernel)

    def rule(b: TileBuilder, op: Operation) -> bool:
        if not isinstance(op, memref.LoadOp | memref.StoreOp):
            return False
        tensor = buffer_of(op.memref)
        if tensor.memory is not Memory.GM or root_of(op.memref) not in written:
            return False
        if unit is Unit.CUBE:
            raise b.refuse(
                f"{op.name} on a tensor that the kernel writes is not supported in a cube "
                "kernel, because it goes through ub"
            )
        inside = (
            all_of(at_most(0, index), less(index, extent))
            for index, extent in zip(map(b.symbols.of, op.indices), b.shape(op.memref), strict=True)
        )
        b.require(all_of(*inside), f"the index of {op.name} is out of bounds")
        cell, zero = b.temp(tensor.dtype, [1], "cell"), b.value(0)
        if isinstance(op, memref.StoreOp):
            b.insert(memref.StoreOp.get(op.value, cell, [zero]))
            b.insert(CopyOp(cell, op.memref, dst_offsets=op.indices))
        else:
            b.insert(CopyOp(op.memref, cell, op.indices))
            op.res.replace_all_uses_with(b.result(memref.LoadOp.get(cell, [zero])))
        return True

    return rule
