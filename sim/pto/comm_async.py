"""What asynchronous transfers do.

The bytes move as a transfer starts. No kernel can tell, since to touch them before its event
completes is a fault.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import i1
from xdsl.ir import Operation

from tileopt.dialects.diagnostics import name_of
from tileopt.dialects.pto.comm_async import (
    AsyncEventValidOp,
    AsyncPollOp,
    AsyncTransferOp,
    BuildAsyncSessionOp,
    WaitAsyncEventOp,
)
from tileopt.pto_isa.comm import MAX_URMA_BYTES, SDMA_QUEUES, DmaEngine
from tileopt.pto_isa.machine import Pipe
from tileopt.sim.buffers import Action
from tileopt.sim.core import Core
from tileopt.sim.faults import Fault
from tileopt.sim.memory import Tensor
from tileopt.sim.pto.comm_staged import shape_text
from tileopt.sim.pto.tiles import TileValue
from tileopt.sim.scalars import from_number


@dataclass(eq=False)
class _Session:
    scratch: TileValue | None
    completed: int = 0
    """The tick of the last transfer that is known to be over."""

    def use(self, core: Core, op: Operation) -> None:
        """Every op of a session leaves control words in its scratch tile."""
        core.issue(op, Pipe.S, lambda: self.scratch.clobber(core) if self.scratch else None)


@dataclass
class _Event:
    session: _Session
    tick: int
    is_valid: bool
    was_tested: bool = False


def _build(op: BuildAsyncSessionOp) -> Action:
    config = op.config
    groups = SDMA_QUEUES // config.queue_num

    def run(core: Core, *operands: Any) -> _Session:
        by_index = config.engine is DmaEngine.SDMA and config.channel_group_idx is None
        if by_index and core.index >= groups:
            raise Fault(f"out of range: each core takes a channel group, and there are {groups}")
        return _Session(operands[0] if op.scratch is not None else None)

    return run


def _transfer(op: AsyncTransferOp) -> Action:
    is_line, engine = op.is_line, op.engine

    def run(core: Core, dst: Tensor, src: Tensor, session: _Session) -> _Event:
        if src.shape[-1] > dst.shape[-1] if is_line else src.shape != dst.shape:
            raise Fault(
                f"out of bounds: {shape_text(src)} elements do not fit the {shape_text(dst)} of dst"
            )
        if is_line:
            src, dst = (tensor.view(0, src.shape[-1:], (1,)) for tensor in (src, dst))
        source, target = src.whole(), dst.whole()
        if engine is DmaEngine.URMA and not 0 < (size := source.values.nbytes) <= MAX_URMA_BYTES:
            raise Fault(f"out of range: urma moves 1 to {MAX_URMA_BYTES} bytes, found {size}")
        if source.overlaps(target):
            raise Fault(f"overlap: dst overlaps src in {name_of(dst.value)}")

        is_valid = source.values.size > 0

        def start() -> None:
            for span, writes in ((source, False), (target, True)):
                core.share(span, "writes" if writes else "reads", session)
                if core.launch.concurrent:
                    core.hazards.check(Pipe.S, span, writes)
            target.store(source.load())

        session.use(core, op)
        if is_valid:
            core.issue(op, Pipe.S, start)
        return _Event(session, core.hazards.tick, is_valid)

    return run


def _poll(op: AsyncPollOp) -> Action:
    waits = isinstance(op, WaitAsyncEventOp)

    def run(core: Core, event: _Event, session: _Session) -> Any:
        if event.session is not session:
            raise Fault("the event belongs to another session")
        session.use(core, op)
        # The first test fails, so that a kernel that relies on one test is found out.
        if waits or event.was_tested or not event.is_valid or event.tick <= session.completed:
            if event.is_valid:
                session.completed = max(session.completed, event.tick)
                core.timeline.complete(session, event.tick)
            return from_number(1, i1)
        event.was_tested = op.results[0].first_use is not None
        return from_number(0, i1)

    return run


def _valid(core: Core, event: _Event) -> Any:
    return from_number(event.is_valid, i1)


ACTIONS: dict[type, Callable[[Any], Action]] = {
    BuildAsyncSessionOp: _build,
    AsyncTransferOp: _transfer,
    AsyncPollOp: _poll,
    AsyncEventValidOp: lambda _: _valid,
}
