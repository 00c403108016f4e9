"""PTO's elementwise instructions. They work over the output's valid region."""

from __future__ import annotations

from collections.abc import Collection

from tileopt.dialects.pto.spec import Form, Instruction, InstructionOp, Operand
from tileopt.dialects.pto.types import TileType
from tileopt.dialects.tile.spec import compatible, require
from tileopt.pto_isa.dtypes import HALF_AND_FLOAT, I16, I32, DType

ARITHMETIC = (*HALF_AND_FLOAT, I16, I32)


def alike(op: InstructionOp) -> None:
    """Every tile is row-major in UB, with the output's element type and valid shape."""
    dst = op.tile("dst")
    for tile in (value.type.data for value in op.operands if isinstance(value.type, TileType)):
        require(
            (tile.loc, tile.blayout, tile.slayout) == ("vec", "row_major", "none_box"),
            f"{op.name} works on row-major tiles in vec",
        )
        require(
            tile.dtype is dst.dtype, f"{op.name} needs one element type, found {tile} and {dst}"
        )
        require(compatible(tile.valid, dst.valid), f"{op.name} needs tiles of one valid shape")


def _binary(name: str, summary: str, types: Collection[DType]) -> Instruction:
    ins = (Operand("src0"), Operand("src1"))
    cpp = f"{name.upper()}($dst, $src0, $src1)"
    return Instruction(name, summary, [Form(ins, cpp, types=types, check=alike, in_place=True)])


INSTRUCTIONS = (_binary("tadd", "`src0 + src1`.", ARITHMETIC),)
