"""The base of passes that work on each kernel, and the tidying that they share."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from tileopt.dialects.effects import is_view
from tileopt.dialects.kernel import RESERVED, kernels, sections_of, target_of, walk
from tileopt.dialects.pto.comm_spec import CommOp
from tileopt.dialects.subviews import infer_layouts
from tileopt.dialects.tile import ComputeOp, CopyOp, CoreQueryOp, NextSlotOp
from tileopt.dialects.types import constant_of, operands_of
from tileopt.passes.builder import erase
from tileopt.passes.sections import run_on_sections


@dataclass(frozen=True)
class KernelPass(ModulePass):
    """Runs on each function marked `tile.kernel`, and leaves everything else alone.

    It sees each section of a split kernel as a kernel for one kind of core.
    """

    ONLY_CHECKS: ClassVar[bool] = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in kernels(op):
            self.run_on(kernel)

    def run_on(self, kernel: func.FuncOp) -> None:
        if sections_of(kernel):
            run_on_sections(kernel, self.run, keep=not self.ONLY_CHECKS)
        else:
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


def _is_removable(op: Operation) -> bool:
    if (kind := type(op)) in (scf.ForOp, scf.IfOp):
        return all(b.first_op is b.last_op for region in op.regions for b in region.blocks)
    if kind is memref.AllocOp:
        return RESERVED not in op.attributes
    return _is_arithmetic(kind) or is_view(op) or kind is NextSlotOp


@cache
def _is_arithmetic(kind: type[Operation]) -> bool:
    return kind.name.startswith("arith.") or issubclass(kind, memref.DimOp | CoreQueryOp)


def tidy(kernel: func.FuncOp) -> None:
    """Gather constants on top, merge repeated arithmetic, drop what nothing uses, retype views."""
    entry = kernel.body.block
    constants: list[Operation] = []
    views: list[Operation] = []
    for op in reversed(walk(kernel)):
        if _is_removable(op) and all(result.first_use is None for result in op.results):
            erase(op)
        elif type(op) is arith.ConstantOp:
            constants.append(op)
        elif type(op) is memref.SubviewOp:
            views.append(op)
    infer_layouts(reversed(views))
    first_other = entry.first_op
    assert first_other is not None
    for op in reversed(constants):
        if op is first_other:
            first_other = op.next_op
            assert first_other is not None
        else:
            op.detach()
            entry.insert_op_before(op, first_other)
    _merge(entry, {})


def _merge(block: Block, seen: dict[Hashable, Operation]) -> None:
    outer = len(seen)
    for op in list(block.ops):
        for region in op.regions:
            for inner in region.blocks:
                _merge(inner, seen)
        if not _is_arithmetic(type(op)) or len(op.results) != 1:
            continue
        (result,) = op.results
        # 0.0 and -0.0 compare as equal, but print apart. NaNs print alike, but may differ.
        number = constant_of(result)
        properties = (
            (*op.properties.items(),) if number is None or number != number else repr(number)
        )
        key = (op.name, operands_of(op), result.type, properties)
        if (twin := seen.setdefault(key, op)) is not op:
            name = twin.results[0].name_hint or result.name_hint
            result.replace_all_uses_with(twin.results[0])
            twin.results[0].name_hint = name
            erase(op)
    while len(seen) > outer:
        seen.popitem()
