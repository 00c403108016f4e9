"""PTO's vector instructions that move, pad, number or print elements."""

from __future__ import annotations

from xdsl.dialects.builtin import IntegerAttr

from tileopt.dialects.pto.attributes import word_of, words
from tileopt.dialects.pto.rules import (
    ANY,
    SRC,
    SRC0,
    SRC1,
    TMP,
    WIDE,
    form,
    number,
    one_capacity,
    one_row,
    one_shape,
    one_type,
    one_width,
    row_major,
    same_rows,
    typed,
)
from tileopt.dialects.pto.spec import Form, Instruction, InstructionOp, Operand
from tileopt.dialects.tile.spec import require
from tileopt.pto_isa.dtypes import HALF_AND_FLOAT, I16, I32, U16, U32
from tileopt.pto_isa.machine import Pipe

PATTERNS = ("P0101", "P1010", "P0001", "P0010", "P0100", "P1000", "P1111")
MaskPatternAttr = words("mask_pattern", PATTERNS)
ATTRIBUTES = (MaskPatternAttr,)

_WORDS = (I16, U16, I32, U32)


def pattern_of(op: InstructionOp) -> str:
    return word_of(op.properties.get("maskPattern"), "P1111")


def _gather_pattern(op: InstructionOp) -> str:
    return f"TGATHER<decltype($dst), decltype($src), MaskPattern::{pattern_of(op)}>($dst, $src)"


def _tci(op: InstructionOp) -> str:
    return f"TCI<decltype($dst), $T, {int(number(op, 'descending') != 0)}>($dst, $start)"


def _ttri(op: InstructionOp) -> str:
    return f"TTRI<decltype($dst), {int(number(op, 'upperOrLower') != 0)}>($dst, $diagonal)"


def _has_pad(op: InstructionOp) -> None:
    require(op.tile("dst").pad != 0, f"the type of dst of {op.name} needs a pad")


def _pads_bytes(op: InstructionOp) -> bool:
    """The vector unit cannot mask single bytes, so the scalar unit pads those."""
    return op.dtype.bits == 8


def _fillpad(name: str, summary: str) -> Instruction:
    rules = row_major(), one_width(), one_capacity(), _has_pad
    only = form(name, [SRC], ANY, *rules, uses_scalar_pipe=_pads_bytes)
    return Instruction(name, summary, [only])


INSTRUCTIONS = (
    Instruction(
        "ttrans",
        "Transposes the valid region of `src`. `tmp` takes the result, with its rows rounded up to "
        "a block and its columns to 16, or to 32 for 8-bit elements.",
        [form("ttrans", [SRC, TMP], ANY, row_major(), one_width(), uses_scalar_pipe=True)],
    ),
    Instruction(
        "tgather",
        "The elements of `src` at `indices`, which count from its first element, or those in "
        "the columns that `maskPattern` picks, packed without gaps. For 16-bit elements `tmp` "
        "takes 4 bytes for each element of the capacity of `dst`.",
        [
            form(
                "tgather",
                [SRC, Operand("indices"), TMP],
                WIDE,
                row_major(),
                one_type("src", "dst"),
                typed("indices", (I32, U32)),
                one_type("indices", "tmp"),
                one_shape("indices", "tmp"),
            ),
            form(
                "tgather",
                [SRC],
                WIDE,
                row_major(),
                one_width(),
                cpp=_gather_pattern,
                name="pattern",
            ),
        ],
        {"maskPattern": MaskPatternAttr},
    ),
    Instruction(
        "tgatherb",
        "The 32-byte blocks of `src` at the byte `offsets`. It writes whole 256-byte repeats.",
        [
            form(
                "tgatherb",
                [SRC, Operand("offsets")],
                ANY,
                row_major(),
                typed("offsets", (I32, U32)),
            )
        ],
    ),
    Instruction(
        "tci",
        "Counts up from `start` along one row, or down if `descending`. The scalar unit does it.",
        [form("tci", [Operand("start", "integer")], _WORDS, one_row(), cpp=_tci, pipe=Pipe.S)],
        {"descending": IntegerAttr},
    ),
    Instruction(
        "ttri",
        "1 where `column - row` is at most `diagonal`, or with `upperOrLower = 1` at least that, "
        "and 0 elsewhere.",
        [
            form(
                "ttri",
                [Operand("diagonal", "integer")],
                (*HALF_AND_FLOAT, *_WORDS),
                row_major(),
                cpp=_ttri,
            )
        ],
        {"upperOrLower": IntegerAttr},
    ),
    Instruction(
        "tconcat",
        "The valid columns of `src0` and then those of `src1`.",
        [
            form(
                "tconcat",
                [SRC0, SRC1],
                ANY,
                row_major(),
                one_type(),
                same_rows(),
                uses_scalar_pipe=True,
                scalar_events=((Pipe.V, Pipe.S), (Pipe.MTE2, Pipe.S)),
            )
        ],
    ),
    _fillpad("tfillpad", "Copies the valid region of `src`, and fills the rest with `dst`'s pad."),
    _fillpad("tfillpad_inplace", "Fills `dst` with its pad outside the valid region of `src`."),
    Instruction(
        "tprint",
        "Prints a tile in a debug build. The simulator reads it and prints nothing.",
        [Form([SRC], "TPRINT($src)", outs=())],
    ),
)
