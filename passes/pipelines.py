"""The pipelines, and the table of all passes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.kernel import kernels, target_of
from tileopt.passes.assign_queues import AssignQueues
from tileopt.passes.bind_to_pipe import BindToPipe
from tileopt.passes.check_flags import CheckFlags
from tileopt.passes.check_tiles import CheckTiles
from tileopt.passes.convert_to_ascendc import ConvertToAscendC
from tileopt.passes.fold_broadcasts import FoldBroadcasts
from tileopt.passes.insert_sync import InsertSync
from tileopt.passes.legalize_tiles import LegalizeTiles
from tileopt.passes.multi_buffer import MultiBuffer
from tileopt.passes.place_buffers import PlaceBuffers
from tileopt.passes.retry import lower_or_retry
from tileopt.passes.schedule_linalg import ScheduleLinalg
from tileopt.passes.split_cores import SplitCores

_Stage = type[ModulePass] | str
"""A pass that the default target does not run is given as `module.Class`, and loaded on demand."""


def _load(stage: _Stage) -> type[ModulePass]:
    if not isinstance(stage, str):
        return stage
    module, _, name = stage.partition(".")
    return getattr(import_module(f"tileopt.passes.{module}"), name)


class _Stages:
    """Reads as a tuple of passes."""

    def __init__(self, *stages: _Stage):
        self.stages = stages

    def __get__(self, *_: object) -> tuple[type[ModulePass], ...]:
        return tuple(map(_load, self.stages))


@dataclass(frozen=True)
class Pipeline(ModulePass):
    STAGES: ClassVar[_Stages]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.run(op, lambda stage: stage().apply(ctx, op))

    @classmethod
    def run(cls, module: ModuleOp, apply: Callable[[type[ModulePass]], None]) -> None:
        """Lower `module`, where `apply` runs one stage on it."""
        # What a retry may give up depends on the tile ops, which the first stage makes.
        schedule, *rest = cls.STAGES
        apply(schedule)

        def lower() -> None:
            for stage in rest:
                apply(stage)

        lower_or_retry(module, lower)


class LowerToAscendC(Pipeline):
    """Run every pass from tile ops to AscendC in the pipe style."""

    name = "lower-to-ascendc"
    STAGES = _Stages(
        ScheduleLinalg,
        CheckTiles,
        CheckFlags,
        SplitCores,
        FoldBroadcasts,
        LegalizeTiles,
        ConvertToAscendC,
        MultiBuffer,
        AssignQueues,
        PlaceBuffers,
        InsertSync,
        BindToPipe,
    )

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in kernels(op):
            if target_of(kernel) == "c-api":
                raise CompileError(kernel, "the kernel is already lowered to the C API")
        super().apply(ctx, op)


class LowerToCApi(Pipeline):
    """Run every pass from tile ops to the C API."""

    name = "lower-to-c-api"
    STAGES = _Stages(
        ScheduleLinalg,
        CheckTiles,
        CheckFlags,
        SplitCores,
        FoldBroadcasts,
        "expand_tiles.ExpandTiles",
        LegalizeTiles,
        ConvertToAscendC,
        "convert_to_c_api.ConvertToCApi",
        MultiBuffer,
        PlaceBuffers,
        InsertSync,
        "bind_addresses.BindAddresses",
    )


class LowerToPto(Pipeline):
    """Run every pass from tile ops, or from a `.pto` file, to placed and synchronised PTO."""

    name = "lower-to-pto"
    STAGES = _Stages(
        ScheduleLinalg,
        CheckTiles,
        CheckFlags,
        SplitCores,
        FoldBroadcasts,
        "convert_to_pto.ExpandWhatPtoLacks",
        LegalizeTiles,
        "convert_to_pto.ConvertToPto",
        "normalize_pto.NormalizePto",
        "lower_comm.LowerComm",
        MultiBuffer,
        PlaceBuffers,
        InsertSync,
    )


PIPELINES: dict[str, type[Pipeline]] = {
    "ascendc": LowerToAscendC,
    "c-api": LowerToCApi,
    "pto": LowerToPto,
}
"""By target."""

PASSES: dict[str, _Stage] = {
    stage.partition(".")[0].replace("_", "-") if isinstance(stage, str) else stage.name: stage
    for pipeline in PIPELINES.values()
    for stage in (pipeline, *vars(pipeline)["STAGES"].stages)
}
"""By flag, which is the name of the pass's module. Of two in one module, the later has it."""


def pass_named(name: str) -> type[ModulePass]:
    return _load(PASSES[name])
