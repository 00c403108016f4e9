"""Compiles a kernel to a Python generator of its events.

Only the values on which time depends are computed. Each loop is a function, and a short one that
neither reaches GM nor keeps state runs once for each set of such values that it is given.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from xdsl.dialects import arith, func, memref, scf
from xdsl.ir import Block, Operation, SSAValue

from tileopt.dialects.ascendc.pipe import TBufOp
from tileopt.dialects.diagnostics import SimulationError, describe
from tileopt.dialects.kernel import walk
from tileopt.dialects.scalars import comparison_of, is_scalar_op
from tileopt.dialects.tile import RequireOp, SectionOp
from tileopt.dialects.types import INDEX, constant_of
from tileopt.pto_isa.costs import Costs
from tileopt.sim.faults import Fault
from tileopt.sim.generated import Generated
from tileopt.sim.scalars import evaluator, from_number
from tileopt.sim.timing.events import SCALAR, Event, compacted
from tileopt.sim.timing.issue import Issuer, issuer_of
from tileopt.sim.timing.places import ACTIONS, STATEFUL

_INLINE = {
    "arith.addi": "{0} + {1}",
    "arith.subi": "{0} - {1}",
    "arith.muli": "{0} * {1}",
    "arith.minsi": "{0} if {0} < {1} else {1}",
    "arith.maxsi": "{0} if {0} > {1} else {1}",
}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_BITWISE = {"arith.andi": "{0} & {1}", "arith.ori": "{0} | {1}"}
_SHORT = 2048
"""The most ops that a loop may run and still be remembered."""
_BATCH = 256
"""Events are handed over once there are this many, so that a long run takes little memory."""


def _require(holds: int, message: str) -> None:
    if not holds:
        raise Fault(message)


def _sources(value: SSAValue) -> list[SSAValue]:
    """The values that `value` is computed from."""
    owner = value.owner
    op = owner.parent_op() if isinstance(owner, Block) else owner
    if isinstance(op, scf.ForOp):
        counter, *carried = op.body.block.args
        if value is counter:
            return []
        at = (carried if isinstance(owner, Block) else list(op.results)).index(value)  # pyright: ignore[reportArgumentType]
        return [op.iter_args[at], carried[at], _yielded(op.body.block)[at]]
    if isinstance(op, scf.IfOp):
        return [_yielded(region.block)[op.results.index(value)] for region in op.regions]
    return [] if op is None or isinstance(op, memref.LoadOp) else list(op.operands)


def _yielded(block: Block) -> Sequence[SSAValue]:
    return block.last_op.operands if isinstance(block.last_op, scf.YieldOp) else ()


def _slice(roots: Iterable[SSAValue]) -> set[SSAValue]:
    found: set[SSAValue] = set()
    pending = list(roots)
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += _sources(value)
    return found


class Script(Generated):
    """The generated code holds no text of the kernel's: every name in it is made here."""

    def __init__(
        self,
        kernel: func.FuncOp,
        costs: Costs,
        remember: bool = True,
        issuer_of: Callable[[Operation, Costs], Issuer | None] = issuer_of,
        note_of: Callable[[Operation], Issuer | None] = lambda _: None,
    ):
        """`issuer_of` lets a caller count something else, such as the work of tile ops.

        `note_of` adds events before an op, or after it if they take its result.
        """
        self._costs, self._remember = costs, remember
        self._lines: list[tuple[str, Operation]] = []
        self._functions: list[tuple[str, Operation]] = []
        self._names: dict[SSAValue, str] = {}
        self._globals: dict[str, Any] = {"compacted": compacted, "remembered": lru_cache(1024)}
        ops = walk(kernel)
        self._issuers = {op: found for op in ops if (found := issuer_of(op, costs)) is not None}
        self._notes = {op: found for op in ops if (found := note_of(op)) is not None}
        # A rule on data is left to the run that has the data.
        self._rules = {
            op
            for op in ops
            if isinstance(op, RequireOp)
            and not any(isinstance(v.owner, memref.LoadOp) for v in _slice(op.operands))
        }
        self._needed = _slice(value for op in ops for value in self._roots(op))
        self.loads = {v.owner for v in self._needed if isinstance(v.owner, memref.LoadOp)}
        """The scalar loads on which time depends."""
        arguments = "".join(f"{self._name(value)}, " for value in kernel.body.block.args)
        self._add(0, f"def kernel(core, {arguments}):", kernel)
        self._add(1, "out = core.events", kernel)
        self._block(kernel.body.block, 1, ())
        self._add(1, "yield", kernel)
        self._lines += self._functions
        self.run: Callable[..., Iterator[None]] = self._compiled("<timing>")
        """Takes a `Runner` and the arguments, and yields whenever the runner has events."""

    def _roots(self, op: Operation) -> Sequence[SSAValue]:
        noted = self._notes[op].inputs if op in self._notes else ()
        return [*self._inputs(op), *noted]

    def _inputs(self, op: Operation) -> Sequence[SSAValue]:
        if op in self._issuers:
            return self._issuers[op].inputs
        if isinstance(op, scf.ForOp):
            return op.operands[:3]
        if isinstance(op, TBufOp):
            # It moves the buffers after it, whether or not its own place matters.
            return op.results
        return op.operands if isinstance(op, scf.IfOp) or op in self._rules else ()

    def _is_needed(self, op: Operation) -> bool:
        return not self._needed.isdisjoint(op.results)

    def _add(self, depth: int, text: str, op: Operation) -> None:
        self._lines.append((" " * depth + text, op))

    def _global(self, value: Any) -> str:
        self._globals[name := f"g{len(self._globals)}"] = value
        return name

    def _name(self, value: SSAValue) -> str:
        if value not in self._names:
            self._names[value] = (
                self._global(from_number(constant_of(value), value.type))
                if isinstance(value.owner, arith.ConstantOp)
                else f"v{len(self._names)}"
            )
        return self._names[value]

    def _tuple(self, values: Iterable[SSAValue]) -> str:
        return "".join(f"{self._name(value)}, " for value in values)

    def _assign(
        self, depth: int, targets: Sequence[SSAValue], values: Sequence[SSAValue], op: Operation
    ) -> None:
        if pairs := [(t, v) for t, v in zip(targets, values, strict=True) if t in self._needed]:
            left, right = (self._tuple(side) for side in zip(*pairs, strict=True))
            self._add(depth, f"{left}= {right}", op)

    def _block(self, block: Block, depth: int, yielded: Sequence[SSAValue]) -> None:
        owner = block.parent_op()
        assert owner is not None
        scalars = sum(is_scalar_op(op) and not isinstance(op, arith.ConstantOp) for op in block.ops)
        event = Event(SCALAR, 0, (1 + scalars) * self._costs.scalar_op, owner)
        self._add(depth, f"out.append({self._global(event)})", owner)
        for op in block.ops:
            if isinstance(op, scf.YieldOp):
                self._assign(depth, yielded, op.operands, op)
            elif isinstance(op, scf.ForOp):
                self._loop(op, depth)
            elif isinstance(op, scf.IfOp):
                headings = f"if {self._name(op.cond)}:", "else:"
                for heading, region in zip(headings, op.regions, strict=True):
                    if region.blocks:
                        self._add(depth, heading, op)
                        self._block(region.block, depth + 1, op.results)
            elif isinstance(op, SectionOp):
                self._add(depth, f"if core.unit is {self._global(op.unit)}:", op)
                self._block(op.body.block, depth + 1, ())
            elif not isinstance(op, arith.ConstantOp | func.ReturnOp | memref.DeallocOp):
                lines = list(self._statements(op))
                if (note := self._notes.get(op)) is not None:
                    at = len(lines) if note.inputs[0] in op.results else 0
                    lines.insert(at, f"out += {self._global(note.run)}({self._tuple(note.inputs)})")
                for line in lines:
                    self._add(depth, line, op)

    def _statements(self, op: Operation) -> Iterator[str]:
        target = "".join(f"{self._name(result)} = " for result in op.results)
        if (issuer := self._issuers.get(op)) is not None:
            inputs = self._tuple(issuer.inputs)
            if not issuer.is_pure:
                yield f"{target}{self._global(issuer.run)}(core, {inputs})"
            elif inputs:
                yield f"out += {self._global(issuer.run)}({inputs})"
            else:
                yield f"out += {self._global(issuer.run())}"
            if op in self.loads:
                yield f"{target}core.loaded(core, {self._global(op)})"
        elif isinstance(op, RequireOp):
            if op in self._rules:
                message = self._global(op.message.data)
                yield f"{self._global(_require)}({self._tuple(op.operands)}{message})"
        elif isinstance(op, arith.SelectOp) or is_scalar_op(op):
            if self._is_needed(op):
                yield target + self._scalar(op)
        elif (kind := next((k for k in type(op).__mro__ if k in ACTIONS), None)) is None:
            raise SimulationError(op, f"the timing model has no cost for {describe(op)}")
        elif self._is_needed(op):
            yield f"{target}{self._global(ACTIONS[kind](op))}(core, {self._tuple(op.operands)})"

    def _scalar(self, op: Operation) -> str:
        names, text = [*map(self._name, op.operands)], _BITWISE.get(op.name)
        if op.operands[0].type == INDEX:
            text = text or _INLINE.get(op.name)
            if isinstance(op, arith.CmpiOp) and (how := comparison_of(op))[0] != "u":
                text = f"{{0}} {_RELATIONS[how[1]]} {{1}}"
        if text is None:
            return f"{self._global(evaluator(op))}({', '.join(names)})"
        return text.format(*names)

    def _length(self, op: Operation) -> float:
        """How many ops this runs at most. Without bound if its events cannot be remembered."""
        issuer = self._issuers.get(op)
        if (issuer and not issuer.is_pure) or (isinstance(op, STATEFUL) and self._is_needed(op)):
            return _SHORT + 1
        trips = 1
        if isinstance(op, scf.ForOp):
            start, stop, step = map(constant_of, op.operands[:3])
            if start is None or stop is None or step is None or step <= 0:
                return _SHORT + 1
            trips = max(1, (stop - start) / step)
        return 1 + trips * sum(self._length(o) for r in op.regions for b in r.blocks for o in b.ops)

    def _loop(self, op: scf.ForOp, depth: int) -> None:
        counter, *carried = op.body.block.args
        inside = walk(op)
        own = {v for o in inside for r in o.regions for b in r.blocks for v in b.args}
        own |= {result for o in inside for result in o.results}
        used = [v for o in inside for v in self._roots(o)]
        used += [v for value in own & self._needed for v in _sources(value)]
        free = {v for v in used if v not in own and not isinstance(v.owner, arith.ConstantOp)}
        inputs = "".join(sorted(f"{self._name(value)}, " for value in free))
        kept = [(r, c) for r, c in zip(op.results, carried, strict=True) if r in self._needed]
        results, finals = self._tuple(r for r, _ in kept), self._tuple(c for _, c in kept)
        is_short = self._remember and self._length(op) <= _SHORT
        name, bounds = self._global(None), self._tuple(op.operands[:3])
        outer, self._lines = self._lines, []
        if is_short:
            self._add(0, "@remembered", op)
        self._add(0, f"def {name}({'' if is_short else 'core, '}{inputs}):", op)
        self._add(1, "out, core = [], None" if is_short else "out = core.events", op)
        self._assign(1, carried, op.iter_args, op)
        values = f"range({bounds})" if is_short else f"core.budget.loop({bounds}1)"
        self._add(1, f"for {self._name(counter)} in {values}:", op)
        self._block(op.body.block, 2, carried)
        if not is_short:
            self._add(2, f"if len(out) > {_BATCH}: yield", op)
        self._add(1, f"return ({'compacted(out), ' * is_short}{finals})", op)
        self._functions += self._lines
        self._lines = outer
        if is_short:
            self._add(depth, f"(events, {results}) = {name}({inputs}); out += events", op)
        else:
            self._add(depth, f"({results}) = yield from {name}(core, {inputs})", op)
