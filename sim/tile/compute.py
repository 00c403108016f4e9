"""Runs compute ops, whose meaning is a function from arrays to an array."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tileopt.dialects.tile import ComputeOp
from tileopt.pto_isa.dtypes import DType
from tileopt.pto_isa.machine import Pipe
from tileopt.sim.buffers import Action
from tileopt.sim.core import Core
from tileopt.sim.faults import Fault, Undefined
from tileopt.sim.memory import Data, Tensor
from tileopt.sim.numerics import scalar


@dataclass(frozen=True)
class Operands:
    """One run of a compute op. A scalar input is 0-d."""

    op: ComputeOp
    dtype: DType
    ins: Sequence[Data]
    out: Tensor
    old: Data | None
    """What the output holds, if the op updates it and `init` is not true."""
    options: dict[str, Any]

    def require_shape(self, found: Sequence[int], wanted: Sequence[int]) -> None:
        if tuple(found) != tuple(wanted):
            shapes = " and ".join("x".join(map(str, shape)) for shape in (found, wanted))
            raise Fault(f"the run-time extents of {self.op.name} do not fit: {shapes}")


Meaning = Callable[[Operands], Data]
"""Gives the output's new contents, in its shape."""


def compute_action(op: ComputeOp, meaning: Meaning) -> Action:
    dtype, options, count = op.dtype, op.options, len(op.ins)
    updates = op.spec.output == "updated"

    def run(core: Core, *operands: Any) -> None:
        ins, (out, *init) = operands[:count], operands[count:]
        keeps = updates and not any(init)
        poison = max((x.origin for x in ins if isinstance(x, Undefined)), default=0)

        def read(x: Any) -> Data:
            if isinstance(x, Tensor):
                return core.read(x.whole())
            return Data(scalar(0 if isinstance(x, Undefined) else x, dtype))

        def work() -> None:
            given = Operands(
                op, dtype, [*map(read, ins)], out, read(out) if keeps else None, options
            )
            result = meaning(given)
            given.require_shape(result.values.shape, out.shape)
            core.write(out.whole(), result)

        core.issue(op, Pipe.V, work, poison)

    return run
