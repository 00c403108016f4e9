"""What PTO's flags and barriers do."""

from __future__ import annotations

from tileopt.dialects.pto.sync import BarrierOp, FlagOp, SetFlagOp, pipe_named
from tileopt.sim.buffers import Action
from tileopt.sim.core import Core


def sync_action(op: FlagOp | BarrierOp) -> Action:
    def run(core: Core) -> None:
        if core.launch.trace is not None:
            core.launch.trace.append((core.index, op, {}))
        if isinstance(op, BarrierOp):
            core.flags.barrier(pipe_named(op.pipe))
        else:
            (core.flags.set if isinstance(op, SetFlagOp) else core.flags.wait)(op, *op.flag)

    return run
