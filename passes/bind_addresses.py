"""`--bind-addresses`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects import func, memref

from tileopt.dialects.ascendc import CALLS
from tileopt.dialects.ascendc.c_api.system import AscGetPhyBufAddrOp
from tileopt.dialects.call import CallOp
from tileopt.dialects.diagnostics import CompileError, name_of
from tileopt.dialects.effects import Barrier
from tileopt.dialects.kernel import address_of, chip_of, target_of, walk
from tileopt.passes.builder import Builder, replace_op
from tileopt.passes.insert_sync import literal_id
from tileopt.passes.kernel_pass import KernelPass


@dataclass(frozen=True)
class BindAddresses(KernelPass):
    """Take the buffers of a C API kernel from their addresses, and drain the pipes at the end."""

    name = "bind-addresses"

    def run(self, kernel: func.FuncOp) -> None:
        if target_of(kernel) != "c-api":
            return
        for op in walk(kernel):
            if isinstance(op, memref.AllocOp):
                _bind(op)
            elif isinstance(op, CallOp):
                _require_free_ids(op)
        end = kernel.body.block.last_op
        assert end is not None
        if not isinstance(end.prev_op, drain := CALLS["asc_sync"]):
            b = Builder(kernel)
            b.at(end)
            b.insert(drain.of())


def _bind(op: memref.AllocOp) -> None:
    if (address := address_of(op)) is None:
        raise CompileError(op, f"{name_of(op.memref)} has no address; run --place-buffers")
    replace_op(op, AscGetPhyBufAddrOp(address, op.memref.type))


def _require_free_ids(op: CallOp) -> None:
    """With no `TPipe` to renumber them, the author's ids are the hardware's."""
    for flag in op.orderings():
        number = None if isinstance(flag, Barrier) else literal_id(flag.key)
        if number is not None and number >= (free := chip_of(op).free_flag_ids):
            raise CompileError(op, f"flag ids from {free} on are reserved, found {number}")
