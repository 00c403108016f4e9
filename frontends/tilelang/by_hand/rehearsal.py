"""Runs the control flow of one block of a kernel, with its integers and without its data."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol, TypeAlias

from xdsl.dialects import func, memref, scf
from xdsl.ir import Block, Operation, SSAValue

from tileopt.dialects.tile import CoreCountOp, CoreIdOp, SectionOp, SubCoreIdOp
from tileopt.dialects.types import buffer_of, is_buffer
from tileopt.dialects.verify import kept_axes, subview_parts
from tileopt.passes.analysis.witness import Witness
from tileopt.pto_isa.machine import Unit

Script: TypeAlias = Mapping[Block, Sequence[Operation]]
"""The ops of each block."""

_MAX_STEPS = 30_000
_LOOP_STEPS = 1_000
"""A loop that has taken this many ops, or `_MAX_TRIPS` trips, skips to its last `_END_TRIPS`."""
_MAX_TRIPS, _END_TRIPS = 9, 3
_EXTENT = 1536
"""Stands for a symbolic extent. Most tile sizes divide it, several times."""


class Spent(Exception):
    """The rehearsal has taken all the steps that it may."""


class Region(NamedTuple):
    """A box in a tensor, an allocation or a reinterpretation of one. None is not known."""

    array: SSAValue
    origin: Sequence[int | None]
    sizes: Sequence[int | None]
    axes: Sequence[int]
    """Those that a view keeps."""


def shifted(start: int | None, offset: int | None) -> int | None:
    return None if start is None or offset is None else start + offset


class Audience(Protocol):
    def see(self, op: Operation, run: Rehearsal) -> None:
        """An op with no regions that does more than give a number or a view."""

    def skip(self, ops: Sequence[Operation]) -> None:
        """These ops may have run any number of times, unseen."""


class Rehearsal(Witness):
    """Where data decides a branch it runs both arms, each under a guess of its own."""

    def __init__(self, script: Script, audience: Audience, block: int, sub: int):
        super().__init__()
        self._script, self._audience, self._steps = script, audience, 0
        # TileLang starts each block afresh, so no core here takes a second one.
        self._cores: dict[type, int] = {CoreIdOp: block, SubCoreIdOp: sub, CoreCountOp: 2**40}
        self._views: dict[SSAValue, Region] = {}
        self.guesses: tuple[object, ...] = ()
        """What must hold for the current op to run, outermost first."""
        self.unit: Unit | None = None
        """That of the section around the current op."""
        self.presumes = False
        """Whether the kernel has symbolic extents, whose real values could steer it otherwise."""

    def run(self, kernel: func.FuncOp) -> None:
        self.presumes = any(not buffer_of(x).is_static for x in filter(is_buffer, kernel.args))
        self._block(kernel.body.block)

    def shape(self, buffer: SSAValue) -> Sequence[int | None]:
        shape = super().shape(buffer)
        is_argument = isinstance(buffer.owner, Block)
        return [_EXTENT if n is None and is_argument else n for n in shape]

    def region(self, buffer: SSAValue) -> Region:
        if (view := self._views.get(buffer)) is not None:
            return view
        shape = self.shape(buffer)
        return Region(buffer, [0] * len(shape), shape, range(len(shape)))

    def _block(self, block: Block) -> list[int | None]:
        """Gives what the block yields."""
        self._steps += len(ops := self._script[block])
        if self._steps > _MAX_STEPS:
            raise Spent
        for op in ops:
            if type(op) is scf.YieldOp:
                return list(map(self.number, op.operands))
            if type(op) is scf.ForOp:
                self._bind(op.results, self._repeat(op))
            elif type(op) is scf.IfOp:
                self._bind(op.results, self._branch(op))
            elif type(op) is SectionOp:
                self.unit = op.unit
                self._block(op.body.block)
                self.unit = None
            elif type(op) is memref.SubviewOp:
                self._view(op)
            elif type(op) in self._cores:
                self._bind(op.results, [self._cores[type(op)]])
            elif len(op.results) == 1 and type(op) is not memref.LoadOp:
                self._bind(op.results, [self._value(op)])
            else:
                self._audience.see(op, self)
        return []

    def _bind(self, values: Sequence[SSAValue], numbers: Sequence[int | None]) -> None:
        for value, number in zip(values, numbers, strict=True):
            if number is None:
                self._numbers.pop(value, None)
            else:
                self._numbers[value] = number

    def _view(self, op: memref.SubviewOp) -> None:
        array, starts, extents, axes = self.region(op.source)
        origin, sizes = list(starts), list(extents)
        offsets, lengths, _ = subview_parts(op)
        for axis, offset, size in zip(axes, offsets, lengths, strict=True):
            origin[axis] = shifted(starts[axis], self.number(offset))
            sizes[axis] = self.number(size)
        kept = [axes[axis] for axis in kept_axes(op)]
        self._views[op.result] = Region(array, origin, sizes, kept)

    @contextmanager
    def _guessing(self) -> Generator[None]:
        outer, self.guesses = self.guesses, (*self.guesses, object())
        yield
        self.guesses = outer

    def _branch(self, op: scf.IfOp) -> list[int | None]:
        if (holds := self.number(op.cond)) is not None:
            arm = (op.true_region if holds else op.false_region).blocks
            return self._block(arm[0]) if arm else []
        results: list[list[int | None]] = []
        for block in (block for region in op.regions for block in region.blocks):
            with self._guessing():
                results.append(self._block(block))
        return [a if a == b else None for a, b in zip(results[0], results[-1], strict=True)]

    def _repeat(self, op: scf.ForOp) -> list[int | None]:
        start, stop, step = map(self.number, (op.lb, op.ub, op.step))
        carried, began = list(map(self.number, op.iter_args)), self._steps
        unknown: list[int | None] = [None] * len(carried)

        def trip(counter: int | None) -> list[int | None]:
            self._bind(op.body.block.args, [counter, *carried])
            return self._block(op.body.block)

        if start is None or stop is None or step is None or step <= 0:
            with self._guessing():
                for n in range(_END_TRIPS):
                    carried = trip(None if start is None or step is None else start + n * step)
            self._audience.skip(self._within(op))
            return unknown
        counters, done = range(start, stop, step), 0
        while done < len(counters):
            is_long = done >= _MAX_TRIPS or self._steps - began > _LOOP_STEPS
            if is_long and _END_TRIPS <= done < len(counters) - _END_TRIPS:
                self._audience.skip(self._within(op))
                done, carried = len(counters) - _END_TRIPS, unknown
            carried, done = trip(counters[done]), done + 1
        return carried

    def _within(self, outer: Operation) -> list[Operation]:
        ops = [op for r in outer.regions for block in r.blocks for op in self._script[block]]
        return ops + [inner for op in ops for inner in self._within(op)]
