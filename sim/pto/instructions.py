"""Runs a PTO instruction on its pipe."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tileopt.dialects.instruction import Arguments
from tileopt.dialects.pto.spec import InstructionOp
from tileopt.sim.buffers import Action
from tileopt.sim.core import Core
from tileopt.sim.faults import Undefined
from tileopt.sim.numerics import scalar

Semantics = Callable[[Core, Arguments], None]
"""Does what an instruction does. It gets `op`, `T` and each operand by name: a `TileValue`, a
`Tensor` for a global one, a 0-d array for a scalar, or an `int`."""


def instruction_action(op: InstructionOp, semantics: Semantics) -> Action:
    declared, dtype, pipe = op.form.operands, op.dtype, op.pipe
    borrowed = list(op.borrowed_flags())

    def run(core: Core, *operands: Any) -> None:
        values: dict[str, Any] = {"op": op, "T": dtype}
        poison = 0
        for operand, value in zip(declared, operands, strict=True):
            if operand.kind == "scalar":
                if isinstance(value, Undefined):
                    poison, value = value.origin, 0
                value = scalar(value, dtype)
            values[operand.name] = int(value) if operand.kind == "integer" else value
        if core.launch.trace is not None:
            core.launch.trace.append((core.index, op, values))
        for flag in borrowed if core.launch.concurrent else ():
            core.flags.require_down(*flag)
        core.issue(op, pipe, lambda: semantics(core, Arguments(values)), poison)

    return run
