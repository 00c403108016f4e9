"""Ops that pick elements or blocks out of a tile."""

from __future__ import annotations

from math import prod

from tileopt.dialects.tile.spec import ComputeOp, Input, Option, Spec, compatible, require
from tileopt.dialects.types import Buffer, buffer_of
from tileopt.pto_isa.dtypes import BITS_8, BITS_16, BITS_32, I32, U32, WHOLE_BYTES
from tileopt.pto_isa.machine import BLOCK
from tileopt.pto_isa.records import PATTERNS

_KEEP_ALL = "P1111"


def _source_and_output(op: ComputeOp) -> tuple[Buffer, Buffer]:
    src, out = buffer_of(op.ins[0]), buffer_of(op.out)
    require(
        src.dtype is out.dtype,
        f"{op.name} keeps the element type, found {src.dtype} and {out.dtype}",
    )
    for tile in map(buffer_of, (*op.ins, op.out)):
        require(tile.rank > 0, f"{op.name} needs tiles with at least one axis, found {tile}")
    return src, out


def _indexed(op: ComputeOp, each: int) -> None:
    """Checks an op whose second input has an entry for `each` elements of the output."""
    src, out = _source_and_output(op)
    picks, name = buffer_of(op.ins[1]), op.spec.inputs[1].name
    require(
        picks.dtype in (U32, I32), f"{name} of {op.name} must be ui32 or i32, found {picks.dtype}"
    )
    *rows, cols = picks.shape
    require(
        compatible((*rows, cols and cols * each), out.shape),
        f"{op.name} gives {each} of {out.dtype} for each of its {name}, along the last axis, so "
        f"{picks} does not give {out}",
    )
    base, unit = op.options.get("base", 0), each * src.dtype.size
    require(base % unit == 0, f"base of {op.name} must be a multiple of {unit}, found {base}")
    if src.is_static:
        size = src.dtype.bytes(prod(src.static_shape))
        require(
            base + unit <= size,
            f"{op.name} reads {unit} bytes from byte {base} or later, but {src} has {size}",
        )


def _gather_mask(op: ComputeOp) -> None:
    pattern = op.options["pattern"]
    if len(op.ins) > 1:
        require(pattern == _KEEP_ALL, "tile.gather_mask takes indices or a pattern, not both")
        _indexed(op, 1)
        return
    src, out = _source_and_output(op)
    *rows, cols = src.shape
    kept = cols and PATTERNS[pattern].kept(cols)
    require(
        compatible((*rows, kept), out.shape),
        f"{pattern} keeps {'some' if kept is None else kept} elements of each row of {src}, "
        f"which does not give {out}",
    )


_OFFSETS = (Input("src"), Input("offsets"))
_BASE = (Option("base", range(2**31), 0),)
_ELEMENTS = (*BITS_8, *BITS_16, *BITS_32)

SPECS = (
    Spec(
        "gather",
        "For each of `offsets`, the element that starts `base` plus that many bytes into `src`, "
        "taken as dense and row-major. Offsets are ui32 or i32, and each must name an element.",
        _OFFSETS,
        _ELEMENTS,
        lambda op: _indexed(op, 1),
        _BASE,
        example="16x64xT, 128xui32 -> 128xT",
        observes_layout=True,
    ),
    Spec(
        "gatherb",
        f"Like `tile.gather`, but each offset names a whole block of {BLOCK} bytes and is a "
        "multiple of that. The blocks follow one another along the output's last axis.",
        _OFFSETS,
        WHOLE_BYTES,
        lambda op: _indexed(op, buffer_of(op.out).dtype.block),
        _BASE,
        example="16x64xf32, 16xui32 -> 128xf32",
        observes_layout=True,
    ),
    Spec(
        "gather_mask",
        "The elements of each row of `src` that `pattern` keeps: it repeats along the row, and "
        "its last digit is for the first element. With `indices`, which are ui32 or i32, it is "
        "instead the elements at those row-major positions of all of `src`.",
        (Input("src"), Input("indices", optional=True)),
        _ELEMENTS,
        _gather_mask,
        (Option("pattern", tuple(PATTERNS), _KEEP_ALL),),
        example="4x64xT -> 4x32xT pattern = P0101",
    ),
)
