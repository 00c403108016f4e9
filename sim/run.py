"""Runs a kernel on all its cores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.dialects import func, memref

from tileopt.dialects.diagnostics import SimulationError, name_of
from tileopt.dialects.kernel import SYNCHRONIZED, chip_of, cores_of, target_of, unit_of, walk
from tileopt.sim.arguments import bind, contents
from tileopt.sim.core import Core, Launch, Trace
from tileopt.sim.faults import Fault, UndefinedUse
from tileopt.sim.hazards import Race
from tileopt.sim.memory import UNATTRIBUTED, Tensor
from tileopt.sim.numerics import Array
from tileopt.sim.program import Program


class Simulator:
    def __init__(self, kernel: func.FuncOp):
        self._kernel = kernel
        with np.errstate(all="ignore"):
            self._program = Program(kernel)
        self._is_lowered = target_of(kernel) is not None
        # A kernel with no allocation left can only have been bound by hand or after sync.
        is_bound = not any(isinstance(op, memref.AllocOp) for op in walk(kernel))
        self._concurrent = self._is_lowered and (SYNCHRONIZED in kernel.attributes or is_bound)

    def run(
        self, arguments: Sequence[Any], cores: int | None = None, trace: Trace | None = None
    ) -> dict[int, Array]:
        """What each array argument holds afterwards, by position. The given ones do not change."""
        kernel = self._kernel
        launch = Launch(
            kernel,
            chip_of(kernel),
            unit_of(kernel),
            cores or cores_of(kernel),
            self._is_lowered,
            self._concurrent,
            trace,
        )
        with np.errstate(all="ignore"):
            bound = bind(kernel, arguments)
            for index in range(launch.cores):
                self._run_core(Core(launch, index), bound)
        try:
            launch.sharing.check()
        except Fault as fault:
            raise SimulationError(fault.op, fault.message, fault.notes) from None
        return {i: contents(x, arguments[i]) for i, x in enumerate(bound) if isinstance(x, Tensor)}

    def _run_core(self, core: Core, arguments: Sequence[Any]) -> None:
        try:
            self._program.run(core, *arguments)
            core.finish()
        except Fault as raised:
            fault, earlier = raised, core.flags.set_twice
            if earlier is not None and isinstance(fault, Race):
                fault.notes.append((earlier.op, f"before that, {earlier.message}"))
            elif earlier is not None:
                fault = earlier
            if isinstance(fault, UndefinedUse) and fault.origin != UNATTRIBUTED:
                buffer = next(v for v, n in core.launch.origins.items() if n == fault.origin)
                fault.notes.append(
                    (buffer, f"it comes from bytes of {name_of(buffer)} that hold no value")
                )
            op = fault.op or self._program.op_at(raised.__traceback__)
            raise SimulationError(
                op, f"{fault.message} (on core {core.index})", fault.notes
            ) from None
