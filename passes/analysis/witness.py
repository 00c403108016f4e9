"""Follows one way through a kernel, with the integers that are known on it.

The ops that it reaches do run with those values, so a fault found on the way is no false alarm.
It runs as core 0, takes one trip of each loop, and enters no branch that it cannot decide. Its
one presumption is that a loop from 0 to a run-time bound is not always empty.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Operation, SSAValue

from tileopt.dialects.diagnostics import Place
from tileopt.dialects.scalars import comparison_of, width_of
from tileopt.dialects.tile import CoreQueryOp
from tileopt.dialects.types import buffer_of, constant_of
from tileopt.dialects.verify import kept_axes, subview_parts
from tileopt.pto_isa.machine import ceil_div

_Fold = Callable[..., int | None]


def _quotient(divide: Callable[[int, int], int]) -> _Fold:
    """Signed, unsigned and floored division agree where nothing is negative."""

    def fold(a: int, b: int) -> int | None:
        return divide(a, b) if a >= 0 and b > 0 else None

    return fold


def _shift(shift: Callable[[int, int], int]) -> _Fold:
    def fold(a: int, b: int) -> int | None:
        return shift(a, b) if a >= 0 and 0 <= b < 64 else None

    return fold


_LOGIC: dict[str, _Fold] = {"andi": int.__and__, "ori": int.__or__, "xori": int.__xor__}
_FOLDS: dict[str, _Fold] = {
    **_LOGIC,
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "minsi": min,
    "maxsi": max,
    "shli": _shift(int.__lshift__),
    **dict.fromkeys(("shrsi", "shrui"), _shift(int.__rshift__)),
    **dict.fromkeys(("divsi", "divui", "floordivsi"), _quotient(int.__floordiv__)),
    **dict.fromkeys(("ceildivsi", "ceildivui"), _quotient(ceil_div)),
    **dict.fromkeys(("remsi", "remui"), _quotient(operator.mod)),
    **dict.fromkeys(("index_cast", "extsi", "trunci"), int),
}


class Witness:
    def __init__(self, last: Sequence[bool] = (False,)):
        """`last` says which loops take their last trip and not their first, by depth, in turn."""
        self._last = last
        self._numbers: dict[SSAValue, int] = {}
        self._loops: list[scf.ForOp] = []
        self._late: set[SSAValue] = set()
        """Values that are computed on a trip other than a first one."""
        self.choices: set[int] = set()
        """The depths at which a loop had a first and a last trip to choose from."""

    def number(self, value: int | SSAValue) -> int | None:
        return value if isinstance(value, int) else self._numbers.get(value)

    def shape(self, buffer: SSAValue) -> Sequence[int | None]:
        if not isinstance(view := buffer.owner, memref.SubviewOp):
            return buffer_of(buffer).shape
        sizes = subview_parts(view)[1]
        return [self.number(sizes[axis]) for axis in kept_axes(view)]

    def trips(self) -> list[tuple[Place, str]]:
        """A note for each loop around the current op."""
        notes: list[tuple[Place, str]] = []
        for loop in reversed(self._loops):
            counter = loop.body.block.args[0]
            name = f"%{counter.name_hint}" if counter.name_hint else "this loop's variable"
            notes.append((loop, f"on the trip where {name} is {self._numbers[counter]}"))
        return notes

    def follow(self, block: Block, late: bool = False) -> Iterator[Operation]:
        """The ops that run, in order. One with regions comes both before and after its own."""
        for op in block.ops:
            if late and not isinstance(op, arith.ConstantOp):
                self._late.update(op.results)
            if len(op.results) == 1 and (number := self._value(op)) is not None:
                self._numbers[op.results[0]] = number
            yield op
            if isinstance(op, scf.ForOp):
                yield from self._loop(op, late)
            elif isinstance(op, scf.IfOp) and (holds := self.number(op.cond)) is not None:
                for arm in (op.true_region if holds else op.false_region).blocks:
                    yield from self.follow(arm, late)
                    assert arm.last_op is not None
                    self._pass_on(arm.last_op.operands, op.results)
            if op.regions:
                yield op

    def _loop(self, op: scf.ForOp, late: bool) -> Iterator[Operation]:
        start, stop, step = map(self.number, (op.lb, op.ub, op.step))
        if stop is None:
            # A bound that depends on a later trip may be there to skip just that trip.
            if start != 0 or not self._late.isdisjoint((op.lb, op.ub)):
                return
        elif start is None or start >= stop:
            return
        assert start is not None
        at, depth = start, len(self._loops)
        if stop is not None and step is not None and 0 < step < stop - start:
            self.choices.add(depth)
            if self._last[depth % len(self._last)]:
                at = range(start, stop, step)[-1]
        counter, *carried = op.body.block.args
        self._numbers[counter] = at
        if at == start:
            self._pass_on(op.iter_args, carried)
        if late := late or at != start:
            self._late.update(op.body.block.args)
        self._loops.append(op)
        yield from self.follow(op.body.block, late)
        self._loops.pop()

    def _pass_on(self, sources: Sequence[SSAValue], targets: Sequence[SSAValue]) -> None:
        for source, target in zip(sources, targets, strict=True):
            if (number := self.number(source)) is not None:
                self._numbers[target] = number

    def _value(self, op: Operation) -> int | None:
        """The one result of `op`, if it is known and its type holds it."""
        if (number := self._fold(op)) is None or number in (0, 1):
            return number
        bits = width_of(op.results[0].type)
        return number if bits > 1 and -(2 ** (bits - 1)) <= number < 2 ** (bits - 1) else None

    def _fold(self, op: Operation) -> int | None:
        if isinstance(op, arith.ConstantOp):
            return number if isinstance(number := constant_of(op.result), int) else None
        if isinstance(op, CoreQueryOp):
            return None if op.COUNTS else 0
        if isinstance(op, memref.DimOp):
            return None if (axis := self.number(op.index)) is None else self.shape(op.source)[axis]
        if isinstance(op, arith.SelectOp):
            holds = self.number(op.cond)
            return None if holds is None else self.number(op.lhs if holds else op.rhs)
        dialect, _, name = op.name.partition(".")
        known = [self._numbers[x] for x in op.operands if x in self._numbers]
        if dialect != "arith" or not known:
            return None
        if len(known) < len(op.operands):
            return 0 if name == "muli" and known == [0] else None
        if op.operands[0].type == i1 and name not in _LOGIC:
            return None
        if isinstance(op, arith.CmpiOp):
            kind, relation = comparison_of(op)
            return (
                None if kind == "u" and min(known) < 0 else int(getattr(operator, relation)(*known))
            )
        number = _FOLDS[name](*known) if name in _FOLDS else None
        return number & 1 if number is not None and op.results[0].type == i1 else number
