"""PTO's reductions. They work over the source's valid region."""

from __future__ import annotations

from xdsl.dialects.builtin import IntegerAttr

from tileopt.dialects.pto.rules import (
    ARITHMETIC,
    SRC,
    TMP,
    call,
    form,
    is_column,
    number,
    on_integers,
    one_type,
    row_major,
    same_cols,
    same_rows,
    typed,
)
from tileopt.dialects.pto.spec import Instruction, InstructionOp
from tileopt.pto_isa.dtypes import HALF_AND_FLOAT, I32, U32


def _takes_a_column(op: InstructionOp) -> None:
    if not is_column(op.tile("dst")):
        row_major("dst")(op)


_ALONG_ROWS = (row_major("src", "tmp"), _takes_a_column, same_rows())
_ALONG_COLUMNS = (row_major("src", "tmp", "dst"), same_cols())
_INDICES = typed("dst", (I32, U32))


def _row(name: str, what: str) -> Instruction:
    return Instruction(
        name,
        f"The {what} of each row, in the first column of `dst`. `tmp` is like `src`.",
        [
            form(
                name,
                [SRC, TMP],
                ARITHMETIC,
                *_ALONG_ROWS,
                one_type(),
                uses_scalar_pipe=on_integers,
            )
        ],
    )


def _column(name: str, what: str) -> Instruction:
    summary = f"The {what} of each column, in the first row of `dst`."
    return Instruction(name, summary, [form(name, [SRC], ARITHMETIC, *_ALONG_COLUMNS, one_type())])


def _tcolsum(op: InstructionOp) -> str:
    return call("tcolsum", op.form.ins, "true" if number(op, "isBinary") else "false")


INSTRUCTIONS = (
    _row("trowsum", "sum"),
    _row("trowmax", "largest element"),
    _row("trowmin", "smallest element"),
    Instruction(
        "tcolsum",
        "The sum of each column, in the first row of `dst`. Rows are added in order, or with "
        "`isBinary` in pairs, through a `tmp` of half as many rows.",
        [
            form("tcolsum", [SRC], ARITHMETIC, *_ALONG_COLUMNS, one_type()),
            form(
                "tcolsum",
                [SRC, TMP],
                ARITHMETIC,
                *_ALONG_COLUMNS,
                one_type(),
                cpp=_tcolsum,
                name="scratch",
            ),
        ],
        {"isBinary": IntegerAttr},
    ),
    _column("tcolmax", "largest element"),
    _column("tcolmin", "smallest element"),
    Instruction(
        "trowargmax",
        "The column of each row's first largest element, in the first column of `dst`.",
        [
            form(
                "trowargmax",
                [SRC, TMP],
                HALF_AND_FLOAT,
                *_ALONG_ROWS,
                _INDICES,
                uses_scalar_pipe=True,
            )
        ],
    ),
    Instruction(
        "tcolargmax",
        "The row of each column's first largest element, in the first row of `dst`.",
        [
            form(
                "tcolargmax",
                [SRC, TMP],
                HALF_AND_FLOAT,
                *_ALONG_COLUMNS,
                one_type("src", "tmp"),
                _INDICES,
            )
        ],
    ),
)
