"""The pipelines, and the table of all passes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tileopt.passes.assign_queues import AssignQueues
from tileopt.passes.bind_to_pipe import BindToPipe
from tileopt.passes.convert_to_ascendc import ConvertToAscendC
from tileopt.passes.insert_sync import InsertSync
from tileopt.passes.legalize_tiles import LegalizeTiles
from tileopt.passes.place_buffers import PlaceBuffers


@dataclass(frozen=True)
class Pipeline(ModulePass):
    STAGES: ClassVar[tuple[type[ModulePass], ...]]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for stage in self.STAGES:
            stage().apply(ctx, op)


@dataclass(frozen=True)
class LowerToAscendC(Pipeline):
    """Run every pass from tile ops to AscendC in the pipe style."""

    name = "lower-to-ascendc"
    STAGES = (LegalizeTiles, ConvertToAscendC, AssignQueues, PlaceBuffers, InsertSync, BindToPipe)


PIPELINES: dict[str, type[Pipeline]] = {"ascendc": LowerToAscendC}
"""By target."""

PASSES: dict[str, type[ModulePass]] = {
    stage.name: stage for pipeline in PIPELINES.values() for stage in (pipeline, *pipeline.STAGES)
}
