"""`--convert-to-ascendc`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from tileopt.dialects.ascendc.availability import check_available
from tileopt.dialects.ascendc.pipe import GetBlockIdxOp, GetBlockNumOp
from tileopt.dialects.call import CallOp
from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.effects import is_view, root_of
from tileopt.dialects.instruction import Ref
from tileopt.dialects.kernel import LEGAL, TARGET, target_of, walk
from tileopt.dialects.tile import ComputeOp, CopyOp, CoreCountOp, CoreIdOp
from tileopt.dialects.types import Buffer, buffer_of, is_buffer
from tileopt.passes.algorithms.expr import divides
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
    shaping,
    sorting,
)
from tileopt.passes.ascendc.lowering import Lower, Lowering
from tileopt.passes.ascendc.moves import move
from tileopt.passes.ascendc.view import View
from tileopt.passes.builder import erase
from tileopt.passes.kernel_pass import KernelPass, tidy
from tileopt.pto_isa.fractals import square
from tileopt.pto_isa.machine import Memory

COMPUTE: dict[str, Lower] = {
    **elementwise.LOWERINGS,
    **masks.LOWERINGS,
    **groups.LOWERINGS,
    **progressions.LOWERINGS,
    **interpolation.LOWERINGS,
    **shaping.LOWERINGS,
    **gathering.LOWERINGS,
    **sorting.LOWERINGS,
    "mma": cube.mma,
}


def _copy_in_ub(b: Lowering, op: CopyOp) -> None:
    dst = b.view(op.dst)
    move(b, dst, b.view(op.src).with_rank(len(dst.shape)))


COPIES: dict[tuple[Memory, Memory], Callable[[Lowering, CopyOp], None]] = {
    (Memory.GM, Memory.UB): dma.load,
    (Memory.UB, Memory.GM): dma.store,
    (Memory.UB, Memory.UB): _copy_in_ub,
    (Memory.GM, Memory.L1): cube_copies.load_l1,
    (Memory.GM, Memory.L0A): packed.load,
    (Memory.GM, Memory.L0B): packed.load,
    (Memory.L1, Memory.GM): cube_copies.store_l1,
    (Memory.L1, Memory.L0A): cube.load_l0,
    (Memory.L1, Memory.L0B): cube.load_l0,
    (Memory.L0C, Memory.GM): cube_copies.store_l0c,
    (Memory.L0C, Memory.L1): cube_copies.l0c_to_l1,
}


def _copy(b: Lowering, op: CopyOp) -> None:
    path = buffer_of(op.src).memory, buffer_of(op.dst).memory
    if path not in COPIES:
        raise b.refuse(f"a copy from {path[0]} to {path[1]} is not supported")
    COPIES[path](b, op)


def _element(b: Lowering, op: memref.LoadOp | memref.StoreOp) -> None:
    point = [b.symbols.of(index) for index in op.indices]
    if buffer_of(op.memref).memory is Memory.GM:
        element = b.gm_view(b.window(op.memref).part(point, [1] * len(point)))
    else:
        element = b.view(op.memref).at(point)
    if isinstance(op, memref.StoreOp):
        b.store(op.value, element)
    else:
        op.res.replace_all_uses_with(b.load(element))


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


def _lowering_of(op: Operation) -> Callable[[Lowering, Any], object] | None:
    match op:
        case ComputeOp():
            return COMPUTE[op.spec.name]
        case CopyOp():
            return _copy
        case memref.LoadOp() | memref.StoreOp():
            return _element
        case CoreIdOp() | CoreCountOp():
            return _core_query
        case CallOp():
            return _call
        case _:
            return None


def _overread(b: Lowering, ops: list[Operation]) -> set[Operation]:
    """The L1 allocations that a load reads from a row within a fractal, and so past their end."""
    sources = (op.src for op in ops if isinstance(op, CopyOp))
    windows = (b.window(src) for src in sources if buffer_of(src).memory is Memory.L1)
    return {
        w.root.owner
        for w in windows
        if isinstance(w.root.owner, Operation) and len(w.origin) > 1
        if not divides(square(w.buffer.dtype), w.origin[-2])
    }


@dataclass(frozen=True)
class ConvertToAscendC(KernelPass):
    """Replace legal tile ops with AscendC calls on flat buffers."""

    name = "convert-to-ascendc"

    def run(self, kernel: func.FuncOp) -> None:
        if target_of(kernel) is not None:
            return
        if LEGAL not in kernel.attributes:
            raise CompileError(kernel, "run --legalize-tiles before converting to a target")
        b, ops = Lowering(kernel), walk(kernel)
        overread = _overread(b, ops)
        for op in ops:
            b.at(op)
            if isinstance(op, memref.AllocOp):
                buffer = buffer_of(op.memref)
                spare = square(buffer.dtype) * buffer.dtype.block * (op in overread)
                flat = Buffer(buffer.memory, buffer.dtype, (buffer.elements + spare,))
                b.flat[op.memref] = b.alloc(flat, op.memref.name_hint)
                b.created[-1].attributes |= op.attributes
            elif (lower := _lowering_of(op)) is not None:
                lower(b, op)
                b.used.update(map(root_of, filter(is_buffer, op.operands)))
                erase(op)
            elif not is_view(op):
                _keep(b, op)
        tidy(kernel)
        del kernel.attributes[LEGAL]
        kernel.attributes[TARGET] = StringAttr("ascendc")
        check_available(kernel)


def _keep(b: Lowering, op: Operation) -> None:
    """An op of another dialect stays. Its tiles become flat buffers, so they must be whole."""
    for position, operand in enumerate(op.operands):
        if operand in b.flat:
            op.operands[position] = b.flat[operand]
            b.used.add(operand)
        elif is_buffer(operand) and root_of(operand) in b.flat:
            raise CompileError(op, f"{op.name} on a view of a tile is not supported")
