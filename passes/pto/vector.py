"""PTO's form of each call that the shared vector lowerings ask for."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import replace

from xdsl.dialects import arith
from xdsl.dialects.builtin import i32

from tileopt.dialects.tile import ComputeOp
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import Index, ceil_div, divides, highest, less, minimum
from tileopt.passes.ascendc import elementwise, gathering, masks, progressions, sorting
from tileopt.passes.ascendc.lanes import lanewise
from tileopt.passes.ascendc.lowering import ScalarValue
from tileopt.passes.ascendc.moves import move, readable, writable
from tileopt.passes.ascendc.view import View, squeeze
from tileopt.passes.pto.lowering import Lower, Primitive, PtoLowering, pitch_of, run
from tileopt.pto_isa.casts import Rounding, holds
from tileopt.pto_isa.dtypes import F32, I16, I32, SIGNED, U32
from tileopt.pto_isa.machine import round_up
from tileopt.pto_isa.records import PATTERNS

_STRIP = 2048
"""How many elements go through a temporary at a time."""


def _covered(views: tuple[View, ...], count: Index | None) -> tuple[View, ...]:
    return views if count is None else tuple(run(view, count) for view in views)


def _lanewise(name: str, *, alike: bool = False) -> Primitive:
    def build(
        b: PtoLowering, *views: View, count: Index | None = None, scalar: ScalarValue | None = None
    ) -> None:
        scalars = [] if scalar is None else [b.number(scalar, views[0].dtype)]
        for dst, *sources in b.matrices(*_covered(views, count), alike=alike):
            b.emit(name, [*sources, *scalars], dst)

    return build


def _copy(b: PtoLowering, dst: View, src: View, count: Index | None = None) -> None:
    """Copy whole blocks. TMOV wants one pitch, and adding an integer zero keeps any bits too."""
    if dst.dtype.bits == 64:
        dst, src = (view.retyped(I32) for view in _covered((dst, src), count))
        count = None
    for out, x in b.matrices(*_covered((dst, src), count), alike=dst.dtype.bits == 8):
        if pitch_of(out) == pitch_of(x):
            b.emit("tmov", [x], out)
        else:
            b.emit("tadds", [x.retyped(I16), b.number(0, I16)], out.retyped(I16))


def _or(b: PtoLowering, dst: View, x: View, y: View) -> None:
    """`x | x` is a masked copy. TOR would need tiles of one pitch for it."""
    if x == y and dst.dtype.bits == 16:
        b.call("adds", dst.retyped(I16), x.retyped(I16), scalar=0)
    else:
        _lanewise("tor", alike=True)(b, dst, x, y)


def _bitwise(name: str) -> Lower:
    """PTO takes bytes as they are, though it writes them in pairs."""

    def lower(b: PtoLowering, op: ComputeOp) -> None:
        if op.dtype.bits > 8:
            elementwise.basic(name)(b, op)
            return
        dst, *sources = squeeze(*map(b.view, (op.out, *op.tiles)))
        sources = [readable(b, source) for source in sources]
        with writable(b, dst, dst.aligned and (dst.slack or divides(2, dst.cols))) as out:
            lanewise(b, name, out, *sources)

    return lower


def _strips(b: PtoLowering, dst: View, src: View, step: Primitive) -> None:
    for point in b.loops(dst.shape[:-1]):
        for col, count in b.spans(dst.cols, _STRIP, "col"):
            step(*(view.at(point).narrow(0, col, count) for view in (dst, src)))


def _reciprocal(b: PtoLowering, dst: View, src: View) -> None:
    """TRECIP fills its output with ones before it reads its input."""

    def through_a_copy(out: View, x: View) -> None:
        with writable(b, out, fits=False) as fresh:
            b.emit("trecip", [x], fresh)

    if b.may_share(dst, src):
        _strips(b, dst, src, through_a_copy)
    else:
        _lanewise("trecip")(b, dst, src)


def _cast(b: PtoLowering, dst: View, src: View, mode: str = Rounding.RINT) -> None:
    """PTO's `NONE` truncates on the way to some integers, so it is kept for exact conversions."""
    if mode == Rounding.NONE and not holds(dst.dtype, src.dtype):
        mode = Rounding.RINT
    for out, x in b.matrices(dst, src):
        b.emit("tcvt", [x], out, rmode=mode.upper(), sat_mode="ON")


def _round(b: PtoLowering, dst: View, src: View) -> None:
    """Only f32 has a conversion to whole numbers of its own type. Each is exact in f16."""

    def through_f32(out: View, x: View) -> None:
        wide, whole = (b.temp(F32, x.shape, name) for name in ("wide", "whole"))
        _cast(b, wide, x, Rounding.NONE)
        _cast(b, whole, wide)
        _cast(b, out, whole)

    if dst.dtype is F32:
        _cast(b, dst, src)
    else:
        _strips(b, dst, src, through_f32)


def _progression(
    b: PtoLowering, dst: View, first: ScalarValue, count: Index, step: ScalarValue | None = None
) -> None:
    """TCI counts in integers, and in steps of one."""
    dst = run(dst, count)
    if not dst.dtype.is_float and step is None:
        b.emit("tci", [b.number(first, dst.dtype)], dst)
        return
    whole = b.temp(I32, [count], "positions") if dst.dtype.is_float else dst
    b.emit("tci", [b.number(0, whole.dtype)], whole)
    if whole is not dst:
        _cast(b, dst, whole)
    if step is not None:
        b.call("muls", dst, dst, scalar=step)
    b.call("adds", dst, dst, scalar=first)


def _gather(b: PtoLowering, dst: View, src: View, offsets: View, base: Index, count: Index) -> None:
    """The offsets count bytes, and TGATHER's indices count elements of one tile."""
    word = SIGNED[dst.dtype.bits]
    table = run(replace(src, dtype=word), buffer_of(src.buffer).bytes // word.size)
    for _ in b.when(less(0, count)):
        indices, tmp = (b.temp(I32, [count], name) for name in ("indices", "gather_tmp"))
        start = base if isinstance(base, int) else b.result(arith.IndexCastOp(b.value(base), i32))
        b.call("adds", tmp, offsets.retyped(I32), scalar=start, count=count)
        b.call("shift_right", indices, tmp, scalar=word.size // 2)
        with _apart(b, run(dst, count).retyped(word), table) as out:
            b.emit("tgather", [table, indices, tmp], out)


def _apart(b: PtoLowering, dst: View, table: View) -> AbstractContextManager[View]:
    """A gather's table reaches to the end of its buffer, and its result may not overlap that."""
    return writable(b, replace(dst, slack=False), not b.may_share(dst, table))


def _gather_mask(b: PtoLowering, op: ComputeOp) -> None:
    """A pattern is a strided view. TGATHER's own patterns need an output with no gaps."""
    if len(op.ins) > 1:
        gathering.LOWERINGS["gather_mask"](b, op)
        return
    pattern, dst, src = PATTERNS[op.options["pattern"]], b.view(op.out), b.view(op.ins[0])
    kept = src.narrow(-1, pattern.first, dst.cols)
    move(b, dst, replace(kept, strides=(*src.strides[:-1], src.strides[-1] * pattern.period)))


def _compare(
    b: PtoLowering, bits: View, *sources: View, mode: str, count: Index, **scalar: ScalarValue
) -> None:
    ins = [*_covered(sources, count), *(b.number(s, sources[0].dtype) for s in scalar.values())]
    b.emit("tcmps" if scalar else "tcmp", ins, run(bits, count // 8), cmpMode=mode)


def _select(
    b: PtoLowering,
    dst: View,
    bits: View,
    *sources: View,
    count: Index,
    scalar: ScalarValue | None = None,
) -> None:
    if scalar is not None:
        sources = (*sources, b.temp(dst.dtype, [count], "otherwise"))
        b.call("duplicate", sources[1], scalar=scalar)
    tmp = b.temp(U32, [U32.block], "select_tmp")
    b.emit("tsel", [run(bits, ceil_div(count, 8)), *_covered(sources, count), tmp], run(dst, count))


def _gather_blocks(b: PtoLowering, dst: View, src: View, offsets: View, repeat: Index) -> None:
    last = sum(((n - 1) * stride for n, stride in zip(src.shape, src.strides, strict=True)), 0)
    # A base moves the view without shortening it, so it may reach past its buffer.
    rest = buffer_of(src.buffer).bytes // src.dtype.size - src.offset
    table = run(src, minimum(round_up(int(highest(last)) + 1, src.dtype.block), rest))
    with _apart(b, run(dst, repeat * dst.dtype.lanes), table) as out:
        b.emit("tgatherb", [table, run(offsets, repeat * 8)], out)


_SAME_NAME = "add adds sub mul muls div max maxs min mins exp abs sqrt rsqrt relu axpy not"
_OTHER_NAME = {
    "ln": "tlog",
    "leaky_relu": "tlrelu",
    "shift_left": "tshls",
    "shift_right": "tshrs",
    "duplicate": "texpands",
}

PRIMITIVES: dict[str, Primitive] = {
    **{name: _lanewise(f"t{name}") for name in _SAME_NAME.split()},
    **{name: _lanewise(instruction) for name, instruction in _OTHER_NAME.items()},
    "and": _lanewise("tand", alike=True),
    "or": _or,
    "data_copy": _copy,
    "reciprocal": _reciprocal,
    "cast": _cast,
    "round": _round,
    "create_vec_index": _progression,
    "arith_progression": _progression,
    "gather": _gather,
    "gatherb": _gather_blocks,
    "compare": _compare,
    "compare_scalar": _compare,
    "select": _select,
}

LOWERINGS: dict[str, Lower] = {
    **elementwise.LOWERINGS,
    **gathering.LOWERINGS,
    **masks.LOWERINGS,
    **progressions.LOWERINGS,
    **sorting.LOWERINGS,
    **{f"bitwise_{name}": _bitwise(name) for name in ("and", "or", "not")},
    "round": elementwise.rounding(elementwise.basic("round")),
    "clamp_min": elementwise.basic("maxs"),
    "clamp_max": elementwise.basic("mins"),
    "gather_mask": _gather_mask,
}
