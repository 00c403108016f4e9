"""`--expand-tiles`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from xdsl.dialects import func
from xdsl.ir import Operation

from tileopt.dialects.ascendc.availability import remember_origins
from tileopt.dialects.diagnostics import CompileError, listing
from tileopt.dialects.tile import ComputeOp
from tileopt.passes.analysis.liveness import require_traceable_buffers
from tileopt.passes.expand.broadcast import broadcast
from tileopt.passes.expand.elementwise import in_strips, sigmoid, sine, xor
from tileopt.passes.expand.power import power
from tileopt.passes.expand.reductions import reduce
from tileopt.passes.kernel_pass import KernelPass, has_tile_form, tidy
from tileopt.passes.legalize import compute, scalars
from tileopt.passes.legalize.carried import index_carried_tiles
from tileopt.passes.legalize.tiles import TileBuilder, rewrite
from tileopt.passes.legalize_tiles import RULES

EXPANSIONS: dict[str, Callable[[TileBuilder, ComputeOp], object]] = {
    "sigmoid": in_strips(sigmoid, 4096),
    "sin": in_strips(partial(sine, phase=0), 2048),
    "cos": in_strips(partial(sine, phase=0.5), 2048),
    "pow": in_strips(power, 1024),
    "bitwise_xor": in_strips(xor, 4096),
    **dict.fromkeys(compute.REDUCTIONS, reduce),
    "broadcast": broadcast,
    "sort": lambda b, op: b.compute("topk", *op.ins, out=op.out),
}


@dataclass(frozen=True)
class ExpandTiles(KernelPass):
    """Expand the tile ops that a target lacks into simpler tile ops."""

    name = "expand-tiles"

    ops: tuple[str, ...] = tuple(EXPANSIONS)
    """The ops to expand, without `tile.`."""

    def run(self, kernel: func.FuncOp) -> None:
        for name in self.ops:
            if name not in EXPANSIONS:
                raise CompileError(
                    kernel, f"{self.name} expands {listing(EXPANSIONS)}, found '{name}'"
                )
        if not has_tile_form(kernel):
            return
        remember_origins(kernel)
        index_carried_tiles(kernel)
        require_traceable_buffers(kernel)
        # Legalizing makes some of these ops, so its rules run here too and leave it none to make.
        rewrite(kernel, (scalars.fold_view_queries, self._expand, *RULES))
        tidy(kernel)

    def _expand(self, b: TileBuilder, op: Operation) -> bool:
        if not isinstance(op, ComputeOp) or op.spec.name not in self.ops:
            return False
        # An expansion may assume separate operands, and a reduction the type to work in.
        if compute.separate_operands(b, op) or (
            op.spec.name in compute.REDUCTIONS and compute.simplify(b, op)
        ):
            return True
        EXPANSIONS[op.spec.name](b, op)
        return True
