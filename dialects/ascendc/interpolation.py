"""AscendC's `BilinearInterpolation`, which the vendor builds from a gather, a product and sums.

The call asks `src0` and `src1` for their sizes, so all that follows them in their buffers counts.
"""

from __future__ import annotations

from tileopt.dialects.ascendc.library import SCRATCH, scratch_rule
from tileopt.dialects.effects import Mode
from tileopt.dialects.instruction import Arguments, Field, Flag, Form, Tensor, instruction, strided
from tileopt.pto_isa.dtypes import F16, U32
from tileopt.pto_isa.machine import BLOCK, MAX_REPEAT, Memory, Pipe, ceil_div

UB = Memory.UB
MAX_ROW_OFFSET = MAX_REPEAT * F16.block
"""The call turns `v_r_offset` into a repeat stride of eight bits."""


def interpolation_scratch(table: int, weights: int, terms: int) -> int:
    """Bytes for tensors of these many elements: what the vendor asks, or what it uses if more."""
    return BLOCK * (max(table, 8 * terms) + weights)


def _written(a: Arguments) -> int:
    row = strided(ceil_div(a.mask, F16.block), a.dst_blk * BLOCK, BLOCK)
    return strided(a.v_repeat, a.v_r_offset * F16.size, row)


def _rule(a: Arguments) -> str | None:
    if a.v_r_offset is not None and a.v_r_offset % F16.block:
        return f"v_r_offset must be a multiple of {F16.block}, found {a.v_r_offset}"
    if None in (a.h_repeat, a.v_repeat):
        return None
    if (terms := a.h_repeat * a.v_repeat) > MAX_REPEAT:
        return f"h_repeat times v_repeat must be at most {MAX_REPEAT}, found {terms}"
    if a.v_repeat > 1 and 8 * a.h_repeat > MAX_REPEAT:
        return f"with several rows h_repeat must be at most {MAX_REPEAT // 8}, found {a.h_repeat}"
    if None in (a.src0.remaining, a.src1.remaining):
        return None
    table, weights = a.src0.remaining // F16.size, a.src1.remaining // F16.size
    if weights // 8 > MAX_REPEAT:
        return f"src1 must have at most {8 * MAX_REPEAT} elements, found {weights}"
    if weights < (needed := 8 * terms if a.repeat_mode else terms):
        return f"src1 has {weights} elements, but the call needs {needed}"
    return scratch_rule(lambda _: interpolation_scratch(table, weights, terms))(a)


_PARAMETERS = (
    Tensor("dst", UB, Mode.WRITE, _written),
    Tensor("src0", UB, Mode.READ, None),
    Tensor("offsets", UB, Mode.READ, lambda a: BLOCK * a.h_repeat * a.v_repeat, U32),
    Tensor("src1", UB, Mode.READ, None),
    SCRATCH,
    Field("mask", F16.lanes, low=1),
    Field("h_repeat", MAX_REPEAT, low=1),
    Flag("repeat_mode"),
    Field("dst_blk", 65535, low=1, default=1),
    Field("v_r_offset", MAX_ROW_OFFSET, low=F16.lanes, default=F16.lanes),
    Field("v_repeat", MAX_REPEAT, low=1),
)

INSTRUCTIONS = (
    instruction(
        "Makes `v_repeat` rows, each the sum of `h_repeat` terms. A term is eight blocks of `src0` "
        "at byte offsets, times one weight of `src1`, or with `repeat_mode` one for each block.",
        Form(
            "repeat",
            "AscendC::BilinearInterpolation($dst, $src0, $offsets, $src1, $mask, $h_repeat, "
            "$repeat_mode, $dst_blk, $v_r_offset, $v_repeat, $tmp)",
            Pipe.V,
            _PARAMETERS,
            (F16,),
            rule=_rule,
        ),
    ),
)
