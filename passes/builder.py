"""Builds IR from symbolic indices, and leaves out the control flow that they decide."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import TypeVar

from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    UnrealizedConversionCastOp,
    i1,
    i32,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.hints import isa

from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.effects import root_of
from tileopt.dialects.kernel import chip_of
from tileopt.dialects.tile import RequireOp
from tileopt.dialects.types import INDEX, Buffer, Number, constant_of, operands_of, scalar_type
from tileopt.passes.algorithms.expr import (
    Atom,
    Condition,
    Expr,
    Index,
    highest,
    leaf,
    less,
    lowest,
    minimum,
)
from tileopt.passes.analysis.symbols import Symbols
from tileopt.passes.analysis.windows import Window, window_of
from tileopt.pto_isa.dtypes import DType

OpT = TypeVar("OpT", bound=Operation)
TermT = TypeVar("TermT", Expr, Atom)
_Binary = arith.SignlessIntegerBinaryOperation
_NO_SEGMENTS = {"operandSegmentSizes": DenseArrayBase.from_list(i32, [0, 0])}


def _make(
    kind: type[OpT],
    operands: Sequence[SSAValue],
    type: Attribute,
    properties: Mapping[str, Attribute] = {},
) -> OpT:
    """An op with one result. Its constructor would take three times as long to check the same."""
    return kind.create(operands=operands, result_types=(type,), properties=properties)


class Builder:
    """Inserts ops before the op that is being rewritten, with that op's location.

    Control flow is written with generators, which yield once for each body to build:

        for row in builder.loop(rows):
            for _ in builder.when(less(row, valid)):
                ...

    Arithmetic that two ops repeat is left for `tidy` to merge.
    """

    def __init__(self, kernel: func.FuncOp):
        self.kernel = kernel
        self.chip = chip_of(kernel)
        self.symbols = Symbols()
        self.op: Operation = kernel
        """The op being rewritten."""
        self._before: Operation | None = kernel
        self.created: list[Operation] = []
        self._constants: dict[int, SSAValue] = {}
        self._values: dict[Expr | Atom, SSAValue] = {}
        """What has been computed for this op, and is in scope."""
        self._windows: dict[SSAValue, Window] = {}

    def at(self, op: Operation) -> None:
        self.op = self._before = op
        self.created, self._values, self._windows = [], {}, {}

    def after(self, op: Operation) -> None:
        """Build after `op` and what is built there, whatever becomes of the ops that follow."""
        self.at(op)
        self._before = None

    def refuse(self, message: str) -> CompileError:
        return CompileError(self.op, message)

    def insert(self, op: OpT, name: str | None = None) -> OpT:
        if (before := self._before) is None:
            Rewriter.insert_op(op, InsertPoint.after(self.created[-1] if self.created else self.op))
        else:
            assert before.parent is not None
            before.parent.insert_op_before(op, before)
        op.location = self.op.location
        if name is not None:
            op.results[0].name_hint = name
        self.created.append(op)
        return op

    def result(self, op: Operation, name: str | None = None) -> SSAValue:
        return self.insert(op, name).results[0]

    def alloc(self, buffer: Buffer, name: str | None) -> SSAValue:
        return self.result(_make(memref.AllocOp, (), buffer.type, _NO_SEGMENTS), name)

    def window(self, value: SSAValue) -> Window:
        if (known := self._windows.get(value)) is None:
            known = self._windows[value] = window_of(value, self.symbols)
        return known

    def constant(self, number: Number, type: Attribute = INDEX) -> SSAValue:
        if type == INDEX:
            return self.value(int(number))
        if isa(type, AnyFloat):
            return self.result(arith.ConstantOp(FloatAttr(float(number), type)))
        assert isa(type, IntegerType)
        return self.result(arith.ConstantOp(IntegerAttr(int(number), type, truncate_bits=True)))

    def signless(self, scalar: SSAValue, dtype: DType) -> SSAValue:
        """A scalar for a tile of `dtype`, in a type that `arith` takes."""
        return self.retyped(scalar, scalar_type(dtype))

    def retyped(self, scalar: SSAValue, type: Attribute) -> SSAValue:
        """An integer as the signless or unsigned type of its width."""
        if scalar.type == type:
            return scalar
        return self.result(UnrealizedConversionCastOp.get([scalar], [type]))

    def operand(self, index: Index) -> int | SSAValue:
        """A literal, or a value that computes `index`."""
        return index if isinstance(index, int) else self.value(index)

    def value(self, index: Index) -> SSAValue:
        if isinstance(index, Expr):
            return self._once(index, self._sum)
        if index not in self._constants:
            if not -(2**63) <= index < 2**63:
                raise self.refuse(f"an offset or size of {index} does not fit in 64 bits")
            op = _make(arith.ConstantOp, (), INDEX, {"value": IntegerAttr(index, INDEX)})
            Rewriter.insert_op(op, InsertPoint.at_start(self.kernel.body.block))
            op.location, op.result.name_hint = self.op.location, f"c{index}" if index >= 0 else None
            self._constants[index] = op.result
        return self._constants[index]

    def _once(self, term: TermT, build: Callable[[TermT], SSAValue]) -> SSAValue:
        if term not in self._values:
            self._values[term] = build(term)
        return self._values[term]

    def _sum(self, index: Expr) -> SSAValue:
        parts: list[tuple[Atom | None, int]] = [*index.terms.items(), (None, index.constant)]
        total: SSAValue | None = None
        for atom, weight in sorted((p for p in parts if p[1]), key=lambda part: part[1] < 0):
            scale = weight if total is None else abs(weight)
            term = self.constant(scale) if atom is None else self._once(atom, self._atom)
            if atom is not None and scale != 1:
                term = self._arith(arith.MuliOp, term, self.constant(scale))
            combine = arith.AddiOp if weight > 0 else arith.SubiOp
            total = term if total is None else self._arith(combine, total, term)
        assert total is not None
        if len(parts) > 2 or index.constant or parts[0][1] != 1:
            self.symbols.remember(total, index)
        return total

    def _atom(self, atom: Atom) -> SSAValue:
        match atom.key:
            case SSAValue():
                return atom.key
            case (SSAValue() as buffer, int() as axis):
                return self.result(memref.DimOp(buffer, self.constant(axis)))
            case _:
                pass
        a, *rest = map(self.value, atom.operands)
        if atom.operator == "assume":
            return a
        natural = lowest(atom.operands[0]) >= 0
        divide = arith.DivSIOp if natural else arith.FloorDivSIOp
        if atom.operator == "mod" and not natural:
            whole = self._arith(arith.MuliOp, self._arith(divide, a, rest[0]), rest[0])
            return self._arith(arith.SubiOp, a, whole, atom.hint)
        ops = {"mul": arith.MuliOp, "div": divide, "mod": arith.RemSIOp}
        ops |= {"min": arith.MinSIOp, "max": arith.MaxSIOp}
        return self._arith(ops[atom.operator], a, rest[0], atom.hint)

    def _arith(
        self, kind: type[_Binary], a: SSAValue, b: SSAValue, name: str | None = None
    ) -> SSAValue:
        return self.result(_make(kind, (a, b), a.type), name)

    def truth(self, condition: Condition) -> SSAValue:
        if isinstance(condition, bool):
            return self.constant(condition, i1)
        tests = (
            self.result(arith.CmpiOp(self.value(c.left), self.value(c.right), c.predicate))
            for c in condition
        )
        return reduce(lambda a, b: self._arith(arith.AndIOp, a, b), tests)

    def require(self, condition: Condition, message: str) -> None:
        """Refuse the op if `condition` is false, or check it at run time if that is unknown."""
        if condition is False:
            raise self.refuse(message)
        if condition is not True:
            self.insert(RequireOp(self.truth(condition), message))

    @contextmanager
    def inside(self, block: Block) -> Generator[None]:
        block.add_op(end := scf.YieldOp())
        end.location = self.op.location
        outer = self._before, self._values
        self._before, self._values = end, dict(self._values)
        yield
        self._before, self._values = outer

    def loop(self, stop: Index, step: int = 1, name: str = "i") -> Iterator[Index]:
        """Counts from 0. A loop that runs at most once becomes its body or a branch."""
        if highest(stop) <= step:
            yield from (0 for _ in self.when(less(0, stop)))
            return
        block = Block(arg_types=[INDEX])
        block.args[0].name_hint = name
        self.insert(scf.ForOp(self.value(0), self.value(stop), self.value(step), (), block))
        last = highest(stop) - 1
        index = leaf(
            block.args[0], 0, last if last == float("inf") else last - last % step, step, stop
        )
        self.symbols.remember(block.args[0], index)
        with self.inside(block):
            yield index

    def loops(self, shape: Sequence[Index]) -> Iterator[tuple[Index, ...]]:
        """Every point of `shape`, in row-major order."""
        if not shape:
            yield ()
            return
        for index in self.loop(shape[0]):
            yield from ((index, *rest) for rest in self.loops(shape[1:]))

    def chunks(self, total: Index, limit: int, name: str = "i") -> Iterator[tuple[Index, Index]]:
        """Starts and sizes that cover `total`, none larger than `limit`. A size may be zero."""
        if highest(total) <= limit:
            yield 0, total
        elif isinstance(total, int):
            whole = total - total % limit
            yield from ((start, limit) for start in self.loop(whole, limit, name))
            if total > whole:
                yield whole, total - whole
        else:
            yield from ((at, minimum(total - at, limit)) for at in self.loop(total, limit, name))

    def spans(self, total: Index, limit: int, name: str = "i") -> Iterator[tuple[Index, Index]]:
        """Like `chunks`, for calls on which a size of zero is not defined."""
        for start, size in self.chunks(total, limit, name):
            yield from ((start, size) for _ in self.when(less(0, size)))

    def when(self, condition: Condition) -> Iterator[None]:
        if isinstance(condition, bool):
            yield from [None] * condition
            return
        block = Block()
        self.insert(scf.IfOp(self.truth(condition), (), Region(block)))
        with self.inside(block):
            yield

    def branch(self, condition: Condition) -> Iterator[bool]:
        """Yields True for the arm where `condition` holds, and False for the other."""
        if isinstance(condition, bool):
            yield condition
        else:
            yield from self.either(self.truth(condition))

    def either(self, truth: bool | SSAValue) -> Iterator[bool]:
        """Like `branch`, on a flag: a constant or an `i1`."""
        known = truth if isinstance(truth, bool) else constant_of(truth)
        if known is not None:
            yield bool(known)
            return
        assert not isinstance(truth, bool)
        blocks = {True: Block(), False: Block()}
        self.insert(scf.IfOp(truth, (), Region(blocks[True]), Region(blocks[False])))
        for holds, block in blocks.items():
            with self.inside(block):
                yield holds


def erase(op: Operation) -> None:
    op.detach()
    op.erase()


def clone_before(
    op: Operation, before: Operation, operands: dict[SSAValue, SSAValue] | None = None
) -> SSAValue:
    assert before.parent is not None
    before.parent.insert_op_before(clone := op.clone(operands), before)
    return clone.results[0]


def redirect(user: Operation, root: SSAValue, new_root: SSAValue) -> None:
    """Make `user` take `new_root` for `root`, through copies of any views between them."""
    rebuilt = {root: new_root}

    def rebuild(view: SSAValue) -> SSAValue:
        if view not in rebuilt:
            assert isinstance(view.owner, Operation)
            source = view.owner.operands[0]
            rebuilt[view] = clone_before(view.owner, user, {source: rebuild(source)})
        return rebuilt[view]

    for position, operand in enumerate(operands_of(user)):
        if root_of(operand) is root:
            user.operands[position] = rebuild(operand)


def replace_op(old: Operation, new: Operation) -> None:
    """Put `new` in the place of `old`, with its location and the names of its results."""
    new.location = old.location
    Rewriter.replace_op(old, new)
