"""PTO's elementwise instructions. They work over the output's valid region."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from tileopt.dialects.effects import Mode
from tileopt.dialects.pto.rules import (
    ALIKE,
    ANY,
    ARITHMETIC,
    SCALAR,
    SRC,
    SRC0,
    SRC1,
    TMP,
    Rule,
    form,
    on_integers,
    one_shape,
    one_tile_type,
    one_type,
    row_major,
)
from tileopt.dialects.pto.spec import Form, Instruction, InstructionOp, Operand
from tileopt.dialects.tile.spec import require
from tileopt.pto_isa.dtypes import BITS_8, F32, HALF_AND_FLOAT, I16, I32, U16, U32, DType
from tileopt.pto_isa.machine import Pipe

_WORDS = (I16, U16, I32, U32)
_INTEGERS = (*BITS_8, *_WORDS)
_ONE, _TWO, _WITH_SCALAR = (SRC,), (SRC0, SRC1), (SRC, SCALAR)
_SHIFTED = (SRC, Operand("scalar", "integer"))


def _map(
    name: str,
    summary: str,
    ins: Collection[Operand],
    types: Collection[DType],
    *rules: Rule,
    **fields: Any,
) -> Instruction:
    fields.setdefault("in_place", True)
    return Instruction(name, summary, [form(name, ins, types, *ALIKE, *rules, **fields)])


def _texpands(op: InstructionOp) -> str:
    """The library fills a tile as one run if its type states the length of its valid lines, even
    where they have gaps. So such a tile is filled through an alias that does not state it."""
    tile = op.tile("dst")
    by_rows = tile.blayout == "row_major"
    lines, length, pitch = (
        (tile.v_row, tile.v_col, tile.cols) if by_rows else (tile.v_col, tile.v_row, tile.rows)
    )
    if tile.loc != "vec" or lines == 1 or length in (None, pitch):
        return "TEXPANDS($dst, $scalar)"
    layout = f"BLayout::{'Row' if by_rows else 'Col'}Major"
    return (
        f"Tile<TileType::Vec, $T, {tile.rows}, {tile.cols}, {layout}, -1, -1> "
        "@lines($dst.GetValidRow(), $dst.GetValidCol()); "
        "TRESHAPE(@lines, $dst); TEXPANDS(@lines, $scalar)"
    )


def _accumulates(op: InstructionOp) -> None:
    src, dst = op.tile("src").dtype, op.tile("dst").dtype
    require(dst in (src, F32), f"{op.name} cannot add {src} to {dst}")


def _fill_pipe(op: InstructionOp) -> Pipe:
    return Pipe.MTE2 if op.tile("dst").loc == "mat" else Pipe.V


def _check_fill(op: InstructionOp) -> None:
    dst = op.tile("dst")
    require(dst.loc in ("vec", "mat"), f"dst of {op.name} must be in vec or mat, found {dst}")


INSTRUCTIONS = (
    _map("tadd", "`src0 + src1`.", _TWO, ARITHMETIC),
    _map("tsub", "`src0 - src1`.", _TWO, ARITHMETIC),
    _map("tmul", "`src0 * src1`.", _TWO, ARITHMETIC),
    _map("tdiv", "`src0 / src1`.", _TWO, HALF_AND_FLOAT),
    _map("tmax", "The larger of `src0` and `src1`.", _TWO, ARITHMETIC),
    _map("tmin", "The smaller of `src0` and `src1`.", _TWO, ARITHMETIC),
    _map("tadds", "`src + scalar`.", _WITH_SCALAR, ARITHMETIC),
    _map("tsubs", "`src - scalar`.", _WITH_SCALAR, ARITHMETIC),
    _map("tmuls", "`src * scalar`.", _WITH_SCALAR, ARITHMETIC),
    _map("tmaxs", "The larger of `src` and `scalar`.", _WITH_SCALAR, ARITHMETIC),
    _map("tmins", "The smaller of `src` and `scalar`.", _WITH_SCALAR, ARITHMETIC),
    Instruction(
        "tdivs",
        "`src / scalar` or `scalar / src`, in the order written. In place, the first multiplies "
        "floats by `1 / scalar`, which rounds twice. The second cannot work in place.",
        [
            form("tdivs", ins, ARITHMETIC, *ALIKE, uses_scalar_pipe=on_integers, name=name)
            for name, ins in (("plain", _WITH_SCALAR), ("reversed", (SCALAR, SRC)))
        ],
    ),
    _map("texp", "`e` to the power of `src`.", _ONE, HALF_AND_FLOAT),
    _map("tlog", "The natural logarithm of `src`.", _ONE, HALF_AND_FLOAT),
    _map("tsqrt", "The square root of `src`.", _ONE, HALF_AND_FLOAT),
    Instruction(
        "trsqrt",
        "`1 / sqrt(src)`. Without `tmp`, of 32 bytes, a device gives only a coarse estimate.",
        [
            form("trsqrt", _ONE, HALF_AND_FLOAT, *ALIKE, in_place=True),
            form("trsqrt", (SRC, TMP), HALF_AND_FLOAT, *ALIKE, name="precise"),
        ],
    ),
    _map(
        "trecip",
        "`1 / src`. It cannot work in place.",
        _ONE,
        ARITHMETIC,
        in_place=False,
        uses_scalar_pipe=on_integers,
    ),
    _map("tabs", "The magnitude of `src`.", _ONE, HALF_AND_FLOAT),
    _map("tneg", "`src * -1`.", _ONE, ARITHMETIC),
    _map("trelu", "The larger of `src` and 0.", _ONE, (*HALF_AND_FLOAT, I32)),
    _map("tlrelu", "`src`, times `scalar` where it is negative.", _WITH_SCALAR, HALF_AND_FLOAT),
    Instruction(
        "taxpy",
        "Adds `src * scalar` to `dst`, which has the type of `src` or is f32.",
        [
            form(
                "taxpy",
                _WITH_SCALAR,
                HALF_AND_FLOAT,
                row_major(),
                one_shape(),
                _accumulates,
                outs=[Operand("dst", mode=Mode.UPDATE)],
            )
        ],
    ),
    _map("tand", "`src0 & src1`, on tiles of one type.", _TWO, _INTEGERS, one_tile_type()),
    _map("tor", "`src0 | src1`, on tiles of one type.", _TWO, _INTEGERS, one_tile_type()),
    _map(
        "txor",
        "`src0 ^ src1`. `tmp` is like `dst`, and neither may overlap another operand.",
        (*_TWO, TMP),
        _INTEGERS,
        row_major("tmp"),
        one_type("tmp", "dst"),
        one_shape("tmp", "dst"),
        in_place=False,
    ),
    _map("tnot", "`~src`.", _ONE, _INTEGERS),
    _map("tshls", "`src << scalar`.", _SHIFTED, _WORDS),
    _map("tshrs", "`src >> scalar`, which keeps the sign of a signed type.", _SHIFTED, _WORDS),
    Instruction(
        "texpands",
        "Fills the valid region of a `vec` tile, or the capacity of a `mat` tile, with `scalar`.",
        [Form([SCALAR], _texpands, types=ANY, pipe=_fill_pipe, check=_check_fill)],
    ),
    _map(
        "taddc",
        "`(src0 + src1) + src2`, as two additions. `dst` may not overlap `src2`.",
        (*_TWO, Operand("src2")),
        ARITHMETIC,
        cpp="TADD($dst, $src0, $src1); pipe_barrier(PIPE_V); TADD($dst, $dst, $src2)",
        in_place=False,
    ),
    _map(
        "trem",
        "`src0 - floor(src0 / src1) * src1`, which has the sign of `src1`. `tmp` takes a row "
        "of `dst` and 256 bytes.",
        (*_TWO, TMP),
        (F32,),
        in_place=False,
    ),
    _map(
        "trems",
        "`src - floor(src / scalar) * scalar`, which has the sign of `scalar`. `tmp` takes a row.",
        (*_WITH_SCALAR, TMP),
        (F32,),
        in_place=False,
    ),
    Instruction(
        "tpartmul",
        "`src0 * src1` where both are valid. One has the valid shape of `dst`, and is copied "
        "where the other is not valid.",
        [form("tpartmul", _TWO, ARITHMETIC, row_major(), one_type())],
    ),
)
