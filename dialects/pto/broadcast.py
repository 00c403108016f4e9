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
from tileopt.dialects.tile.spec import compatible, require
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
    """One source has the shape of the output, and the other holds a value or a block a row."""
    first = op.tile("src0")
    is_wide = first.blayout == "row_major" and compatible(first.valid, op.tile("dst").valid)
    wide, narrow = ("src0", "src1") if is_wide else ("src1", "src0")
    row_major(wide, "dst")(op)
    one_shape(wide, "dst")(op)
    tile, block = op.tile(narrow), op.dtype.block
    is_column = tile.blayout == "col_major" and tile.v_col in (None, 1)
    is_blocks = tile.blayout == "row_major" and tile.cols == block and tile.v_col in (None, block)
    require(
        is_column or (is_blocks and "tmp" not in op.named),
        f"{narrow} of {op.name} must be one column-major column, or without tmp 32 bytes a row",
    )


def _reads_scalars(op: InstructionOp) -> bool:
    """Whether the scalar unit fetches each row's value. It need not to fill one block a row."""
    src, dst = op.tile("src"), op.tile("dst")
    is_whole = src.valid == (src.rows, src.cols) and dst.valid == (dst.rows, dst.cols)
    return not (is_whole and src.cols == 1 and dst.cols == op.dtype.block and op.dtype.bits > 8)


def _by_row(operation: str, meaning: str, types: Collection[DType]) -> Instruction:
    name = f"trowexpand{operation}"
    rules = one_type(), same_rows(), _spreads
    return Instruction(
        name,
        f"{meaning}, where one source is a column, or 32 bytes a row, repeated along the rows. A "
        "column goes through `tmp`, 256 bytes for every 8 rows, or else the last 8 KiB of UB.",
        [
            form(name, [SRC0, SRC1], types, *rules, in_place=True),
            form(name, [SRC0, SRC1, TMP], types, *rules, name="scratch"),
        ],
    )


def _by_column(operation: str, meaning: str, types: Collection[DType]) -> Instruction:
    name = f"tcolexpand{operation}"
    return Instruction(
        name,
        f"{meaning}, where one source is a row that stands for every row.",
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
                uses_scalar_pipe=_reads_scalars,
                fetches=True,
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
