"""Ops that number lanes, and ops on the vector unit's groups of 32 and 256 bytes."""

from __future__ import annotations

from math import prod

from tileopt.dialects.tile.spec import (
    ComputeOp,
    Input,
    Option,
    Spec,
    compatible,
    require,
    same_dtypes,
)
from tileopt.dialects.types import Buffer, buffer_of
from tileopt.pto_isa.dtypes import BITS_8, BITS_16, BITS_32, F16, FLOATS, I16, I32, U32
from tileopt.pto_isa.machine import ceil_div

_GROUP_BYTES = {"block": 32, "whole": 256}
_RESULTS = {"sum": "sum", "max": "maximum", "min": "minimum"}
GROUP_REDUCTIONS = {
    f"{scope}_reduce_{kind}": (scope, kind) for scope in _GROUP_BYTES for kind in _RESULTS
}
PROGRESSIONS = ("createvecindex", "arith_progression")


def group_of(op: ComputeOp) -> int:
    """How many elements give one result of a block or whole reduction."""
    return _GROUP_BYTES[GROUP_REDUCTIONS[op.spec.name][0]] // op.dtype.size


def require_grouped(op: ComputeOp, role: str, short: Buffer, tile: Buffer, group: int) -> None:
    """`short` must have one column for each `group` columns of `tile`."""
    require(tile.rank > 0, f"{op.name} needs a tile with at least one axis, found {tile}")
    *outer, cols = tile.shape
    require(
        compatible(short.shape, (*outer, None if cols is None else ceil_div(cols, group))),
        f"the {role} of {op.name} needs one column for every {group} of {tile}, rounded up, and "
        f"the same other extents, found {short}",
    )


def _grouped(op: ComputeOp) -> None:
    same_dtypes(op)
    require_grouped(op, "output", buffer_of(op.out), buffer_of(op.ins[0]), group_of(op))


def _brcb(op: ComputeOp) -> None:
    same_dtypes(op)
    x, out = buffer_of(op.ins[0]), buffer_of(op.out)
    count = prod(x.static_shape) if x.is_static else None
    require(
        compatible(out.shape, (count, x.dtype.block)),
        f"tile.brcb makes a row of {x.dtype.block} from each element of {x}, found {out}",
    )


def _bilinear(op: ComputeOp) -> None:
    table, offsets, weights, out = map(buffer_of, (*op.ins, op.out))
    require(
        weights.dtype is out.dtype is table.dtype and offsets.dtype in (U32, I32),
        f"{op.name} takes offsets of ui32 or i32, and weights and an output of {table.dtype}, "
        f"found {offsets.dtype}, {weights.dtype} and {out.dtype}",
    )
    require(offsets.rank == 3, f"offsets must be rows x terms x blocks, found {offsets}")
    rows, _, blocks = offsets.shape
    unit, shape = (
        ("block", offsets.shape) if op.options["per_block"] else ("term", offsets.shape[:2])
    )
    require(
        compatible(weights.shape, shape),
        f"{op.name} takes one weight for each {unit} of {offsets}, found {weights}",
    )
    require(
        compatible(out.shape, (rows, None if blocks is None else blocks * F16.block)),
        f"the output needs the rows of {offsets} and {F16.block} columns a block, found {out}",
    )


def _reduction(name: str, scope: str, kind: str) -> Spec:
    summary = (
        f"The {_RESULTS[kind]} of each {_GROUP_BYTES[scope]} bytes' worth of elements along the "
        "last axis of `x`, and of a last partial group."
    )
    rounding = (
        " f16 and f32 add neighbours in pairs, then those sums in pairs, and so on, rounding each "
        "sum to their own type. bf16 adds in f32, in no promised order."
    )
    return Spec(
        name,
        summary + rounding * (kind == "sum"),
        (Input("x"),),
        FLOATS if kind == "sum" else (*FLOATS, *BITS_8, I16),
        _grouped,
        example="16x8xT -> 16x1xT" if scope == "block" else "16x64xT -> 16x1xT",
    )


_FIRST = Input("first", "scalar")
_COUNTING = (*FLOATS, I16, I32)
_ROUNDING = (
    "for the element `i` in row-major order. Integers wrap. Floats count in f32 by repeated "
    "addition, so the last bits are not promised where those sums round."
)

SPECS = (
    Spec(
        "createvecindex",
        f"`first + i` {_ROUNDING}",
        (_FIRST,),
        _COUNTING,
        lambda _: None,
        example="T -> 128xT",
    ),
    Spec(
        "arith_progression",
        f"`first + step * i` {_ROUNDING}",
        (_FIRST, Input("step", "scalar")),
        _COUNTING,
        lambda _: None,
        example="T, T -> 128xT",
    ),
    Spec(
        "brcb",
        "One row of 32 bytes for each element of `x` in row-major order, filled with it.",
        (Input("x"),),
        (*BITS_16, *BITS_32),
        _brcb,
        example="16xT -> 16x16xT",
    ),
    *(_reduction(name, *parts) for name, parts in GROUP_REDUCTIONS.items()),
    Spec(
        "bilinear_interpolation",
        "Weighted sums of 32-byte blocks of `table`. Block `k` of row `r` is the sum over `t` of "
        "`weights[r, t]` times the block at byte `offsets[r, t, k]`, a multiple of 32, of the "
        "table in row-major order. With `per_block` the weight is `weights[r, t, k]`. Terms are "
        "added in order, and each product and sum is rounded to f16.",
        (Input("table"), Input("offsets"), Input("weights")),
        (F16,),
        _bilinear,
        (Option("per_block"),),
        example="512xT, 2x2x8xui32, 2x2xT -> 2x128xT",
        observes_layout=True,
    ),
)
