"""The rules that PTO's vector instructions share, and a short way to state a form with them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import Any

from xdsl.dialects.builtin import IntegerAttr
from xdsl.utils.hints import isa

from tileopt.dialects.diagnostics import listing
from tileopt.dialects.effects import Mode
from tileopt.dialects.pto.spec import Form, InstructionOp, Operand
from tileopt.dialects.pto.types import Tile, TileType
from tileopt.dialects.tile.spec import compatible, require
from tileopt.pto_isa.dtypes import BITS_8, BITS_16, BITS_32, HALF_AND_FLOAT, I16, I32, DType

Rule = Callable[[InstructionOp], None]

ARITHMETIC = (*HALF_AND_FLOAT, I16, I32)
WIDE = (*BITS_16, *BITS_32)
ANY = (*BITS_8, *WIDE)

SRC, SRC0, SRC1 = Operand("src"), Operand("src0"), Operand("src1")
SCALAR = Operand("scalar", "scalar")
TMP = Operand("tmp", mode=Mode.WRITE)


def form(
    name: str,
    ins: Collection[Operand],
    types: Collection[DType] | None,
    /,
    *rules: Rule,
    **fields: Any,
) -> Form:
    """A form on tiles in vec. Unless `cpp` is given, it is the call `NAME(dst, ins...)`."""

    def check(op: InstructionOp) -> None:
        for operand, tile in _tiles(op, ()):
            require(tile.loc == "vec", f"{operand} of {op.name} must be in vec, found {tile}")
        for rule in rules:
            rule(op)

    fields.setdefault("cpp", call(name, ins))
    return Form(tuple(ins), types=types, check=check, **fields)


def call(name: str, ins: Collection[Operand], *more: str) -> str:
    return f"{name.upper()}({', '.join(['$dst', *(f'${o.name}' for o in ins), *more])})"


def number(op: InstructionOp, option: str) -> int:
    """An integer or boolean option, which is 0 unless given."""
    return attr.value.data if isa(attr := op.properties.get(option), IntegerAttr) else 0


def _tiles(op: InstructionOp, names: Collection[str]) -> Iterator[tuple[str, Tile]]:
    """Those of the named tiles that the form has, or with no names all of them but scratch."""
    for name, value in op.named.items():
        if isinstance(value.type, TileType) and (name in names if names else name != "tmp"):
            yield name, value.type.data


def _shown(tile: Tile) -> str:
    return "x".join("?" if extent is None else str(extent) for extent in tile.valid)


def row_major(*names: str) -> Rule:
    def rule(op: InstructionOp) -> None:
        for name, tile in _tiles(op, names):
            require(
                (tile.loc, tile.blayout, tile.slayout) == ("vec", "row_major", "none_box"),
                f"{name} of {op.name} must be row-major in vec, without boxes",
            )

    return rule


def _agree(
    what: str, part: Callable[[Tile], Any], same: Callable[[Any, Any], bool]
) -> Callable[..., Rule]:
    def make(*names: str) -> Rule:
        def rule(op: InstructionOp) -> None:
            *others, (last, model) = _tiles(op, names)
            for name, tile in others:
                require(
                    same(part(tile), part(model)),
                    f"{name} and {last} of {op.name} need {what}, found {tile} "
                    f"(valid {_shown(tile)}) and {model} (valid {_shown(model)})",
                )

        return rule

    return make


one_type = _agree("one element type", lambda t: t.dtype, lambda a, b: a is b)
one_width = _agree("elements of one size", lambda t: t.dtype.bits, lambda a, b: a == b)
one_tile_type = _agree("one tile type", lambda t: t, lambda a, b: a == b)
one_capacity = _agree("one capacity", lambda t: (t.rows, t.cols), compatible)
one_shape = _agree("one valid shape", lambda t: t.valid, compatible)
same_rows = _agree("the same valid rows", lambda t: t.valid[:1], compatible)
same_cols = _agree("the same valid columns", lambda t: t.valid[1:], compatible)

ALIKE = (row_major(), one_type(), one_shape())


def typed(name: str, types: Collection[DType]) -> Rule:
    def rule(op: InstructionOp) -> None:
        found = op.tile(name).dtype
        require(found in types, f"{name} of {op.name} holds {listing(types)}, found {found}")

    return rule


def one_row(*names: str) -> Rule:
    def rule(op: InstructionOp) -> None:
        for name, tile in _tiles(op, names):
            require(tile.rows == 1, f"{name} of {op.name} must be one row, found {tile}")

    return rule


def on_integers(op: InstructionOp) -> bool:
    return not op.dtype.is_float


def is_column(tile: Tile) -> bool:
    return (tile.blayout, tile.slayout, tile.cols) == ("col_major", "none_box", 1)
