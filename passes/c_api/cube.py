"""Rewrites the cube's calls."""

from __future__ import annotations

from xdsl.dialects import arith
from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from tileopt.dialects.ascendc.c_api.copies import copy_name
from tileopt.dialects.ascendc.c_api.cube import FILL_TYPES
from tileopt.dialects.instruction import Arguments
from tileopt.dialects.types import buffer_of, element_type
from tileopt.passes.ascendc.lowering import ScalarValue
from tileopt.passes.c_api.rewriting import Rewrite, Rewriting
from tileopt.pto_isa.dtypes import F32, U32, DType
from tileopt.pto_isa.machine import Memory, Pipe

_IN_BOTH_HALVES = 0x10001


def _word(b: Rewriting, value: ScalarValue, dtype: DType) -> ScalarValue:
    """32 bits that repeat a 16-bit integer, or that hold a 32-bit number."""
    if not isinstance(value, SSAValue):
        if dtype is not F32:
            return int(value) % 2**dtype.bits * (_IN_BOTH_HALVES if dtype.bits == 16 else 1)
        if repr(float(value)) == "0.0":
            return 0
        value = b.constant(value, element_type(F32))
    if dtype is F32:
        return b.result(arith.BitcastOp(value, i32))
    if dtype.bits == 32:
        return value
    wide = b.result(arith.ExtUIOp(b.signless(value, dtype), i32))
    return b.result(arith.MuliOp(wide, b.constant(_IN_BOTH_HALVES, i32)))


def _fill(b: Rewriting, a: Arguments) -> None:
    dst, value = a.dst, a.init_value
    if a.T not in FILL_TYPES:
        dst, value = dst.retyped(U32), _word(b, value, a.T)
    runs = {"repeat": a.repeat_times, "blk_num": a.block_num, "dst_gap": a.dst_gap}
    b.call(f"asc_fill_{buffer_of(dst.buffer).memory}", dst, value=value, **runs)


def _load(b: Rewriting, a: Arguments, suffix: str, **fields: int) -> None:
    name = copy_name(Memory.L1, buffer_of(a.dst.buffer).memory) + suffix
    steps = {"repeat": a.repeat_times, "src_stride": a.src_stride, "dst_gap": a.dst_gap}
    b.call(name, a.dst, a.src, **steps, **fields)


def _load_data(b: Rewriting, a: Arguments) -> None:
    # Only 16-bit types can be transposed here, and their square is one fractal.
    for transposes in b.either(a.T.bits == 16 and a.if_transpose):
        if transposes:
            _load(b, a, "_trans", index_id=a.start_index)
        else:
            _load(b, a, "", start_index=a.start_index)


def _mmad(b: Rewriting, a: Arguments) -> None:
    flags = {"k_direction_align": a.k_direction_align, "c_matrix_init_val": a.cmatrix_init_val}
    b.call("asc_mmad", a.dst, a.a, a.b, m=a.m, k=a.k, n=a.n, **flags)


def _fixpipe(b: Rewriting, a: Arguments) -> None:
    if (memory := buffer_of(a.dst.buffer).memory) is Memory.GM:
        b.call("asc_set_l0c_copy_params", nd_num=1)
    # AscendC's call has this barrier within it.
    b.call("asc_sync_pipe", pipe=Pipe.FIX)
    b.call(
        copy_name(Memory.L0C, memory),
        a.dst,
        a.src,
        n_size=a.n_size,
        m_size=a.m_size,
        dst_stride=a.dst_stride,
        src_stride=a.src_stride,
        quant_pre=a.quant_pre,
        relu_pre=a.relu_en,
    )


REWRITES: dict[str, Rewrite] = {
    "fill": _fill,
    "load_data": _load_data,
    "load_data_with_transpose": lambda b, a: _load(
        b, a, "_trans", index_id=a.start_index, dst_frac_gap=a.dst_frac_gap
    ),
    "mmad": _mmad,
    "fixpipe": _fixpipe,
}
