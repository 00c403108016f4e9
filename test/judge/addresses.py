"""Moves the buffers of a lowered kernel, shifts its operands and changes its strides."""

import re
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import IndexType, IntegerAttr, i64
from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException

from judge.trial import Mutant, Runner, without
from tileopt.dialects.call import CallOp
from tileopt.dialects.instruction import Field, Ref
from tileopt.dialects.kernel import ADDRESS, walk
from tileopt.dialects.pto.views import ViewGlobalOp, ViewTileOp
from tileopt.dialects.types import buffer_of
from tileopt.pto_isa.machine import BLOCK, Memory
from tileopt.sim.core import Core

OUTCOMES = ("fault", "wrong values", "same bytes", "dead code", "same values", "unreached")
_STRIDE = re.compile(r"stride|gap|_rep$|_blk$|src_d_value")


class Touch(NamedTuple):
    writes: bool
    buffer: SSAValue
    storage: object
    address: int
    axes: tuple
    """The extent and stride of each axis that has more than one element."""


def touches(runner, given):
    """Every access of a run that touches something, in order."""
    log = []

    def note(span, writes):
        if span.values.size:
            axes = tuple(x for x in zip(span.shape, span.strides, strict=True) if x[0] > 1)
            log.append(Touch(writes, span.tensor.value, span.tensor.storage, span.address, axes))

    class Logging(Core):
        def read(self, span, *rest):
            note(span, False)
            return super().read(span, *rest)

        def write(self, span, *rest, **options):
            note(span, True)
            super().write(span, *rest, **options)

    runner.outputs(given, Logging)
    return log


def _placement(op):
    """The dictionary and the key under which an op holds its buffer's address, if it does."""
    if isinstance(op, memref.AllocOp):
        return op.attributes, ADDRESS
    if op.name in ("ascendc.get_with_offset", "ascendc.asc_get_phy_buf_addr"):
        return op.properties, "offset"
    return None


@contextmanager
def _moved(op, by):
    holder, key = _placement(op)
    old = holder[key]
    holder[key] = IntegerAttr(old.value.data + by, i64)
    try:
        yield
    finally:
        holder[key] = old


def _moves(trial):
    """Each buffer, moved so that it is written where a neighbour's data waits to be read."""
    runner, found = Runner(trial.kernel), {}
    for given, *_ in trial.runs:
        since = {}  # For each buffer: the first write to each other one since its own last write.
        for touch in touches(runner, given):
            if touch.storage.memory is Memory.GM:
                continue
            if touch.writes:
                for others in since.values():
                    others.setdefault(touch.buffer, touch)
                since[touch.buffer] = {}
                continue
            for buffer, write in since.get(touch.buffer, {}).items():
                by, place = touch.address - write.address, _placement(buffer.owner)
                is_near = write.storage is touch.storage and by and not by % BLOCK
                if is_near and place and place[0][place[1]].value.data + by >= 0:
                    found.setdefault(buffer.owner, by)
    for op, by in found.items():
        yield Mutant("move", (op,), partial(_moved, op, by), detail=f"by {by} bytes")


def _plus(value, amount):
    """The sum, and the ops that compute it."""
    if not isinstance(value, SSAValue):
        return value + amount, []
    constant = arith.ConstantOp(IntegerAttr(amount, IndexType()))
    total = arith.AddiOp(value, constant)
    return total.result, [constant, total]


@contextmanager
def _operand_raised(op, position, amount):
    old = op.operands[position]
    new, added = _plus(old, amount)
    op.parent.insert_ops_before(added, op)
    op.operands[position] = new
    try:
        yield
    finally:
        op.operands[position] = old
        for extra in reversed(added):
            op.parent.erase_op(extra)


@contextmanager
def _argument_raised(op, name, amount):
    values, block = op.arguments, op.parent
    if isinstance(old := values[name], Ref):
        offset, added = _plus(old.offset, amount)
        values[name] = Ref(old.buffer, offset)
    else:
        values[name], added = _plus(old, amount)
    new = op.of(*(values.pop(tensor.name) for tensor in op.form.tensors), **values)
    block.insert_ops_before([*added, new], op)
    op.detach()
    try:
        new.verify()
        yield
    finally:
        block.insert_op_before(op, new)
        for extra in reversed([*added, new]):
            block.erase_op(extra)


def _least_shift(buffer, alignment=BLOCK):
    """In elements: the least that keeps an operand aligned, so that the fault is no easy one."""
    buffer = buffer_of(buffer)
    return max(1, (1 if buffer.memory is Memory.GM else alignment) * 8 // buffer.dtype.bits)


def _changes(op):
    """The kind, the name and the edit of each change to one op."""
    if isinstance(op, CallOp):
        for tensor in op.form.tensors:
            by = _least_shift(op.arguments[tensor.name].buffer, tensor.alignment)
            yield "shift", tensor.name, partial(_argument_raised, op, tensor.name, by)
        for name, parameter in op.form.settings.items():
            if isinstance(parameter, Field) and _STRIDE.search(name):
                yield "stride", name, partial(_argument_raised, op, name, 1)
    elif isinstance(op, ViewTileOp | ViewGlobalOp):
        yield "shift", "offset", partial(_operand_raised, op, 1, _least_shift(op.source))
        for axis in range(-len(op.strides), 0) if isinstance(op, ViewGlobalOp) else ():
            position = len(op.operands) + axis
            yield "stride", f"axis {axis}", partial(_operand_raised, op, position, 1)
    elif isinstance(op, memref.LoadOp | memref.StoreOp) and op.indices:
        yield "shift", "index", partial(_operand_raised, op, len(op.operands) - 1, 1)


def mutants(trial):
    yield from _moves(trial)
    for op in list(walk(trial.kernel)):
        for kind, name, edit in _changes(op):
            yield Mutant(kind, (op,), edit, detail=name)


def _footprint(runner, given):
    return [(t.writes, t.buffer, t.address, t.axes) for t in touches(runner, given)]


def _instructions(op):
    """The op itself, or those that use the buffer or the view that it makes."""
    users = (use.operation for result in op.results for use in result.uses)
    return list({x: None for user in users for x in _instructions(user)}) if op.results else [op]


def _is_dead(trial, op, runs):
    """Whether the outputs stay as they are with none of the op's instructions."""
    doomed = _instructions(op)
    if any(x.regions or x.next_op is None for x in doomed):
        return False
    with without(doomed):
        runner = Runner(trial.kernel)
        return not any(runner.fault(*run) for run in runs)


def outcome(trial, mutant, footprints):
    """Caught as a fault or by wrong values, or else why not: one of `OUTCOMES`."""
    if not (runs := trial.reaching(mutant)):
        return "unreached"
    try:
        with mutant.edit():
            runner = Runner(trial.kernel)
            if message := next(filter(None, (runner.fault(*run) for run in runs)), None):
                return message if message == "wrong values" else "fault"
            same = all(_footprint(runner, given) == footprints[id(given)] for given, _ in runs)
    except VerifyException:
        return "fault"
    if same:
        return "same bytes"
    return "dead code" if _is_dead(trial, *mutant.ops, runs) else "same values"


def outcomes(trial, choose=list):
    """Each mutant that `choose` takes from the list of them all, with its outcome."""
    runner = Runner(trial.kernel)
    footprints = {id(given): _footprint(runner, given) for given, *_ in trial.runs}
    return [(m, outcome(trial, m, footprints)) for m in choose(list(mutants(trial)))]
