"""`--normalize-pto`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.rewriter import InsertPoint, Rewriter

from tileopt.dialects.kernel import TARGET, target_of, walk
from tileopt.dialects.pto.files import adopt, has_tile_ops, is_normal, uses_pto
from tileopt.dialects.pto.scratch import uses_scratch
from tileopt.dialects.pto.sync import BarrierOp, pipe_named
from tileopt.dialects.verify import verify_kernel
from tileopt.passes.crossings import lower_crossings
from tileopt.passes.kernel_pass import KernelPass, tidy
from tileopt.passes.pto.normalize_control import (
    inline_calls,
    reserve_buffers,
    rewrite_control,
)
from tileopt.passes.pto.normalize_flow import rewrite_views
from tileopt.passes.pto.normalize_mixed import (
    adopt_sections,
    divide_normal,
    is_for_both_units,
    route_moves,
)
from tileopt.passes.split.sides import dissolve_sections
from tileopt.pto_isa.machine import Pipe


@dataclass(frozen=True)
class NormalizePto(KernelPass):
    """Rewrite PTOAS's tiles, views, sections and events as views of flat buffers, and flags."""

    name = "normalize-pto"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        adopt(op)
        super().apply(ctx, op)

    def run(self, kernel: func.FuncOp) -> None:
        target = target_of(kernel)
        if target != "pto" and (target is not None or has_tile_ops(kernel) or not uses_pto(kernel)):
            return
        kernel.attributes[TARGET] = StringAttr("pto")
        was_normal = is_normal(kernel)
        inline_calls(kernel)
        if is_mixed := is_for_both_units(kernel):
            adopt_sections(kernel)
            route_moves(kernel)
        if not was_normal:
            rewrite_control(kernel, is_mixed)
        if is_mixed:
            dissolve_sections(kernel)
        if not was_normal:
            rewrite_views(kernel)
            reserve_buffers(kernel)
            tidy(kernel)
            # An instruction's rules about layouts can be checked only now.
            verify_kernel(kernel)
        if is_mixed:
            divide_normal(kernel)
            self.run_on(kernel)
            return
        lower_crossings(kernel, "pto")
        _guard_library_scratch(kernel)
        _end_with_barrier(kernel)


def _guard_library_scratch(kernel: func.FuncOp) -> None:
    """Instructions that share PTO's own scratch depend on each other, but name no buffer for it."""
    for op in filter(uses_scratch, walk(kernel)):
        if not isinstance(before := op.prev_op, BarrierOp) or pipe_named(before.pipe) is not Pipe.V:
            Rewriter.insert_op(barrier := BarrierOp(Pipe.V), InsertPoint.before(op))
            barrier.location = op.location


def _end_with_barrier(kernel: func.FuncOp) -> None:
    """PTO's instructions are still running when the scalar code returns."""
    block = kernel.body.block
    end = block.last_op
    assert end is not None
    if not isinstance(last := end.prev_op, BarrierOp) or pipe_named(last.pipe) is not None:
        block.insert_op_before(barrier := BarrierOp(None), end)
        barrier.location = end.location
