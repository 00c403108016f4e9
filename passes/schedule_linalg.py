"""`--schedule-linalg`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from tileopt.dialects.structured import adopt_linalg, holds_linalg
from tileopt.dialects.verify import verify_kernel
from tileopt.passes.kernel_pass import KernelPass, tidy


@dataclass(frozen=True)
class ScheduleLinalg(KernelPass):
    """Turn a kernel of linalg ops into tile ops: fused, tiled, and spread over the cores."""

    name = "schedule-linalg"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        adopt_linalg(op)
        super().apply(ctx, op)

    def run_on(self, kernel: func.FuncOp) -> None:
        if not holds_linalg(kernel):
            return
        from tileopt.passes.legalize.tiles import TileBuilder
        from tileopt.passes.schedule.reader import read
        from tileopt.passes.schedule.stages import emit_stages

        b = TileBuilder(kernel)
        emit_stages(b, read(b))
        tidy(kernel)
        verify_kernel(kernel)
