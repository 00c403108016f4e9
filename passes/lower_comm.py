"""`--lower-comm`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from math import prod
from typing import Any

from xdsl.dialects import func, memref, scf
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.effects import Barrier, Orders, accesses
from tileopt.dialects.kernel import SYNCHRONIZED, ancestors, target_of, units_of, walk
from tileopt.dialects.pto.comm import (
    CollectiveOp,
    FenceOp,
    MakeGroupOp,
    MakeSignalOp,
    RankCountOp,
    SignalOp,
    StagedOp,
    TBroadcastOp,
    TNotifyOp,
    TPutOp,
)
from tileopt.dialects.pto.comm_async import AsyncTransferOp, BuildAsyncSessionOp
from tileopt.dialects.pto.comm_spec import CommCallOp, CommOp
from tileopt.dialects.pto.sync import BarrierOp
from tileopt.dialects.pto.types import Tile
from tileopt.dialects.pto.views import MAX_AXES, ViewGlobalOp, ViewTileOp
from tileopt.dialects.types import Buffer, buffer_of
from tileopt.passes.algorithms.expr import (
    Index,
    at_most,
    clamp,
    equal,
    highest,
    maximum,
    minimum,
)
from tileopt.passes.analysis.symbols import extent
from tileopt.passes.builder import Builder, erase, replace_op
from tileopt.passes.kernel_pass import KernelPass, tidy
from tileopt.pto_isa.comm import MAX_RANKS, SCRATCH_BYTES, DmaEngine
from tileopt.pto_isa.dtypes import I8
from tileopt.pto_isa.machine import Memory, Unit, round_up

STAGE_BYTES = 16384
OPEN_ROW_BYTES = 2048
"""How wide a staging tile is for several rows whose length has no known bound."""


@dataclass(frozen=True)
class _Span:
    """Strided elements of a GM buffer."""

    source: SSAValue
    offset: Index
    shape: tuple[Index, ...]
    strides: tuple[Index, ...]

    @property
    def has_dense_rows(self) -> bool:
        return self.strides[-1] == 1 or self.shape[-1] == 1

    def as_rows(self) -> _Span:
        """With at least two axes. Its rows must be dense."""
        if len(self.shape) == 1:
            return replace(self, shape=(1, *self.shape), strides=(*self.shape, 1))
        return replace(self, strides=(*self.strides[:-1], 1))

    def as_elements(self) -> _Span:
        """With each element as a row."""
        return replace(self, shape=(*self.shape, 1), strides=(*self.strides, 1))

    def line(self, row: Index, length: Index) -> _Span:
        """From the start of a row, with the strides that a DMA engine asks for."""
        units = MAX_AXES - 1
        offset = self.offset + row * self.as_rows().strides[-2]
        return _Span(self.source, offset, (*[1] * units, length), (*[length] * units, 1))


def _span(b: Builder, value: SSAValue) -> _Span:
    if isinstance(view := value.owner, MakeSignalOp):
        line, grid = _span(b, view.source), view.grid
        shape, rank = (grid.rows, grid.cols), buffer_of(value).rank
        offset = line.offset + b.symbols.of(view.offset)
        return _Span(line.source, offset, shape[-rank:], (grid.stride, 1)[-rank:])
    if isinstance(view, ViewGlobalOp):
        if view.order != "nd":
            raise b.refuse(f"{b.op.name} on a tensor of layout {view.order} is not supported")
        shape, strides = (tuple(map(b.symbols.of, part)) for part in (view.shape, view.strides))
        return _Span(view.source, b.symbols.of(view.offset), shape, strides)
    window = b.window(value)
    extents = [extent(window.root, axis) for axis in range(len(window.sizes))]
    dense = [prod(extents[axis + 1 :]) for axis in range(len(extents))]
    offset = sum(at * stride for at, stride in zip(window.origin, dense, strict=True))
    strides = tuple(dense[axis] * window.steps[axis] for axis in window.axes)
    return _Span(window.root, offset, window.shape, strides)


def _view(b: Builder, span: _Span, name: str) -> SSAValue:
    shape, strides = ([b.value(n) for n in part] for part in (span.shape, span.strides))
    return b.result(ViewGlobalOp(span.source, b.value(span.offset), shape, strides), name)


def _tile(b: Builder, tile: Tile, valid: list[Index], name: str) -> SSAValue:
    if Unit.CUBE in units_of(b.kernel):
        raise b.refuse(
            f"{b.op.name} works through ub, so it is not supported in a kernel for the cube cores"
        )
    flat = b.alloc(Buffer(Memory.UB, tile.dtype, (tile.rows * tile.cols,)), name)
    return b.result(ViewTileOp(flat, b.value(0), [b.value(n) for n in valid], tile), f"{name}_tile")


def _stages(b: Builder, op: StagedOp, span: _Span) -> list[SSAValue]:
    """Tiles for chunks of `span`. PTO moves data that fits in one go, by the valid extents."""
    dtype, (rows, cols) = op.dtype, span.shape[-2:]
    room = STAGE_BYTES // dtype.size
    is_open = highest(cols) == float("inf") and highest(rows) > 1
    widest = OPEN_ROW_BYTES // dtype.size if is_open else room
    width = round_up(max(1, int(min(highest(cols), widest))), dtype.block)
    height = max(1, int(min(highest(rows), room // width)))
    tile = Tile("vec", dtype, height, width, None, None)
    valid = [clamp(rows, 1, height), clamp(cols, 1, width)]
    names = ["acc"] * (op.STAGES - 1) + (["ping", "pong"] if op.ping_pong else ["stage"])
    return [_tile(b, tile, valid, name) for name in names]


def _transfer(b: Builder, op: StagedOp) -> None:
    dst, src = _span(b, op.dst), _span(b, op.src)
    if dst.has_dense_rows and src.has_dense_rows:
        dst, src = dst.as_rows(), src.as_rows()
    elif len(src.shape) < MAX_AXES and not op.stages:
        dst, src = dst.as_elements(), src.as_elements()
    else:
        raise b.refuse(f"{op.name} with its own tiles, or with {MAX_AXES} axes, needs dense rows")
    op.operands = [_view(b, dst, "dst"), _view(b, src, "src"), *(op.stages or _stages(b, op, src))]


def _rows(b: Builder, value: SSAValue) -> _Span:
    if not (span := _span(b, value)).has_dense_rows:
        raise b.refuse(f"a collective needs dense rows, found {value.type}")
    return span.as_rows()


def _group_size(b: Builder, group: MakeGroupOp) -> Index:
    return group.size or b.symbols.of(b.result(RankCountOp()))


def _group(b: Builder, op: MakeGroupOp) -> None:
    ranks = b.symbols.of(b.result(RankCountOp()))
    if op.size is None:
        b.require(at_most(ranks, MAX_RANKS), f"a group has at most {MAX_RANKS} members")
    else:
        b.require(at_most(op.size, ranks), f"a group of {op.size} needs as many ranks")
    replace_op(op, MakeGroupOp(_view(b, _rows(b, op.source), "member"), op.root, op.size))


def _collective(b: Builder, op: CollectiveOp) -> None:
    member = op.maker.source
    tensor = _view(b, _rows(b, op.tensor), "dst" if op.tensor is op.dst else "src")
    op.operands = [op.group, tensor, *(op.stages or _stages(b, op, _span(b, member)))]
    if isinstance(op, TBroadcastOp):
        # For a group of one, PTO's broadcast moves only the first chunk.
        for alone in b.branch(equal(_group_size(b, op.maker), 1)):
            b.insert(TPutOp.of(member, *op.operands[1:]) if alone else op.clone())
        erase(op)


def _make_signal(b: Builder, op: MakeSignalOp) -> None:
    if isinstance(op.source.owner, memref.SubviewOp):
        op.operands[0] = _view(b, _span(b, op.source), "line")


def _moves_no_data(op: Operation) -> bool:
    """Whether it touches nothing but signals, and so leaves no work on any pipe."""
    others = (x for x in op.walk() if not isinstance(x, SignalOp))
    return not any(isinstance(x, CommCallOp) or any(accesses(x)) for x in others)


def _is_fenced(op: Operation) -> bool:
    """Whether a fence precedes `op` in its block, with the pipes idle from there on."""
    earlier = op.prev_op
    while earlier is not None and not isinstance(earlier, FenceOp):
        if not _moves_no_data(earlier):
            return False
        earlier = earlier.prev_op
    return earlier is not None and _is_idle(earlier)


def _is_idle(op: Operation) -> bool:
    """Whether no data has moved before `op` since the kernel began, or since all pipes drained."""
    while True:
        while (earlier := op.prev_op) is not None:
            if isinstance(earlier, Orders) and Barrier(None) in earlier.orderings():
                return True
            if not _moves_no_data(op := earlier):
                return False
        parent = op.parent_op()
        if not (isinstance(parent, scf.IfOp) or _is_signal_loop(parent)):
            return isinstance(parent, func.FuncOp)
        assert parent is not None
        op = parent


def _is_signal_loop(op: Operation | None) -> bool:
    return isinstance(op, scf.ForOp) and _moves_no_data(op)


def _fence(b: Builder, op: TNotifyOp) -> None:
    """Complete and publish earlier copies. A loop that only signals needs that once, before it."""
    first: Operation = op
    for outer in islice(ancestors(op), 1, None):
        if _is_signal_loop(outer):
            first = outer
        elif not isinstance(outer, scf.IfOp):
            break
    if not _is_fenced(first):
        b.at(first)
        if not _is_idle(first):
            b.insert(BarrierOp(None))
        b.insert(FenceOp())


def _signal(b: Builder, op: SignalOp) -> None:
    if not isinstance(op.signal.owner, MakeSignalOp | ViewGlobalOp):
        op.operands[0] = _view(b, _span(b, op.signal), "signals")
    if isinstance(op, TNotifyOp):
        _fence(b, op)


def _session(b: Builder, op: BuildAsyncSessionOp) -> None:
    if isinstance(op.workspace.owner, memref.SubviewOp):
        op.operands[-1] = _view(b, _span(b, op.workspace), "workspace")
    if op.scratch is None and op.config.engine is DmaEngine.SDMA:
        tile = Tile("vec", I8, 1, SCRATCH_BYTES, 1, SCRATCH_BYTES)
        op.operands = [_tile(b, tile, [], "scratch"), op.workspace]


def _async_transfer(b: Builder, op: AsyncTransferOp) -> None:
    dst, src = _span(b, op.dst), _span(b, op.src)

    def lines(row: Index, room: Index, length: Index) -> list[SSAValue]:
        return [_view(b, dst.line(row, room), "dst"), _view(b, src.line(row, length), "src")]

    if op.is_line:
        op.operands = [*lines(0, dst.shape[-1], src.shape[-1]), op.session]
        return
    for ours, theirs in zip(src.shape, dst.shape, strict=True):
        b.require(equal(ours, theirs), f"{op.name} needs src and dst of one shape")
    rows, cols = src.shape
    if all(span.strides[0] == span.shape[1] for span in (dst, src)):
        op.operands = [*lines(0, rows * cols, rows * cols), op.session]
        return
    # The last row's event stands for all. Without any row, it is that of an empty transfer.
    last, length = maximum(rows - 1, 0), cols * minimum(rows, 1)
    for row in b.loop(last, name="row"):
        b.insert(op.of(*lines(row, cols, cols), op.session))
    op.operands = [*lines(last, length, length), op.session]


LOWERINGS: dict[type, Callable[[Builder, Any], None]] = {
    MakeSignalOp: _make_signal,
    MakeGroupOp: _group,
    CollectiveOp: _collective,
    StagedOp: _transfer,
    SignalOp: _signal,
    BuildAsyncSessionOp: _session,
    AsyncTransferOp: _async_transfer,
}


@dataclass(frozen=True)
class LowerComm(KernelPass):
    """Give communication ops their views and staging tiles, and fence each notification."""

    name = "lower-comm"

    def run(self, kernel: func.FuncOp) -> None:
        ops = [op for op in walk(kernel) if isinstance(op, CommOp)]
        if not ops or SYNCHRONIZED in kernel.attributes:
            return
        if target_of(kernel) != "pto":
            raise CompileError(kernel, "convert the kernel to pto before lowering communication")
        b = Builder(kernel)
        for op in ops:
            if kind := next((kind for kind in LOWERINGS if isinstance(op, kind)), None):
                b.at(op)
                LOWERINGS[kind](b, op)
        tidy(kernel)
