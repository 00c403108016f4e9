"""The pipelines, and the table of all passes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.kernel import kernels, target_of
from tileopt.passes.assign_queues import AssignQueues
from tileopt.passes.bind_addresses import BindAddresses
from tileopt.passes.bind_to_pipe import BindToPipe
from tileopt.passes.check_flags import CheckFlags
from tileopt.passes.check_tiles import CheckTiles
from tileopt.passes.convert_to_ascendc import ConvertToAscendC
from tileopt.passes.convert_to_c_api import ConvertToCApi
from tileopt.passes.convert_to_pto import ConvertToPto, ExpandWhatPtoLacks
from tileopt.passes.expand_tiles import ExpandTiles
from tileopt.passes.fold_broadcasts import FoldBroadcasts
from tileopt.passes.insert_sync import InsertSync
from tileopt.passes.legalize_tiles import LegalizeTiles
from tileopt.passes.lower_comm import LowerComm
from tileopt.passes.multi_buffer import MultiBuffer
from tileopt.passes.normalize_pto import NormalizePto
from tileopt.passes.place_buffers import PlaceBuffers
from tileopt.passes.retry import lower_or_retry
from tileopt.passes.split_cores import SplitCores


@dataclass(frozen=True)
class Pipeline(ModulePass):
    STAGES: ClassVar[tuple[type[ModulePass], ...]]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.run(op, lambda stage: stage().apply(ctx, op))

    @classmethod
    def run(cls, module: ModuleOp, apply: Callable[[type[ModulePass]], None]) -> None:
        """Lower `module`, where `apply` runs one stage on it."""

        def lower() -> None:
            for stage in cls.STAGES:
                apply(stage)

        lower_or_retry(module, lower)


@dataclass(frozen=True)
class LowerToAscendC(Pipeline):
    """Run every pass from tile ops to AscendC in the pipe style."""

    name = "lower-to-ascendc"
    STAGES = (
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


@dataclass(frozen=True)
class LowerToCApi(Pipeline):
    """Run every pass from tile ops to the C API."""

    name = "lower-to-c-api"
    STAGES = (
        CheckTiles,
        CheckFlags,
        SplitCores,
        FoldBroadcasts,
        ExpandTiles,
        LegalizeTiles,
        ConvertToAscendC,
        ConvertToCApi,
        MultiBuffer,
        PlaceBuffers,
        InsertSync,
        BindAddresses,
    )


@dataclass(frozen=True)
class LowerToPto(Pipeline):
    """Run every pass from tile ops, or from a `.pto` file, to placed and synchronised PTO."""

    name = "lower-to-pto"
    STAGES = (
        CheckTiles,
        CheckFlags,
        SplitCores,
        FoldBroadcasts,
        ExpandWhatPtoLacks,
        LegalizeTiles,
        ConvertToPto,
        NormalizePto,
        LowerComm,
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

PASSES: dict[str, type[ModulePass]] = {
    stage.name: stage for pipeline in PIPELINES.values() for stage in (pipeline, *pipeline.STAGES)
} | {ExpandTiles.name: ExpandTiles}
