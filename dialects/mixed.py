"""The rules of a kernel that is split into sections, and of the flags between its cores."""

from __future__ import annotations

from xdsl.dialects import func, memref, scf
from xdsl.ir import Operation

from tileopt.dialects.crossing import Crossing, crossing_of
from tileopt.dialects.diagnostics import CompileError, listing, name_of
from tileopt.dialects.effects import is_view
from tileopt.dialects.kernel import (
    SPLIT,
    ancestors,
    chip_of,
    cores_of,
    sections_of,
    target_of,
    unit_of,
    walk,
    workspaces_of,
)
from tileopt.dialects.tile import CoreQueryOp, SectionOp, SyncAllOp
from tileopt.dialects.types import buffer_of, is_buffer
from tileopt.pto_isa.crossing import SETTING_PIPES, Reach
from tileopt.pto_isa.machine import Unit


def whole_of(kernel: func.FuncOp) -> func.FuncOp:
    """The kernel itself, or the split kernel one of whose sections a pass sees as `kernel`."""
    return [outer for outer in ancestors(kernel) if isinstance(outer, func.FuncOp)][-1]


def joins_blocks(op: Operation) -> bool:
    """Whether `op` takes part in a meeting of cores of different blocks."""
    if (flag := crossing_of(op)) is not None:
        return flag.sets and flag.mode == Reach.KIND
    return isinstance(op, SyncAllOp)


def crosses_cores(op: Operation) -> bool:
    return isinstance(op, SyncAllOp) or crossing_of(op) is not None


def crowding(kernel: func.FuncOp, blocks: int) -> str | None:
    """Why so many blocks cannot meet, if they cannot."""
    chip = chip_of(kernel)
    if blocks <= (room := chip.cores[unit_of(kernel)]):
        return None
    return (
        f"all blocks must be running to meet here, but there are {blocks}, and {chip.name} runs "
        f"{room} at a time"
    )


def verify_cores(kernel: func.FuncOp, ops: list[Operation]) -> None:
    """`ops` are all those of the kernel."""
    workspaces_of(kernel)
    crossings = list(filter(crosses_cores, ops))
    sections = [op for op in ops if type(op) is SectionOp]
    if (found := [*sections, *crossings]) and not (chip := chip_of(kernel)).family.is_split:
        raise CompileError(found[0], f"{found[0].name} is not supported on {chip.name}")
    if kernel is not whole_of(kernel):
        return
    if SPLIT in kernel.attributes:
        _verify_normal_form(kernel)
    elif sections and target_of(kernel) is not None and target_of(kernel) != "pto":
        raise CompileError(sections[0], f"a lowered kernel with sections needs {SPLIT}")
    elif sections:
        return
    for op in crossings:
        if joins_blocks(op) and (why := crowding(kernel, cores_of(kernel))):
            raise CompileError(op, why)
        unit = next((outer.unit for outer in ancestors(op) if isinstance(outer, SectionOp)), None)
        if unit is not None and (flag := crossing_of(op)) is not None:
            require_settable(op, flag, unit)


def require_settable(op: Operation, flag: Crossing, unit: Unit) -> None:
    if flag.pipe not in (None, *SETTING_PIPES[unit]):
        pipes = listing(SETTING_PIPES[unit])
        raise CompileError(op, f"a {unit} core sets a flag from {pipes}, found {flag.pipe}")
    if flag.mode == Reach.PAIR and unit is Unit.CUBE:
        raise CompileError(op, "mode 1 is between two vector cores, and this is a cube core")


def _is_scalar(op: Operation) -> bool:
    kinds = (memref.DimOp, CoreQueryOp, scf.ForOp, scf.IfOp, scf.YieldOp)
    return isinstance(op, kinds) or is_view(op) or op.name.startswith(("arith.", "tile.require"))


def _verify_normal_form(kernel: func.FuncOp) -> None:
    seen: list[Unit] = []
    for op in list(kernel.body.block.ops)[:-1]:
        if not isinstance(op, SectionOp):
            if other := op if seen else next((o for o in walk(op) if not _is_scalar(o)), None):
                rule = "holds scalar ops and then its sections"
                raise CompileError(other, f"a {SPLIT} kernel {rule}, found {other.name} here")
        elif op.unit in seen:
            raise CompileError(op, f"a {SPLIT} kernel has at most one {op.unit} section")
        else:
            seen.append(op.unit)
    for unit, section in sections_of(kernel).items():
        for op in walk(section):
            for result in filter(is_buffer, op.results):
                if (memory := buffer_of(result).memory).unit not in (None, unit):
                    message = f"a {unit} core has no {memory}, where {name_of(result)} is"
                    raise CompileError(op, message, [(section, "the section starts here")])
