"""Replaces a `.pto` kernel's calls, sections, block queries and events, and reserves its memory."""

from __future__ import annotations

from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import StringAttr, i32, i64
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import SymbolTable

from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.kernel import ADDRESS, RESERVED, SPLIT, address_of, set_integer, unit_of, walk
from tileopt.dialects.pto import control
from tileopt.dialects.pto.attributes import PIPE_OF, EventAttr, WordAttr
from tileopt.dialects.pto.files import KERNEL_KIND
from tileopt.dialects.pto.sync import SetFlagOp, WaitFlagOp, pipe_named
from tileopt.dialects.pto.types import EventArrayType
from tileopt.dialects.tile import CoreCountOp, CoreIdOp, SubCoreIdOp
from tileopt.dialects.types import Buffer, buffer_of
from tileopt.passes.builder import Builder, erase, replace_op
from tileopt.pto_isa.crossing import BLOCK_CORES
from tileopt.pto_isa.dtypes import I8
from tileopt.pto_isa.machine import Memory, round_up

_MAX_INLINED = 100_000
"""Ops. Calls within calls can multiply a kernel's size without bound."""
_SECTIONS: dict[str, type[control.SectionOp]] = {
    kind.UNIT: kind for kind in (control.CubeSectionOp, control.VectorSectionOp)
}
"""What the body of a called function stands in, by its kind."""


def inline_calls(kernel: func.FuncOp) -> None:
    pending = [(op, (kernel,)) for op in walk(kernel) if isinstance(op, func.CallOp)]
    total = 0
    while pending:
        call, callers = pending.pop()
        callee = SymbolTable.lookup_symbol(call, call.callee)
        if not isinstance(callee, func.FuncOp) or len(callee.body.blocks) != 1:
            raise CompileError(call, f"{call.callee} needs a body of one block to be called")
        if callee in callers:
            raise CompileError(call, f"a recursive call of {call.callee} is not supported")
        body = callee.body.block
        values: dict[SSAValue, SSAValue] = dict(zip(body.args, call.operands, strict=True))
        *ops, end = (op.clone(values) for op in body.ops)
        added = [inner for op in ops for inner in walk(op)]
        if (total := total + len(added) + 1) > _MAX_INLINED:
            raise CompileError(call, f"the kernel's calls add more than {_MAX_INLINED} ops")
        kind = callee.attributes.get(KERNEL_KIND)
        if isinstance(kind, WordAttr) and kind.data in _SECTIONS and not end.operands:
            ops = [_SECTIONS[kind.data].create(regions=[Region(Block(ops))])]
            ops[0].location = call.location
        Rewriter.replace_op(call, ops, list(end.operands))
        end.drop_all_references()
        pending += [(op, (*callers, callee)) for op in added if isinstance(op, func.CallOp)]


def _replace(op: Operation, value: SSAValue) -> None:
    value.name_hint = value.name_hint or op.results[0].name_hint
    op.results[0].replace_all_uses_with(value)
    erase(op)


_QUERIES = {
    control.BlockIndexOp: CoreIdOp,
    control.BlockCountOp: CoreCountOp,
    control.SubblockIndexOp: SubCoreIdOp,
}


def _block_query(b: Builder, op: control.BlockQueryOp, is_mixed: bool) -> None:
    """In a mixed kernel, how many cores of its kind a block has waits until that kind is known."""
    is_count = isinstance(op, control.SubblockCountOp)
    if not is_mixed and (is_count or isinstance(op, control.SubblockIndexOp)):
        count = BLOCK_CORES.count(unit_of(b.kernel)) if SPLIT in b.kernel.attributes else 1
        if is_count or count == 1:
            return _replace(op, b.constant(count if is_count else 0, i64))
    for kind, query in _QUERIES.items():
        if isinstance(op, kind):
            _replace(op, b.result(arith.IndexCastOp(b.result(query()), i64)))
    return None


def _flag(b: Builder, op: control.EventOp | control.ComputedFlagOp) -> None:
    if isinstance(op, control.EventOp):
        src, dst = PIPE_OF[op.src_op.data], PIPE_OF[op.dst_op.data]
        number = EventAttr.WORDS.index(op.event_id.data)
    else:
        src, dst = pipe_named(op.src_pipe), pipe_named(op.dst_pipe)
        number = b.symbols.of(op.event_id)
    if src is None or dst is None:
        raise b.refuse("a flag is between two single pipes")
    if not isinstance(number, int):
        raise b.refuse("a flag id that is computed at run time is not supported")
    if not 0 <= number < len(EventAttr.WORDS):
        raise b.refuse(f"a flag id is from 0 to {len(EventAttr.WORDS) - 1}, found {number}")
    sets = isinstance(op, control.RecordEventOp | control.SetComputedFlagOp)
    replace_op(op, (SetFlagOp if sets else WaitFlagOp)((src, dst), number))


def _slot(b: Builder, op: control.GetEventOp | control.SetEventOp) -> tuple[SSAValue, int]:
    array, index = op.array, b.symbols.of(op.index)
    assert isinstance(array.type, EventArrayType)
    declared = isinstance(array.owner, control.DeclareEventArrayOp) and array.owner.parent
    # A write within a loop or a branch would make what is read depend on the path.
    on_every_path = declared and (isinstance(op, control.GetEventOp) or op.parent is declared)
    if not isinstance(index, int) or not on_every_path:
        raise b.refuse("a flag id that is computed at run time is not supported")
    if not 0 <= index < array.type.data:
        raise b.refuse(f"index {index} is out of bounds of {array.type}")
    return array, index


def rewrite_control(kernel: func.FuncOp, is_mixed: bool) -> None:
    for op in walk(kernel):
        if isinstance(op, control.SectionOp):
            for block in list(op.body.blocks):
                Rewriter.inline_block(block, InsertPoint.before(op))
            erase(op)
    b = Builder(kernel)
    ids: dict[tuple[SSAValue, int], SSAValue] = {}
    for op in walk(kernel):
        b.at(op)
        if isinstance(op, control.BlockQueryOp):
            _block_query(b, op, is_mixed)
        elif isinstance(op, control.EventOp | control.ComputedFlagOp):
            _flag(b, op)
        elif isinstance(op, control.SetEventOp):
            ids[_slot(b, op)] = op.value
            erase(op)
        elif isinstance(op, control.GetEventOp):
            if (slot := _slot(b, op)) not in ids:
                raise b.refuse(f"element {slot[1]} of the array is read before it is set")
            _replace(op, ids[slot])
    for op in walk(kernel):
        if isinstance(op, control.DeclareEventArrayOp):
            for use in op.result.uses:
                raise CompileError(use.operation, f"{use.operation.name} cannot take flag ids")
            erase(op)


def _pinned(kernel: func.FuncOp, memory: Memory) -> list[tuple[range, memref.AllocOp]]:
    found = [
        (range(address, address + buffer_of(op.memref).bytes), op)
        for op in walk(kernel)
        if isinstance(op, memref.AllocOp) and buffer_of(op.memref).memory is memory
        if (address := address_of(op)) is not None
    ]
    return sorted(found, key=lambda pair: pair[0].start)


def _reserve(b: Builder, memory: Memory, address: int, size: int, label: StringAttr) -> None:
    op = b.insert(memref.AllocOp((), (), Buffer(memory, I8, (size,)).type), "reserved")
    set_integer(op, ADDRESS, address)
    op.attributes[RESERVED] = label


def reserve_buffers(kernel: func.FuncOp) -> None:
    """Pin each reserved buffer: at its base, or else at the lowest address that is free."""
    b = Builder(kernel)
    ops = [op for op in walk(kernel) if isinstance(op, control.ReserveBufferOp)]
    for op in sorted(ops, key=lambda op: op.base is None):
        b.at(op)
        memory, size, address = op.space.memory(), op.size.value.data, 0
        if op.base is not None:
            address = op.base.value.data
        else:
            for span, _ in _pinned(kernel, memory):
                if span.start < address + size and address < span.stop:
                    address = round_up(span.stop, b.chip.memories[memory].alignment)
        _reserve(b, memory, address, size, op.label)
        _replace(op, b.constant(address, i32))
