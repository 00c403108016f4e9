"""PTO's instructions that spread a column or a row over the output's valid region."""

from __future__ import annotations

from collections.abc import Collection

from tileopt.dialects.pto.rules import (
    ANY,
    ARITHMETIC,
    SRC,
    SRC0,
    SRC1,
    TMP,
    form,
    one_shape,
    one_type,
    row_major,
    same_cols,
    same_rows,
)
from tileopt.dialects.pto.spec import Instruction, InstructionOp
from tileopt.dialects.tile.spec import require
from tileopt.pto_isa.dtypes import HALF_AND_FLOAT, DType

_OPERATIONS: dict[str, tuple[str, Collection[DType]]] = {
    "add": ("`src0 + src1`", ARITHMETIC),
    "sub": ("`src0 - src1`", ARITHMETIC),
    "mul": ("`src0 * src1`", ARITHMETIC),
    "div": ("`src0 / src1`", HALF_AND_FLOAT),
    "max": ("The larger of `src0` and `src1`", ARITHMETIC),
    "min": ("The smaller of `src0` and `src1`", ARITHMETIC),
    "expdif": ("`exp(src0 - src1)`", HALF_AND_FLOAT),
}


def _spreads(op: InstructionOp) -> None:
    tile = op.tile("src1")
    by_rows = tile.blayout == "row_major"
    require(
        tile.v_col in (None, tile.dtype.block if by_rows else 1)
        and not (by_rows and "tmp" in op.named),
        f"src1 of {op.name} must be one column-major column, or without tmp 32 bytes of each row",
    )


def _by_row(operation: str, meaning: str, types: Collection[DType]) -> Instruction:
    name = f"trowexpand{operation}"
    rules = row_major("src0", "dst"), one_type(), same_rows(), one_shape("src0", "dst"), _spreads
    return Instruction(
        name,
        f"{meaning}, where `src1` is a column, or 32 bytes for each row, repeated along the rows. "
        "`tmp` takes 256 bytes for every 8 rows.",
        [
            form(name, [SRC0, SRC1], types, *rules),
            form(name, [SRC0, SRC1, TMP], types, *rules, name="scratch"),
        ],
    )


def _by_column(operation: str, meaning: str, types: Collection[DType]) -> Instruction:
    name = f"tcolexpand{operation}"
    return Instruction(
        name,
        f"{meaning}, where the first row of `src1` stands for every row.",
        [form(name, [SRC0, SRC1], types, row_major(), one_type())],
    )


INSTRUCTIONS = (
    Instruction(
        "trowexpand",
        "Fills each row with the first element of that row of `src`.",
        [
            form(
                "trowexpand",
                [SRC],
                ANY,
                row_major("dst"),
                one_type(),
                same_rows(),
                uses_scalar_pipe=True,
            )
        ],
    ),
    Instruction(
        "tcolexpand",
        "Copies the first row of `src` to each row.",
        [form("tcolexpand", [SRC], ANY, row_major(), one_type(), same_cols())],
    ),
    *(_by_row(name, *rest) for name, rest in _OPERATIONS.items()),
    *(_by_column(name, *rest) for name, rest in _OPERATIONS.items() if name != "expdif"),
)
