"""`--convert-to-pto`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from xdsl.dialects import func
from xdsl.ir import Operation

from tileopt.dialects.call import CallOp
from tileopt.dialects.kernel import target_of
from tileopt.dialects.tile import ComputeOp, CopyOp
from tileopt.passes.ascendc.driver import Copies, by_path, convert, copy_in_ub
from tileopt.passes.expand_tiles import ExpandTiles
from tileopt.passes.kernel_pass import KernelPass
from tileopt.passes.pto import copies, shaping, vector
from tileopt.passes.pto.lowering import Lower, PtoLowering
from tileopt.pto_isa.machine import Memory

COMPUTE: dict[str, Lower] = {
    **vector.LOWERINGS,
    **shaping.LOWERINGS,
}

COPIES: Copies[PtoLowering] = {
    (Memory.GM, Memory.UB): copies.load,
    (Memory.UB, Memory.GM): copies.store,
    (Memory.UB, Memory.UB): copy_in_ub,
}


def _refuse(b: PtoLowering, op: Operation) -> None:
    raise b.refuse(f"{op.name} is not supported on PTO")


def _lowering_of(op: Operation) -> Callable[[PtoLowering, Any], object] | None:
    match op:
        case ComputeOp():
            return COMPUTE.get(op.spec.name, _refuse)
        case CopyOp():
            return by_path(COPIES, " on PTO")
        case CallOp():
            return _refuse
        case _:
            return None


@dataclass(frozen=True)
class ExpandWhatPtoLacks(ExpandTiles):
    """`--expand-tiles` for the ops that have no exact form among PTO's instructions."""

    ops: tuple[str, ...] = ("sigmoid", "sin", "cos", "pow", "bitwise_xor", "sort")


@dataclass(frozen=True)
class ConvertToPto(KernelPass):
    """Replace legal tile ops with PTO instructions on views of flat buffers."""

    name = "convert-to-pto"

    def run(self, kernel: func.FuncOp) -> None:
        if target_of(kernel) is None:
            convert(PtoLowering(kernel, vector.PRIMITIVES), "pto", _lowering_of)
