"""Divides a `.pto` kernel that has cube and vector work between the cores of a block."""

from __future__ import annotations

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import i64
from xdsl.ir import Operation

from tileopt.dialects.crossing import crossing_of
from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.kernel import RESERVED, SPLIT, ancestors, units_of, walk, workspaces_of
from tileopt.dialects.pto import control
from tileopt.dialects.pto.attributes import WordAttr
from tileopt.dialects.pto.dialect import INSTRUCTIONS
from tileopt.dialects.pto.files import KERNEL_KIND
from tileopt.dialects.pto.moves import is_routed
from tileopt.dialects.pto.spec import InstructionOp
from tileopt.dialects.pto.views import ViewGlobalOp
from tileopt.dialects.tile import CoreIdOp, SectionOp, SubCoreIdOp
from tileopt.dialects.types import Buffer, buffer_of
from tileopt.dialects.workspace import add_workspace
from tileopt.passes.builder import Builder, erase, replace_op
from tileopt.passes.split.sides import assign
from tileopt.passes.split_cores import divide
from tileopt.pto_isa.crossing import BLOCK_CORES, Reach
from tileopt.pto_isa.machine import Memory, Unit


def _sets_within_block(op: Operation) -> bool:
    """Only a set tells its mode."""
    return (flag := crossing_of(op)) is not None and flag.sets and flag.mode != Reach.KIND


def is_for_both_units(kernel: func.FuncOp) -> bool:
    """Whether a kernel that is not split yet has work or flags for both kinds of core."""
    if SPLIT in kernel.attributes:
        return False
    found: dict[Unit, Operation] = units_of(kernel)
    for op in walk(kernel):
        if isinstance(op, control.SectionOp):
            found.setdefault(op.UNIT, op)
        elif isinstance(op, SectionOp) or _sets_within_block(op):
            found = dict.fromkeys(Unit, op) | found
    kind = kernel.attributes.get(KERNEL_KIND)
    if isinstance(kind, WordAttr) and kind.data in tuple(Unit):
        for unit in found.keys() - {kind.data}:
            note = found[unit], f"this needs a {unit} core"
            raise CompileError(kernel, f"{KERNEL_KIND} is {kind.data}, but the work is not", [note])
    return len(found) > 1


def adopt_sections(kernel: func.FuncOp) -> None:
    """Replace PTOAS's sections with those of the tile dialect, which do not nest."""
    for op in walk(kernel):
        if not isinstance(op, control.SectionOp):
            continue
        outer = next((o for o in ancestors(op) if isinstance(o, SectionOp)), None)
        if outer is not None and outer.unit is not op.UNIT:
            raise CompileError(op, f"{op.name} is within what only a {outer.unit} core runs")
        if outer is None:
            body = [block.detach_op(inner) for block in op.body.blocks for inner in list(block.ops)]
            replace_op(op, SectionOp(op.UNIT, body))


def route_moves(kernel: func.FuncOp) -> None:
    """Make each move between the cores a store to a new workspace, and a load from it."""
    ops = walk(kernel)
    b = Builder(kernel)
    for op in ops:
        if not isinstance(op, InstructionOp) or not is_routed(op):
            continue
        b.at(op)
        src, dst = op.tile("src"), op.tile("dst")
        rows, cols = src.valid
        if rows is None or cols is None or src.valid != dst.valid:
            raise b.refuse(f"a move from {src.loc} to {dst.loc} needs one static valid shape")
        if dst.loc == "mat" and any(isinstance(o, control.SubblockIndexOp) for o in ops):
            raise b.refuse("a move from vec to mat is not supported where both vector cores work")
        shape = None, rows, cols
        space = add_workspace(kernel, Buffer(Memory.GM, dst.dtype, shape).type)
        start = b.value(b.symbols.of(b.result(CoreIdOp(), "core")) * rows * cols)
        sizes, strides = ([b.value(n) for n in part] for part in ((rows, cols), (cols, 1)))
        view = b.result(ViewGlobalOp(space, start, sizes, strides), "stop")
        b.insert(INSTRUCTIONS["tstore"].of(op.ins, [view], **op.properties))
        b.insert(INSTRUCTIONS["tload"].of([view], op.outs))
        erase(op)


def divide_normal(kernel: func.FuncOp) -> None:
    """For a kernel in normal form whose sections have been dissolved.

    The second vector core works only if the kernel tells the two apart.
    """
    ops = walk(kernel)
    for op in ops:
        if isinstance(op, memref.AllocOp) and RESERVED in op.attributes:
            assign(op, buffer_of(op.memref).memory.unit or Unit.VECTOR)
    tensors = workspaces_of(kernel) if any(map(crossing_of, ops)) else kernel.args
    divide(kernel, tensors, both_work=any(isinstance(op, SubCoreIdOp) for op in ops))
    b = Builder(kernel)
    for op in walk(kernel):
        if isinstance(op, control.SubblockCountOp):
            b.at(op)
            unit = next(outer.unit for outer in ancestors(op) if isinstance(outer, SectionOp))
            op.result.replace_all_uses_with(b.constant(BLOCK_CORES.count(unit), i64))
            erase(op)
