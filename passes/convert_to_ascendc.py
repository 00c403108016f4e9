"""`--convert-to-ascendc`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from xdsl.dialects import func
from xdsl.ir import Operation

from tileopt.dialects.ascendc.availability import check_available
from tileopt.dialects.ascendc.pipe import GetBlockIdxOp, GetBlockNumOp
from tileopt.dialects.call import CallOp
from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.effects import root_of
from tileopt.dialects.instruction import Ref
from tileopt.dialects.kernel import target_of
from tileopt.dialects.pto.comm_spec import CommOp
from tileopt.dialects.tile import ComputeOp, CopyOp, CoreCountOp, CoreIdOp
from tileopt.passes.ascendc import (
    cube,
    cube_copies,
    dma,
    elementwise,
    gathering,
    groups,
    interpolation,
    masks,
    packed,
    progressions,
    repeated,
    shaping,
    sorting,
)
from tileopt.passes.ascendc.driver import Copies, by_path, convert, copy_in_ub
from tileopt.passes.ascendc.lowering import Lower, Lowering
from tileopt.passes.ascendc.view import View
from tileopt.passes.kernel_pass import KernelPass, has_tile_form
from tileopt.pto_isa.machine import Memory

COMPUTE: dict[str, Lower] = {
    **elementwise.LOWERINGS,
    **masks.LOWERINGS,
    **groups.LOWERINGS,
    **progressions.LOWERINGS,
    **interpolation.LOWERINGS,
    **shaping.LOWERINGS,
    **repeated.LOWERINGS,
    **gathering.LOWERINGS,
    **sorting.LOWERINGS,
    "mma": cube.mma,
}


COPIES: Copies[Lowering] = {
    (Memory.GM, Memory.UB): dma.load,
    (Memory.UB, Memory.GM): dma.store,
    (Memory.UB, Memory.UB): copy_in_ub,
    (Memory.GM, Memory.L1): cube_copies.load_l1,
    (Memory.GM, Memory.L0A): packed.load,
    (Memory.GM, Memory.L0B): packed.load,
    (Memory.L1, Memory.GM): cube_copies.store_l1,
    (Memory.L1, Memory.L0A): cube.load_l0,
    (Memory.L1, Memory.L0B): cube.load_l0,
    (Memory.L0C, Memory.GM): cube_copies.store_l0c,
    (Memory.L0C, Memory.L1): cube_copies.l0c_to_l1,
}


def _call(b: Lowering, op: CallOp) -> None:
    """A call written by hand stays, on the flat buffers."""
    arguments = op.arguments
    tensors: list[View] = []
    for tensor in op.form.tensors:
        ref: Ref = arguments.pop(tensor.name)
        view = _first_element(b, ref)
        tensors.append(replace(view, offset=view.offset + b.symbols.of(ref.offset)))
    b.call(op.instruction.name, *tensors, **arguments)
    b.created[-1].attributes |= op.attributes


def _first_element(b: Lowering, ref: Ref) -> View:
    window = b.window(ref.buffer)
    if window.buffer.memory is Memory.UB:
        return b.view(ref.buffer)
    if any(at != 0 for at in window.origin):
        raise b.refuse("a call takes an element offset, not a subview, outside ub")
    root = window.root
    return View(b.flat.get(root_of(root), root), window.buffer.dtype, 0, (), ())


def _core_query(b: Lowering, op: CoreIdOp | CoreCountOp) -> None:
    op.result.replace_all_uses_with(b.result(GetBlockNumOp() if op.COUNTS else GetBlockIdxOp()))


def _communication(b: Lowering, op: Operation) -> None:
    raise b.refuse(f"{op.name} is not supported in AscendC or the C API; use --lower-to-pto")


def _lowering_of(op: Operation) -> Callable[[Lowering, Any], object] | None:
    match op:
        case ComputeOp():
            return COMPUTE[op.spec.name]
        case CopyOp():
            return by_path(COPIES)
        case CoreIdOp() | CoreCountOp():
            return _core_query
        case CallOp():
            return _call
        case _:
            return _communication if isinstance(op, CommOp) else None


@dataclass(frozen=True)
class ConvertToAscendC(KernelPass):
    """Replace legal tile ops with AscendC calls on flat buffers."""

    name = "convert-to-ascendc"

    def run(self, kernel: func.FuncOp) -> None:
        if target_of(kernel) not in (None, "pto"):
            return
        if not has_tile_form(kernel):
            raise CompileError(kernel, "a kernel in PTO's own ops needs --lower-to-pto")
        convert(Lowering(kernel), "ascendc", _lowering_of)
        check_available(kernel)
