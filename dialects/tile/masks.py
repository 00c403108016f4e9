"""Ops on masks, which hold one bit for each element of a tile."""

from __future__ import annotations

from tileopt.dialects.tile.lanes import require_grouped
from tileopt.dialects.tile.spec import ComputeOp, Input, Option, Spec, compatible, require
from tileopt.dialects.types import Buffer, buffer_of
from tileopt.pto_isa.dtypes import BITS_8, BITS_16, BITS_32

MODES = ("eq", "ne", "lt", "le", "gt", "ge")


def _check(op: ComputeOp, mask: Buffer, first: Buffer, *others: Buffer) -> None:
    for other in others:
        require(
            other.dtype is first.dtype and compatible(other.shape, first.shape),
            f"{op.name} needs values of one shape and type, found {first} and {other}",
        )
    require(mask.dtype in BITS_8, f"the mask of {op.name} must hold ui8 or i8, found {mask.dtype}")
    for tile in (first, *others):
        require_grouped(op, "mask", mask, tile, 8)


SPECS = (
    Spec(
        "compare",
        "A mask of where `x` compares to `y` as `mode` says. Only `ne` holds for a NaN. A mask is "
        "a tile of ui8 or i8, where column `i` is bit `i % 8` of byte `i // 8` of its row. The "
        "spare bits of a row are zero.",
        (Input("x"), Input("y", "either")),
        (*BITS_16, *BITS_32, *BITS_8),
        lambda op: _check(op, *map(buffer_of, (op.out, *op.tiles))),
        (Option("mode", MODES),),
        example="16x128xT, 16x128xT -> 16x16xui8 mode = lt",
    ),
    Spec(
        "select",
        "`x` where the bit of `mask` is set, and `y` elsewhere. The mask is as `tile.compare` "
        "makes it, and its spare bits are ignored.",
        (Input("mask"), Input("x"), Input("y", "either")),
        (*BITS_16, *BITS_32),
        lambda op: _check(op, *map(buffer_of, (*op.tiles, op.out))),
        example="16x16xui8, 16x128xT, 16x128xT -> 16x128xT",
        typed_by=1,
    ),
)
