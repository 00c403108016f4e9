"""Lowers the gathers."""

from __future__ import annotations

from dataclasses import replace
from math import prod

from tileopt.dialects.tile import ComputeOp
from tileopt.passes.algorithms.expr import Index, divides, highest, less
from tileopt.passes.ascendc.elementwise import fill
from tileopt.passes.ascendc.lowering import Lower, Lowering
from tileopt.passes.ascendc.moves import move, readable, writable
from tileopt.passes.ascendc.view import View, squeeze
from tileopt.pto_isa.dtypes import I32, U16, U32
from tileopt.pto_isa.machine import MAX_REPEAT
from tileopt.pto_isa.records import PATTERNS

_GATHER_RUN = 4096
"""How many offsets one Gather takes, which bounds the copy that scales indices."""
_BLOCKS = 8
"""How many blocks one repeat of Gatherb moves."""


def _dense(b: Lowering, src: View, *, on_block: bool) -> View:
    """The row-major elements of `src` as one run, copied if they do not lie so."""
    [run] = squeeze(src)
    if run.strides == (1,) and (run.aligned or not on_block):
        return run
    copy = b.temp(src.dtype, [prod(int(highest(size)) for size in src.shape)], "dense")
    strides = tuple(prod(src.shape[axis + 1 :]) for axis in range(len(src.shape)))
    move(b, replace(copy, shape=src.shape, strides=strides, slack=False), src)
    return copy


def _gather(b: Lowering, op: ComputeOp, scale: int = 1) -> None:
    """Gather at the second input times `scale` bytes."""
    src = _dense(b, b.view(op.ins[0]), on_block=False)
    base: Index = src.offset * src.dtype.size + op.options.get("base", 0)
    dst, picks = squeeze(b.view(op.out), b.view(op.ins[1]).retyped(I32))
    picks = readable(b, picks)
    with writable(b, dst, dst.aligned) as out:
        for point in b.loops(out.shape[:-1]):
            for col, count in b.spans(out.cols, _GATHER_RUN, "col"):
                offsets = picks.at((*point, col))
                if scale != 1:
                    indices, offsets = offsets, b.temp(I32, [count], "offsets")
                    b.call("muls", offsets, indices, scalar=scale, count=count)
                tensors = out.at((*point, col)), replace(src, offset=0), offsets.retyped(U32)
                b.call("gather", *tensors, base=base, count=count)


def _gatherb(b: Lowering, op: ComputeOp) -> None:
    word = U32 if op.dtype.bits >= 32 else U16
    src = _dense(b, b.view(op.ins[0]), on_block=True)
    src = replace(src, offset=src.offset + op.options["base"] // src.dtype.size).retyped(word)
    dst, picks = b.view(op.out), b.view(op.ins[1]).retyped(U32)
    joined = [squeeze(view)[0] for view in (dst, picks)]
    if all(view.strides == (1,) for view in joined):
        dst, picks = joined
    picks = readable(b, picks)
    with writable(b, dst, dst.aligned) as out:
        for point in b.loops(picks.shape[:-1]):
            _gather_blocks(b, out.at(point).retyped(word), src, picks.at(point))


def _gather_blocks(b: Lowering, dst: View, src: View, offsets: View) -> None:
    block = dst.dtype.block
    repeats, rest = offsets.cols // _BLOCKS, offsets.cols % _BLOCKS
    for start, repeat in b.spans(repeats, MAX_REPEAT):
        at = start * _BLOCKS
        b.call("gatherb", dst.at([at * block]), src, offsets.at([at]), repeat=repeat)
    for _ in b.when(less(0, rest)):
        # A repeat has no mask, so the last one fetches the first block for the offsets it lacks.
        padded, blocks = b.temp(U32, [_BLOCKS], "offsets"), b.temp(dst.dtype, [_BLOCKS * block])
        at = repeats * _BLOCKS
        fill(b, padded, 0)
        move(b, padded.narrow(0, 0, rest), offsets.narrow(0, at, rest))
        b.call("gatherb", blocks, src, padded, repeat=1)
        move(b, dst.narrow(0, at * block, rest * block), blocks.narrow(0, 0, rest * block))


def _gather_mask(b: Lowering, op: ComputeOp) -> None:
    if len(op.ins) > 1:
        _gather(b, op, op.dtype.size)
        return
    name: str = op.options["pattern"]
    dst, src = b.view(op.out), b.view(op.ins[0])
    joined = [squeeze(view)[0] for view in (dst, src)]
    if divides(PATTERNS[name].period, src.cols) and all(view.strides == (1,) for view in joined):
        dst, src = joined
    src, block = readable(b, src), op.dtype.block
    with writable(b, dst, dst.whole_blocks) as out:
        for _ in b.when(highest(src.cols) > 0 and less(0, out.cols)):
            # Repeats pack their results with no gap, so they are rows only where rows have none.
            if len(out.shape) == 1 or out.strides[-2] != out.cols:
                for point in b.loops(out.shape[:-1]):
                    b.call("gather_mask", out.at(point), src.at(point), pattern=name, mask=src.cols)
                continue
            rows = {"repeat": out.shape[-2], "src_rep": src.strides[-2] // block}
            for point in b.loops(out.shape[:-2]):
                tensors = out.at(point), src.at(point)
                b.call("gather_mask", *tensors, pattern=name, mask=src.cols, **rows)


LOWERINGS: dict[str, Lower] = {"gather": _gather, "gatherb": _gatherb, "gather_mask": _gather_mask}
