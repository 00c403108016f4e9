"""`--fold-broadcasts`."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass

from xdsl.dialects import func, memref, scf
from xdsl.ir import Block, Operation, SSAValue

from tileopt.dialects.effects import Mode, accesses, is_view, root_of, roots_of
from tileopt.dialects.kernel import address_of, chip_of, is_enabled, walk
from tileopt.dialects.tile import COMPUTE_OPS, ComputeOp
from tileopt.dialects.tile.repeated import OPERATIONS, TYPES
from tileopt.dialects.tile.shaping import broadcast_axes
from tileopt.dialects.types import buffer_of
from tileopt.passes.analysis.liveness import require_traceable_buffers
from tileopt.passes.builder import erase
from tileopt.passes.kernel_pass import KernelPass, has_tile_form, tidy
from tileopt.passes.legalize.carried import index_carried_tiles
from tileopt.passes.legalize.renew import renew_buffers
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.pto_isa.families import COMPLETE
from tileopt.pto_isa.machine import round_up

_COLUMN = (0, None)


@dataclass(frozen=True)
class FoldBroadcasts(KernelPass):
    """Let arithmetic read a column or a row as it is, in place of its broadcast."""

    name = "fold-broadcasts"

    def run(self, kernel: func.FuncOp) -> None:
        if not is_enabled(kernel, self.name) or chip_of(kernel).family not in COMPLETE:
            return
        broadcasts = [op for op in walk(kernel) if _spreads_a_line(op)]
        if not broadcasts or not has_tile_form(kernel):
            return
        index_carried_tiles(kernel)
        require_traceable_buffers(kernel)
        # Each result of a broadcast then has a buffer of its own.
        renew_buffers(kernel)
        folder = _Folder(kernel)
        for op in broadcasts:
            assert isinstance(op, ComputeOp)
            folder.fold(op)
        tidy(kernel)


def _axes(op: ComputeOp) -> tuple[int | None, ...]:
    return broadcast_axes(buffer_of(op.ins[0]).shape, buffer_of(op.out).shape)


def _spreads_a_line(op: Operation) -> bool:
    if not isinstance(op, COMPUTE_OPS["broadcast"]) or op.dtype not in TYPES:
        return False
    x, out = buffer_of(op.ins[0]), buffer_of(op.out)
    if out.rank != 2 or not out.is_static or not x.is_static or _axes(op).count(None) != 1:
        return False
    rows, cols = out.static_shape
    return rows > 1 and cols > (op.dtype.block if _axes(op) == _COLUMN else 1)


def _is_unpinned(tile: SSAValue) -> bool:
    return isinstance(tile.owner, memref.AllocOp) and address_of(tile.owner) is None


def _runs_at_most_once(op: Operation, block: Block | None) -> bool:
    while op.parent is not block and isinstance(outer := op.parent_op(), scf.IfOp):
        op = outer
    return op.parent is block


class _Folder:
    def __init__(self, kernel: func.FuncOp):
        self.b = TileBuilder(kernel)
        self.steps = {op: step for step, op in enumerate(walk(kernel))}
        self.users: dict[SSAValue, list[Operation]] = {}
        self.writes: dict[SSAValue, list[int]] = {}
        """By allocation: the steps that write to it."""
        for op, step in self.steps.items():
            for root in () if is_view(op) else roots_of(op):
                self.users.setdefault(root, []).append(op)
            for access in accesses(op):
                if Mode.WRITE in access.mode:
                    self.writes.setdefault(root_of(access.buffer), []).append(step)

    def fold(self, broadcast: ComputeOp) -> None:
        if not (readers := self._readers(broadcast)):
            return
        b, wide = self.b, broadcast.out
        b.at(broadcast)
        narrow = self._narrow(broadcast, self.steps[readers[-1]])
        for op in readers:
            b.at(op)
            first = op.ins[0] is wide
            swapped = first and _axes(broadcast) == _COLUMN
            x = op.ins[1 if first else 0]
            b.compute("with_repeated", x, narrow, out=op.out, op=op.spec.name, swapped=swapped)
            erase(op)
        erase(broadcast)

    def _readers(self, broadcast: ComputeOp) -> list[ComputeOp]:
        """The ops that read the broadcast's result, if all can do without it.

        None may be in a loop that the broadcast is not in: a dense operand takes fewer calls.
        """
        wide, block = broadcast.out, broadcast.parent
        if not _is_unpinned(wide) or not isinstance(wide.owner, Operation):
            return []
        first, *others = self.users[wide]
        if first is not broadcast or wide.owner.parent is not block:
            return []
        readers: list[ComputeOp] = []
        for op in others:
            if not isinstance(op, ComputeOp) or not _runs_at_most_once(op, block):
                return []
            if not _can_fold_into(op, broadcast):
                return []
            readers.append(op)
            if root_of(op.out) is wide:
                return readers if op.out is wide and op.parent is block else []
        return readers

    def _narrow(self, broadcast: ComputeOp, last: int) -> SSAValue:
        """What repeats: a tile that holds the source's present values until the step `last`."""
        b, source, dtype = self.b, broadcast.ins[0], broadcast.dtype
        name = broadcast.out.name_hint or "repeated"
        if _axes(broadcast) == _COLUMN:
            rows = buffer_of(broadcast.out).static_shape[0]
            # With room for whole blocks of the column, this takes one instruction.
            blocks = b.temp(dtype, (round_up(rows, dtype.block), dtype.block), name)
            return b.compute("brcb", source, out=b.narrow(blocks, 0, 0, rows))
        writes = self.writes.get(source, [])
        later = bisect_left(writes, self.steps[broadcast])
        if _is_unpinned(source) and (later == len(writes) or writes[later] > last):
            return source
        return b.copy(source, b.temp(dtype, b.shape(source), name))


def _can_fold_into(op: ComputeOp, broadcast: ComputeOp) -> bool:
    wide = broadcast.out
    # An op that is no longer in a block has taken another broadcast.
    if op.parent is None or op.spec.name not in OPERATIONS or len(op.tiles) != 2:
        return False
    others = [tile for tile in op.tiles if tile is not wide]
    if len(others) != 1 or root_of(others[0]) is wide:
        return False
    if any(buffer_of(tile).shape != buffer_of(wide).shape for tile in (*others, op.out)):
        return False
    # PTO takes a row only as the second operand.
    return op.ins[1] is wide or _axes(broadcast) == _COLUMN or op.spec.name in ("add", "mul")
