"""Runs a call: checks its arguments against its statement, and issues it on its pipe."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from xdsl.ir import SSAValue

from tileopt.dialects.ascendc.availability import SIZES
from tileopt.dialects.call import CallOp
from tileopt.dialects.diagnostics import name_of
from tileopt.dialects.instruction import Arguments, Field, Flag, Ref, Scalar
from tileopt.pto_isa.families import COMPLETE
from tileopt.pto_isa.machine import Memory
from tileopt.sim.buffers import Action
from tileopt.sim.core import Core
from tileopt.sim.faults import Fault, Undefined
from tileopt.sim.memory import Span, Tensor
from tileopt.sim.numerics import scalar

Semantics = Callable[[Core, Arguments], None]
"""Does what a call does. Tensors arrive as `Tensor`, and scalars as 0-d arrays of their type."""


def call_action(op: CallOp, semantics: Semantics) -> Action:
    form, dtypes, given = op.form, op.dtypes, op.arguments
    position = {operand: i for i, operand in enumerate(op.operands)}
    fixed: dict[str, Any] = dict(dtypes)
    varying: list[tuple[Field | Flag | Scalar, int]] = []
    for name, parameter in form.settings.items():
        if isinstance(value := given[name], SSAValue):
            assert isinstance(parameter, Field | Flag | Scalar)
            varying.append((parameter, position[value]))
        else:
            fixed[name] = (
                scalar(value, dtypes[parameter.dtype]) if isinstance(parameter, Scalar) else value
            )
    refs: list[Ref] = [given[tensor.name] for tensor in form.tensors]
    offsets = [position[r.offset] if isinstance(r.offset, SSAValue) else None for r in refs]
    pipe, rule = form.pipe, form.rule

    def run(core: Core, *operands: Any) -> None:
        values, poison = fixed.copy(), 0
        for i, parameter in enumerate(form.tensors):
            offset = refs[i].offset if (at := offsets[i]) is None else int(operands[at])
            tensor: Tensor = operands[i].at(offset) if offset else operands[i]
            if tensor.address % parameter.alignment and parameter.memory is not Memory.GM:
                raise Fault(
                    f"misaligned: {parameter.name} of {op.name} must start on a multiple of "
                    f"{parameter.alignment} bytes, but {name_of(tensor.value)} is given from "
                    f"address {tensor.address}"
                )
            values[parameter.name] = tensor
        for parameter, at in varying:
            value = operands[at]
            if isinstance(parameter, Scalar):
                if isinstance(value, Undefined):
                    poison, value = value.origin, 0
                value = scalar(value, dtypes[parameter.dtype])
            elif isinstance(parameter, Flag):
                value = bool(value)
            elif not parameter.low <= value <= parameter.high:
                raise Fault(
                    f"out of range: {parameter.name} of {op.name} must be from {parameter.low} to "
                    f"{parameter.high}, found {value}"
                )
            elif not value and parameter.name in SIZES and core.launch.chip.family not in COMPLETE:
                raise Fault(
                    f"{parameter.name} of {op.name} is 0, which is undefined on "
                    f"{core.launch.chip.name}"
                )
            values[parameter.name] = value
        arguments = Arguments(values)
        if varying and rule is not None and (broken := rule(arguments)):
            raise Fault(f"{op.name}: {broken}")
        if core.launch.trace is not None:
            core.launch.trace.append((core.index, op, values | {"poison": poison}))
        if pipe is None:
            core.op = op
            semantics(core, arguments)
        else:
            core.issue(op, pipe, lambda: semantics(core, arguments), poison)

    return run


def require_apart(*spans: Span) -> None:
    """For calls none of whose tensors may overlap."""
    for i, span in enumerate(spans):
        for other in spans[:i]:
            if span.overlaps(other):
                names = " and ".join(dict.fromkeys(name_of(s.tensor.value) for s in (other, span)))
                raise Fault(f"the tensors of this call must not overlap, but two do, in {names}")


def require_same_or_apart(dst: Span, *sources: Span) -> None:
    """For calls that work in place, but only exactly."""
    for src in sources:
        if dst.overlaps(src) and not dst.coincides(src):
            raise Fault(
                f"the result overlaps a source in {name_of(src.tensor.value)} without being "
                "exactly the same elements"
            )
