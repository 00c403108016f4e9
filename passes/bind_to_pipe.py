"""`--bind-to-pipe`."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from xdsl.dialects import func, memref
from xdsl.ir import SSAValue

from tileopt.dialects.ascendc.pipe import AllocEventIdOp, GetWithOffsetOp, TBufOp
from tileopt.dialects.call import CallOp
from tileopt.dialects.diagnostics import CompileError, name_of
from tileopt.dialects.effects import Barrier, Reserves
from tileopt.dialects.kernel import address_of, chip_of, target_of, unit_of, walk
from tileopt.dialects.types import buffer_of
from tileopt.passes.analysis.liveness import reservations
from tileopt.passes.assign_queues import pipe_of
from tileopt.passes.builder import Builder, replace_op
from tileopt.passes.insert_sync import literal_id
from tileopt.passes.kernel_pass import KernelPass, tidy
from tileopt.passes.targets import TARGETS
from tileopt.pto_isa.machine import Event, Memory, event_name


@dataclass(frozen=True)
class BindToPipe(KernelPass):
    """Take the placed buffers from one `TBuf` for each memory, and flag ids from the `TPipe`."""

    name = "bind-to-pipe"

    def run(self, kernel: func.FuncOp) -> None:
        if target_of(kernel) != "ascendc":
            return
        pipe = pipe_of(kernel)
        owners = [op for op in kernel.body.block.ops if isinstance(op, Reserves) or op is pipe]
        b = Builder(kernel)
        b.after(owners[-1])
        _bind_buffers(b, pipe.result)
        _bind_flags(b, pipe.result)
        tidy(kernel)


def _bind_buffers(b: Builder, pipe: SSAValue) -> None:
    by_memory: dict[Memory, dict[memref.AllocOp, int]] = {}
    for op in walk(b.kernel):
        if isinstance(op, memref.AllocOp):
            if (address := address_of(op)) is None:
                raise CompileError(op, f"{name_of(op.memref)} has no address; run --place-buffers")
            by_memory.setdefault(buffer_of(op.memref).memory, {})[op] = address
    for memory, allocs in by_memory.items():
        base = sum(size for _, size in reservations(b.kernel, memory))
        end = max(address + buffer_of(alloc.memref).bytes for alloc, address in allocs.items())
        pool = b.result(TBufOp(pipe, memory, end - base), memory)
        for alloc, address in allocs.items():
            replace_op(alloc, GetWithOffsetOp(pool, address - base, alloc.memref.type))


def _bind_flags(b: Builder, pipe: SSAValue) -> None:
    unit = unit_of(b.kernel)
    held = Counter(TARGETS["ascendc"].held_ids[unit])
    ops = walk(b.kernel)
    for op in ops:
        held.update(dict(op.reserved_flags()) if isinstance(op, Reserves) else {})
    ids: dict[tuple[Event, int], SSAValue] = {}
    for op in ops:
        for flag in op.orderings() if isinstance(op, CallOp) else ():
            if isinstance(flag, Barrier) or (number := literal_id(flag.key)) is None:
                continue
            name = event_name(flag.event)
            if (flag.event, number) not in ids:
                ids[flag.event, number] = b.result(AllocEventIdOp(pipe, name), name.lower())
                held[flag.event] += 1
            if held[flag.event] > (limit := chip_of(op).flag_ids):
                raise CompileError(op, f"event {name} has {limit} ids, and they are all taken")
            assert isinstance(op, CallOp)
            replace_op(op, op.of(**op.arguments | {"id": ids[flag.event, number]}))
