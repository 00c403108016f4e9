"""Turns a kernel into the steps that sync planning takes: which pipe touches which range."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

from xdsl.dialects import memref, scf
from xdsl.ir import Block, Operation, SSAValue

from tileopt.dialects.crossing import crossing_of
from tileopt.dialects.diagnostics import CompileError, describe, name_of
from tileopt.dialects.effects import (
    Access,
    Borrows,
    IsView,
    Mode,
    Orders,
    Set,
    Wait,
    accesses,
    is_view,
)
from tileopt.dialects.kernel import address_of, ancestors
from tileopt.dialects.tile import NextSlotOp, WindowOp
from tileopt.dialects.types import buffer_of, is_value
from tileopt.passes.algorithms.dependence import Touch
from tileopt.passes.algorithms.expr import Expr, Index, divides, highest, lowest
from tileopt.passes.algorithms.ordering import Step
from tileopt.passes.analysis.symbols import Symbols
from tileopt.pto_isa.machine import BLOCK, Event, Memory, round_up


class _Span(NamedTuple):
    start: Index
    length: float
    runs: tuple[int, int] | None = None
    """As in `Access`."""


_Box = Sequence[_Span]
"""One for each axis."""


@dataclass(frozen=True)
class _Origin:
    """Where a buffer value lies."""

    root: SSAValue
    storage: Hashable
    start: int | None
    """In bytes from the start of the storage, if that is a constant."""
    bounds: tuple[float, float]
    """The bytes of the storage that it stays within."""
    twin: int = 0
    """How much further on it lies every other time."""
    handed: Sequence[Event] = ()
    """The flags that were waited for when it was borrowed."""


class Footprints:
    def __init__(self, shared: Iterable[SSAValue] = ()) -> None:
        """A flag for other cores lands only after the accesses to the `shared` tensors."""
        self._shared = list(shared)
        self._symbols = Symbols(linear=True)
        self._boxes: list[tuple[SSAValue, _Box]] = []
        self._rotating: list[SSAValue] = []

    def steps(self, block: Block) -> list[Step]:
        return [self._step(op) for op in block.ops]

    def _step(self, op: Operation) -> Step:
        first, first_rotating = len(self._boxes), len(self._rotating)
        touches = [t for a in accesses(op, self._symbols.upper_bound) for t in self._touches(op, a)]
        if (flag := crossing_of(op)) is not None and flag.pipe is not None:
            touches += [Touch(flag.pipe, t, -inf, inf, True, observes=True) for t in self._shared]
        orderings = [
            replace(o, releases=_origin(op, o.releases).storage)
            if isinstance(o, Set) and o.releases
            else o
            for o in (op.orderings() if isinstance(op, Orders) else ())
        ]
        blocks = [self.steps(block) for region in op.regions for block in region.blocks]
        if len(blocks) > 1 and not isinstance(op, scf.IfOp):
            raise CompileError(op, f"{describe(op)} is not supported in a kernel")
        step = Step(
            touches, orderings, blocks, bool(blocks) and not isinstance(op, scf.IfOp), op=op
        )
        if isinstance(op, scf.ForOp):
            rotating = (v for v in self._rotating[first_rotating:] if not _is_inside(v, op))
            step.disjoint = {*self._disjoint(op, self._boxes[first:]), *rotating}
        elif isinstance(op, Borrows) and op.alternates() and _repeats(op):
            step.rotates = op.operands[0]
            self._rotating.append(op.operands[0])
        return step

    def _touches(self, op: Operation, access: Access) -> list[Touch]:
        if access.pipe is None:
            raise CompileError(
                op, f"{describe(op)} uses a buffer but names no pipe, so it cannot be synchronised"
            )
        origin = _origin(op, access.buffer)
        buffer = buffer_of(access.buffer)
        start, end = origin.bounds
        box: _Box = ()
        if isinstance(window := access.buffer.owner, WindowOp):
            lengths = (inf if n < 0 else n for n in window.extents.get_values())
            box = list(map(_Span, map(self._symbols.of, window.origin), lengths))
            if box:
                start, end = lowest(box[0].start), highest(box[0].start) + box[0].length
        elif buffer.memory is not Memory.GM and origin.start is not None:
            # Whole blocks, since that is how memory is read and written.
            first = origin.start + self._symbols.of(access.offset) * buffer.dtype.bits // 8
            size = inf if access.size is None else round_up(access.size, BLOCK)
            if divides(BLOCK, first):
                box = [_Span(first, size, access.runs)]
                start, end = max(start, lowest(first)), min(end, highest(first) + size)
            elif isinstance(first, int):
                start, end = first - first % BLOCK, min(end, round_up(first, BLOCK) + size)
        self._boxes.append((origin.root, box))
        writes = Mode.WRITE in access.mode
        rest = writes, origin.root, access.self_ordered, access.before, access.after
        shifts = (0, origin.twin) if origin.twin else (0,)
        giver = next((source for source, target in origin.handed if target is access.pipe), None)
        return [
            Touch(access.pipe, origin.storage, start + n, end + n, *rest, giver=giver)
            for n in shifts
        ]

    def _disjoint(self, loop: scf.ForOp, boxes: Sequence[tuple[SSAValue, _Box]]) -> set[Hashable]:
        """The buffers whose accesses all move along one axis, and never onto one another."""
        by_root: dict[SSAValue, list[_Box]] = {}
        for root, box in boxes:
            by_root.setdefault(root, []).append(box)
        first, stop, step = map(self._symbols.of, (loop.lb, loop.ub, loop.step))
        reach = highest(stop - first) - 1
        if isinstance(step, int) and step > 0 and reach < inf:
            reach -= reach % step
        return {
            root
            for root, own in by_root.items()
            for axis in zip(*own, strict=False)
            if all(span.start == axis[0].start for span in axis)
            if (pace := _pace(axis[0].start, loop))
            if _keep_apart(axis, pace * max(lowest(step), 1), pace * reach)
        }


def _keep_apart(spans: Sequence[_Span], least: float, most: float) -> bool:
    """Whether spans with one start miss themselves moved by anything from `least` to `most`."""
    if least >= max(span.length for span in spans):
        return True
    runs = [span.runs for span in spans if span.runs]
    if len(runs) < len(spans) or len({period for _, period in runs}) > 1:
        return False
    length, period = max(runs)
    return length <= least and most + length <= period


def _pace(start: Index, loop: scf.ForOp) -> int:
    """How far `start` moves for each unit of the loop's variable, if nothing else in it changes."""
    if not isinstance(start, Expr):
        return 0
    pace = 0
    for atom, weight in start.terms.items():
        if atom.key is loop.body.block.args[0]:
            pace = abs(weight)
        elif atom.operator != "leaf" or (is_value(atom.key) and _is_inside(atom.key, loop)):
            return 0
    return pace


def _repeats(op: Operation) -> bool:
    return any(isinstance(outer, scf.ForOp) for outer in ancestors(op))


def _is_inside(value: SSAValue, loop: Operation) -> bool:
    owner = value.owner if isinstance(value.owner, Operation) else value.owner.parent_op()
    return owner is not None and loop in ancestors(owner)


def _origin(user: Operation, value: SSAValue) -> _Origin:
    op, buffer = value.owner, buffer_of(value)
    if isinstance(op, Operation) and is_view(op):
        outer = _origin(user, op.operands[0])
        shift = op.byte_offset() if isinstance(op, IsView) else None
        if shift is None or outer.start is None:
            return replace(outer, start=None)
        start = outer.start + shift
        return replace(outer, start=start, bounds=(start, start + buffer.bytes))
    if buffer.memory is Memory.GM:
        return _Origin(value, value, None, (-inf, inf))
    if isinstance(op, NextSlotOp):
        outer = _origin(user, op.slots)
        if outer.start is None or outer.twin:
            raise CompileError(op, "the buffer of a tile.next_slot must lie at a constant address")
        bounds = outer.start, outer.start + buffer.bytes
        return _Origin(op.slots, outer.storage, outer.start, bounds, op.stride)
    if not isinstance(op, memref.AllocOp):
        owner = op.operands[0] if isinstance(op, Borrows) and isinstance(op, Operation) else value
        orderings = op.orderings() if isinstance(op, Orders) else ()
        handed = [wait.event for wait in orderings if isinstance(wait, Wait)]
        return _Origin(owner, owner, 0, (0, buffer.bytes), handed=handed)
    if (address := address_of(op)) is None:
        message = f"{name_of(value)} has no address; run --place-buffers before inserting sync"
        raise CompileError(user, message, [(op, "allocated here")])
    return _Origin(value, buffer.memory, address, (address, address + buffer.bytes))
