"""Rewrites gathers of elements that are too narrow for the hardware."""

from __future__ import annotations

from xdsl.ir import Operation

from tileopt.dialects.tile import ComputeOp
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.pto_isa.dtypes import BITS_8, F16


def widen_bytes(b: TileBuilder, op: Operation) -> bool:
    """Gather 8-bit elements as f16, which holds each of them exactly."""
    if not isinstance(op, ComputeOp) or op.spec.name not in ("gather", "gather_mask"):
        return False
    if op.dtype not in BITS_8:
        return False
    src, *picks = op.ins
    options = op.options
    if op.spec.name == "gather":
        picks, options = [b.compute("add", *picks, *picks)], {"base": 2 * options["base"]}
    wide, result = b.compute("cast", src, out=F16), b.temp(F16, b.shape(op.out))
    b.compute("cast", b.compute(op.spec.name, wide, *picks, out=result, **options), out=op.out)
    return True
