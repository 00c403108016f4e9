"""PTO's sorts. A sorted list is pairs of 8 bytes: a value, and in the last four its index."""

from __future__ import annotations

from tileopt.dialects.pto.rules import SRC, TMP, form, one_type, row_major, typed
from tileopt.dialects.pto.spec import Instruction, Operand
from tileopt.pto_isa.dtypes import HALF_AND_FLOAT, U32

_IDX = Operand("idx")
_SORTS = (row_major(), one_type("src", "dst"), typed("idx", [U32]))

INSTRUCTIONS = (
    Instruction(
        "tsort32",
        "Sorts each 32 elements of a row, largest first, into pairs with their elements of `idx`.",
        [
            form("tsort32", [SRC, _IDX], HALF_AND_FLOAT, *_SORTS),
            form("tsort32", [SRC, _IDX, TMP], HALF_AND_FLOAT, *_SORTS, name="scratch"),
        ],
    ),
    Instruction(
        "tmrgsort",
        "Merges each four sorted lists of `length` elements in a row into one.",
        [
            form(
                "tmrgsort",
                [SRC, Operand("length", "integer")],
                HALF_AND_FLOAT,
                row_major(),
                one_type(),
            )
        ],
    ),
)
