"""PTO's comparisons, and selection by their masks: a bit for each element, a row for each row."""

from __future__ import annotations

from tileopt.dialects.pto.attributes import word_of, words
from tileopt.dialects.pto.rules import (
    SCALAR,
    SRC,
    SRC0,
    SRC1,
    TMP,
    WIDE,
    call,
    form,
    one_shape,
    one_tile_type,
    one_type,
    row_major,
    same_rows,
    typed,
)
from tileopt.dialects.pto.spec import Instruction, InstructionOp, Operand
from tileopt.dialects.tile.spec import require
from tileopt.pto_isa.dtypes import HALF_AND_FLOAT, I32, U8

CmpModeAttr = words("cmp", ("eq", "ne", "lt", "le", "gt", "ge"), opaque=True)
ATTRIBUTES = (CmpModeAttr,)

_COMPARED = (*HALF_AND_FLOAT, I32)


def comparison_of(op: InstructionOp) -> str:
    return word_of(op.properties.get("cmpMode"), "eq")


def _makes_a_mask(op: InstructionOp) -> None:
    typed("dst", [U8])(op)
    # For any other mode the library silently tests integers for equality.
    require(
        op.dtype.is_float or comparison_of(op) in ("eq", "ne"),
        f"{op.name} compares {op.dtype} only by eq or ne, found {comparison_of(op)}",
    )


def _compare(op: InstructionOp) -> str:
    return call(op.instruction.name, op.form.ins, f"CmpMode::{comparison_of(op).upper()}")


INSTRUCTIONS = (
    Instruction(
        "tcmp",
        "Sets a bit of `dst` for each element at which `src0` and `src1` satisfy `cmpMode`. "
        "It writes the bits of whole 256-byte repeats, and for `ne` whole rows.",
        [
            form(
                "tcmp",
                [SRC0, SRC1],
                _COMPARED,
                row_major(),
                same_rows(),
                one_type("src0", "src1"),
                one_shape("src0", "src1"),
                _makes_a_mask,
                cpp=_compare,
            )
        ],
        {"cmpMode": CmpModeAttr},
    ),
    Instruction(
        "tcmps",
        "Sets a bit of `dst` for each element at which `src` and `scalar` satisfy `cmpMode`. "
        "It writes the bits of whole 256-byte repeats, and for `ne` whole rows.",
        [
            form(
                "tcmps",
                [SRC, SCALAR],
                _COMPARED,
                row_major(),
                same_rows(),
                _makes_a_mask,
                cpp=_compare,
            )
        ],
        {"cmpMode": CmpModeAttr},
    ),
    Instruction(
        "tsel",
        "`src0` where the bit of `mask` is set, and `src1` elsewhere. `tmp` takes 32 bytes.",
        [
            form(
                "tsel",
                [Operand("mask"), SRC0, SRC1, TMP],
                None,
                row_major(),
                one_tile_type("src0", "src1", "dst"),
                typed("dst", WIDE),
            )
        ],
    ),
)
