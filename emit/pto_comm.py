"""Prints the communication ops as calls of `pto::comm`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from xdsl.ir import Operation, SSAValue

from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.pto.comm import (
    FenceOp,
    MakeGroupOp,
    MakeSignalOp,
    PeerViewOp,
    PollOp,
    RankCountOp,
    RankOp,
    RankQueryOp,
    SignalOp,
    StagedOp,
    TNotifyOp,
    TReduceOp,
    peer_of,
)
from tileopt.dialects.pto.comm_async import (
    AsyncEventValidOp,
    AsyncPollOp,
    AsyncTransferOp,
    BuildAsyncSessionOp,
    WaitAsyncEventOp,
)
from tileopt.dialects.pto.comm_types import SignalType
from tileopt.dialects.pto.types import PartitionViewType
from tileopt.dialects.types import buffer_of
from tileopt.emit.code import PRIMARY, Code, call, integer
from tileopt.emit.function import cast_pointer, pointer_type
from tileopt.pto_isa.comm import MAX_RANKS, AtomicType, DmaEngine
from tileopt.pto_isa.dtypes import U8

if TYPE_CHECKING:
    from tileopt.emit.pto import PtoPrinter

USES_RANKS = (RankQueryOp, PeerViewOp, MakeGroupOp)
RANK_PARAMETERS = {"rank": "int64_t", "rank_count": "int64_t", "windows": "__gm__ int64_t*"}


def _require_lowered(op: Operation, is_lowered: bool) -> None:
    if not is_lowered:
        raise CompileError(op, f"{op.name} is not in the form that PTO takes; run --lower-to-pto")


def _is_tensor(value: SSAValue) -> bool:
    return isinstance(value.type, PartitionViewType)


def _pointer(p: PtoPrinter, value: SSAValue) -> Code:
    return Code(f"{p.code[value]}.data()") if _is_tensor(value) else p.code[value]


def _on_rank(p: PtoPrinter, value: SSAValue, rank: Code | str) -> str:
    """The address of a local buffer in another rank's window."""
    windows, start = p.context["windows"], cast_pointer(value, _pointer(p, value), U8)
    distance = f"{windows}[{rank}] - {windows}[{p.context['rank']}]"
    return f"({pointer_type(value)})({start} + ({distance}))"


def _rank_query(p: PtoPrinter, op: RankOp | RankCountOp) -> None:
    p.code[op.result] = Code(p.context["rank" if isinstance(op, RankOp) else "rank_count"])


def _peer_view(p: PtoPrinter, op: PeerViewOp) -> None:
    address = _on_rank(p, op.source, p.code[op.rank])
    p.line(f"{pointer_type(op.source)} {p.fresh(op.result, 'peer')} = {address};")
    if op.source in p.extents:
        p.extents[op.result] = p.extents[op.source]


def _make_signal(p: PtoPrinter, op: MakeSignalOp) -> None:
    grid, start, offset = op.grid, _pointer(p, op.source), p.code[op.offset]
    arguments = [start if offset.text == "0" else p.offset(start, offset)]
    arguments += [integer(grid.stride)] * (grid.stride != grid.cols)
    is_one = isinstance(op.result.type, SignalType)
    kind = "Signal" if is_one else f"Signal2D<{grid.rows}, {grid.cols}>"
    p.line(f"comm::{kind} {call(p.fresh(op.result, 'signal'), *arguments)};")


def _make_group(p: PtoPrinter, op: MakeGroupOp) -> None:
    _require_lowered(op, _is_tensor(op.source))
    own, members = p.code[op.source], p.names.fresh("members")
    size = op.size or p.context["rank_count"]
    p.line(f"decltype({own}) {members}[{op.size or MAX_RANKS}];")
    with p.names.scope():
        rank = p.names.fresh("r")
        p.line(f"for (int64_t {rank} = 0; {rank} < {size}; ++{rank}) {{")
        with p.indented():
            p.line(f"{members}[{rank}] = {own};")
            p.line(f"TASSIGN({members}[{rank}], {_on_rank(p, op.source, rank)});")
        p.line("}")
    create = f"comm::ParallelGroup<decltype({own})>::Create({members}, {size}, {p.code[op.root]})"
    p.line(f"auto {p.fresh(op.result, 'group')} = {create};")


def _call(p: PtoPrinter, op: Operation, template: str = "", *trailing: str) -> str:
    """The call that is named as the op is, on its operands."""
    arguments = ", ".join([*(str(p.code[value]) for value in op.operands), *trailing])
    return f"comm::{op.name.split('.')[-1].upper()}{template and f'<{template}>'}({arguments})"


def _run(p: PtoPrinter, op: Operation, text: str, hint: str = "t") -> None:
    """Print a call, which has effects and so stays in its place, and keep any result."""
    for result in op.results:
        if result.first_use is not None:
            text = f"const auto {p.fresh(result, hint)} = {text}"
    p.line(f"{text};")


def _staged(p: PtoPrinter, op: StagedOp) -> None:
    _require_lowered(op, bool(op.stages) and _is_tensor(op.operands[1]))
    atomic = "" if op.atomic is AtomicType.ATOMIC_NONE else op.atomic.cpp
    trailing = [f"comm::{op.reduce_op.cpp}"] if isinstance(op, TReduceOp) else []
    _run(p, op, _call(p, op, atomic, *trailing))


def _signal(p: PtoPrinter, op: TNotifyOp | PollOp) -> None:
    _require_lowered(op, _is_tensor(op.signal) or isinstance(op.signal.owner, MakeSignalOp))
    word = op.notify_op if isinstance(op, TNotifyOp) else op.cmp
    _run(p, op, _call(p, op, "", f"comm::{word.cpp}"), "met")


def _fence(p: PtoPrinter, op: FenceOp) -> None:
    p.line("dsb(DSB_DDR);")


def _session(p: PtoPrinter, op: BuildAsyncSessionOp) -> None:
    config, session, space = op.config, p.fresh(op.results[0], "session"), op.workspace
    _require_lowered(op, op.scratch is not None or config.engine is DmaEngine.URMA)
    start = _pointer(p, space)
    arguments = [start if buffer_of(space).dtype is U8 else cast_pointer(space, start, U8), session]
    p.line(f"comm::AsyncSession {session};")
    if op.scratch is not None:
        base = p.names.fresh("config")
        fields = f"{config.block_bytes}, {config.comm_block_offset}, {config.queue_num}"
        p.line(f"const comm::sdma::SdmaBaseConfig {base}{{{fields}}};")
        group = [] if config.channel_group_idx is None else [config.channel_group_idx]
        arguments = [p.code[op.scratch], *arguments, config.sync_id, base, *group]
    listed = ", ".join(map(str, arguments))
    p.line(f"if (!comm::BuildAsyncSession<comm::{config.engine.cpp}>({listed})) {{")
    with p.indented():
        p.line(p.TRAP)
    p.line("}")


def _async_transfer(p: PtoPrinter, op: AsyncTransferOp) -> None:
    _require_lowered(op, op.is_line and _is_tensor(op.dst) and _is_tensor(op.src))
    # URMA has a queue for each peer.
    peer = peer_of(op.remote) if op.engine is DmaEngine.URMA else None
    queue = [] if peer is None else [f"uint32_t({p.code[peer]})"]
    _run(p, op, _call(p, op, f"comm::{op.engine.cpp}", *queue), "event")


def _async_poll(p: PtoPrinter, op: AsyncPollOp) -> None:
    method = "Wait" if isinstance(op, WaitAsyncEventOp) else "Test"
    _run(p, op, f"{p.code[op.event].at(PRIMARY)}.{method}({p.code[op.session]})", "done")


def _event_valid(p: PtoPrinter, op: AsyncEventValidOp) -> None:
    p.define(op.results[0], Code(f"{p.code[op.event].at(PRIMARY)}.valid()"), in_place=False)


PRINTERS: dict[type, Callable[[PtoPrinter, Any], None]] = {
    RankQueryOp: _rank_query,
    PeerViewOp: _peer_view,
    MakeSignalOp: _make_signal,
    MakeGroupOp: _make_group,
    StagedOp: _staged,
    SignalOp: _signal,
    FenceOp: _fence,
    BuildAsyncSessionOp: _session,
    AsyncTransferOp: _async_transfer,
    AsyncPollOp: _async_poll,
    AsyncEventValidOp: _event_valid,
}
