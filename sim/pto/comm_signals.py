"""What signals and the fence do."""

from __future__ import annotations

import operator
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xdsl.dialects.builtin import i1

from tileopt.dialects.diagnostics import name_of
from tileopt.dialects.pto.comm import FenceOp, MakeSignalOp, PollOp, TNotifyOp, TTestOp
from tileopt.pto_isa.comm import NotifyOp, WaitCmp
from tileopt.pto_isa.machine import Pipe
from tileopt.sim.buffers import Action
from tileopt.sim.core import Core
from tileopt.sim.memory import Span, Storage, Tensor
from tileopt.sim.numerics import Array
from tileopt.sim.ordering import Comparison, Notify, Word
from tileopt.sim.scalars import from_number
from tileopt.sim.scheduler import Blocked
from tileopt.sim.timeline import Kind

_COMPARISONS: dict[WaitCmp, tuple[str, Comparison, Comparison]] = {
    WaitCmp.EQ: ("==", operator.eq, operator.ne),
    WaitCmp.NE: ("!=", operator.ne, operator.eq),
    WaitCmp.GT: (">", operator.gt, operator.le),
    WaitCmp.GE: (">=", operator.ge, operator.lt),
    WaitCmp.LT: ("<", operator.lt, operator.ge),
    WaitCmp.LE: ("<=", operator.le, operator.gt),
}
"""The symbol, the function and its opposite."""


def _addresses(span: Span) -> Array:
    steps = (np.arange(n) * stride for n, stride in zip(span.shape, span.strides, strict=True))
    return np.ravel(span.address + sum(np.ix_(*steps)))


@dataclass
class _Words:
    known: dict[tuple[Storage, int], Word] = field(default_factory=dict[tuple[Storage, int], Word])

    def of(self, span: Span) -> list[Word]:
        """A signal that a copy has changed starts a new history."""
        words: list[Word] = []
        for address, held in zip(_addresses(span).tolist(), span.values.flat, strict=True):
            key = span.tensor.storage, address
            if key not in self.known or self.known[key].current != held:
                self.known[key] = Word(int(held), int(held))
            words.append(self.known[key])
        return words


def _touch(core: Core, op: TNotifyOp | PollOp, span: Span, kind: Kind) -> None:
    def work() -> None:
        core.share(span, kind)
        if core.launch.concurrent:
            core.hazards.check(Pipe.S, span, kind == "notifies")

    core.issue(op, Pipe.S, work)


def _make_signal(op: MakeSignalOp) -> Action:
    grid = op.grid

    def run(core: Core, source: Tensor, offset: int) -> Tensor:
        return source.view(int(offset), (grid.rows, grid.cols), (grid.stride, 1))

    return run


def _notify(op: TNotifyOp) -> Action:
    sets = op.notify_op is NotifyOp.SET

    def run(core: Core, signal: Tensor, value: int) -> None:
        span, line, amount = signal.span((1,)), core.timeline, int(value)
        _touch(core, op, span, "notifies")
        line.notify(op, core.hazards.completed(Pipe.S) if core.launch.concurrent else None)
        [word] = core.launch.state(_Words).of(span)
        word.notifies.append(Notify(*line.now, sets, amount))
        span.values[0] = np.int64(amount if sets else word.current + amount).astype(np.int32)
        word.current = int(span.values[0])
        core.flags.barrier(None)

    return run


def _poll(op: PollOp) -> Action:
    symbol, compare, opposite = _COMPARISONS[op.cmp]
    tests = isinstance(op, TTestOp)
    is_heeded = not tests or op.results[0].first_use is not None

    def run(core: Core, signal: Tensor, value: int) -> Generator[Blocked, None, Any]:
        span, line, value = signal.whole(), core.timeline, int(value)

        def is_met() -> bool:
            return bool(compare(span.values, value).all())

        def describe() -> str:
            place = int(np.argmin(compare(span.values, value)))
            rank = signal.storage.rank
            return (
                f"signal {_addresses(span)[place] // span.dtype.size} of {name_of(signal.value)}"
                f"{'' if rank in (None, core.rank) else f' on rank {rank}'} to be {symbol} "
                f"{value}, and it is {span.values.flat[place]}"
            )

        if not is_met():
            yield Blocked(op, is_met, describe, tests)
        # A failed test of several signals does not say which of them failed.
        if ((met := is_met()) or span.values.size == 1) and is_heeded:
            words = core.launch.state(_Words).of(span)
            wait = core.launch.ordering.passed(line.now, words, compare if met else opposite, value)
            line.now = line.now._replace(wait=wait)
        _touch(core, op, span, "waits on")
        return from_number(met, i1)

    return run


def _fence(core: Core) -> None:
    core.timeline.fenced = core.hazards.completed(Pipe.S)


ACTIONS: dict[type, Callable[[Any], Action]] = {
    MakeSignalOp: _make_signal,
    TNotifyOp: _notify,
    PollOp: _poll,
    FenceOp: lambda _: _fence,
}
