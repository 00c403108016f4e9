"""PTO's sorts. A sorted list is records of 8 bytes: a value, and in the last four its index."""

from __future__ import annotations

from xdsl.dialects.builtin import IntegerAttr

from tileopt.dialects.pto.rules import SRC, TMP, form, number, one_row, one_type, row_major, typed
from tileopt.dialects.pto.spec import Form, Instruction, InstructionOp, Operand
from tileopt.pto_isa.dtypes import HALF_AND_FLOAT, U32

_IDX = Operand("idx")
_SORTS = (row_major(), one_type("src", "dst"), typed("idx", [U32]))
_MERGES = (row_major(), one_type(), one_row())


def _merge_lists(op: InstructionOp) -> str:
    tiles = ["$dst", "$tmp", *(f"${operand.name}" for operand in op.form.ins[:-1])]
    types = ", ".join(f"decltype({tile})" for tile in tiles)
    exhausted = "true" if number(op, "exhausted") else "false"
    return (
        "MrgSortExecutedNumList @executed; "
        f"TMRGSORT<{types}, {exhausted}>($dst, @executed, {', '.join(tiles[1:])})"
    )


def _lists(count: int) -> Form:
    return form(
        "tmrgsort",
        [*(Operand(f"src{i}") for i in range(count)), TMP],
        HALF_AND_FLOAT,
        *_MERGES,
        one_row("tmp"),
        one_type("tmp", "dst"),
        cpp=_merge_lists,
        name=f"lists{count}",
    )


INSTRUCTIONS = (
    Instruction(
        "tsort32",
        "Sorts each 32 elements of a row, largest first, into records with their elements of "
        "`idx`, of which one row may serve all. A shorter last run is sorted only with `tmp`, "
        "which takes a row rounded up to 32.",
        [
            form("tsort32", [SRC, _IDX], HALF_AND_FLOAT, *_SORTS),
            form("tsort32", [SRC, _IDX, TMP], HALF_AND_FLOAT, *_SORTS, name="scratch"),
        ],
    ),
    Instruction(
        "tmrgsort",
        "Merges each four sorted lists of `length` elements in a row. Or merges two to four "
        "lists through a `tmp` that holds them all, and if `exhausted` stops where one ends.",
        [
            form("tmrgsort", [SRC, Operand("length", "integer")], HALF_AND_FLOAT, *_MERGES),
            *map(_lists, (2, 3, 4)),
        ],
        {"exhausted": IntegerAttr},
    ),
)
