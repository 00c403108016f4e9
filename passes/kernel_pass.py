"""The base of passes that work on each kernel, and the tidying that they share."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from tileopt.dialects.effects import is_view
from tileopt.dialects.kernel import RESERVED, kernels, target_of, walk
from tileopt.dialects.pto.comm_spec import CommOp
from tileopt.dialects.tile import ComputeOp, CopyOp, CoreQueryOp
from tileopt.passes.builder import erase


@dataclass(frozen=True)
class KernelPass(ModulePass):
    """Runs on each function marked `tile.kernel`, and leaves everything else alone."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in kernels(op):
            self.run(kernel)

    def run(self, kernel: func.FuncOp) -> None:
        raise NotImplementedError


def has_tile_form(kernel: func.FuncOp) -> bool:
    """Whether a kernel has yet to be converted, and is not written in PTO's own ops alone."""
    if target_of(kernel) is not None:
        return False
    ops = walk(kernel)
    in_pto = any(op.name.startswith("pto.") and not isinstance(op, CommOp) for op in ops)
    return not in_pto or any(isinstance(op, ComputeOp | CopyOp) for op in ops)


def _is_arithmetic(op: Operation) -> bool:
    return op.name.startswith("arith.") or isinstance(op, memref.DimOp | CoreQueryOp)


def _is_removable(op: Operation) -> bool:
    if isinstance(op, scf.ForOp | scf.IfOp):
        return all(b.first_op is b.last_op for region in op.regions for b in region.blocks)
    if isinstance(op, memref.AllocOp):
        return RESERVED not in op.attributes
    return _is_arithmetic(op) or is_view(op)


def tidy(kernel: func.FuncOp) -> None:
    """Gather constants at the top, merge repeated arithmetic, and drop what nothing uses."""
    entry = kernel.body.block
    for op in reversed(walk(kernel)):
        if _is_removable(op) and all(result.first_use is None for result in op.results):
            erase(op)
        elif isinstance(op, arith.ConstantOp):
            op.detach()
            assert entry.first_op is not None
            entry.insert_op_before(op, entry.first_op)
    _merge(entry, ChainMap())


def _merge(block: Block, seen: ChainMap[Hashable, Operation]) -> None:
    for op in list(block.ops):
        for inner in (inner for region in op.regions for inner in region.blocks):
            _merge(inner, seen.new_child())
        if not _is_arithmetic(op) or len(op.results) != 1:
            continue
        # Attributes compare 0.0 and -0.0 as equal, but print them apart.
        properties = (
            str(op.value) if isinstance(op, arith.ConstantOp) else (*op.properties.items(),)
        )
        key = (op.name, (*op.operands,), op.results[0].type, properties)
        if (twin := seen.setdefault(key, op)) is not op:
            name = twin.results[0].name_hint or op.results[0].name_hint
            op.results[0].replace_all_uses_with(twin.results[0])
            twin.results[0].name_hint = name
            erase(op)
