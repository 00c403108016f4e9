"""The C API's cube calls: filling and loading operands, multiplying, and storing results."""

from __future__ import annotations

from tileopt.dialects.ascendc.c_api.copies import copy_name
from tileopt.dialects.ascendc.c_api.forms import CForm
from tileopt.dialects.ascendc.cube import (
    LOADABLE,
    MMAD_TENSORS,
    OPERAND_MEMORIES,
    QUANT_PRE,
    QUANTIZATION,
    TO_L1,
    accumulator_read,
    fill_pipe,
    filled_tensor,
    fractal_rule,
    large_result,
    load_tensors,
    quantization_rule,
    rows_written,
    strips_written,
)
from tileopt.dialects.effects import Mode
from tileopt.dialects.instruction import (
    Field,
    Flag,
    Instruction,
    Scalar,
    Tensor,
    instruction,
    u8,
    u16,
)
from tileopt.dialects.tile.shaping import ACCUMULATORS
from tileopt.pto_isa.dtypes import BF16, F16, I16, U16, U32
from tileopt.pto_isa.machine import Memory, Pipe

FILL_TYPES = (F16, BF16, U32)
"""The types for which a fill takes a value of its tensor's own type."""
_AS_HALF = {I16: F16, U16: F16}
_MOVABLE = (*LOADABLE, *_AS_HALF)


def _fill(memory: Memory) -> Instruction:
    dst = filled_tensor(memory, "repeat", "blk_num")
    return instruction(
        f"Sets `repeat` runs to a constant. `blk_num` and `dst_gap` count {dst.alignment} bytes.",
        CForm(
            "plain",
            "asc_fill_value_config @config; @config.repeat = $repeat; @config.blk_num = $blk_num; "
            f"@config.dst_gap = $dst_gap; asc_fill_{memory}($dst, $value, @config)",
            fill_pipe(memory),
            (
                dst,
                Scalar("value"),
                Field("repeat", 32767),
                Field("blk_num", 32767),
                Field("dst_gap", 32767, default=0),
            ),
            FILL_TYPES,
        ),
    )


def _load(memory: Memory) -> Instruction:
    return instruction(
        "Copies fractals from L1 to L0. 16-bit integers are passed as `f16`.",
        CForm(
            "plain",
            f"{copy_name(Memory.L1, memory)}($dst, $src, $start_index, $repeat, $src_stride, "
            "$dst_gap)",
            Pipe.MTE1,
            (
                *load_tensors(memory, "repeat", "start_index"),
                u16("start_index", 0),
                u8("repeat"),
                u16("src_stride"),
                u16("dst_gap", 0),
            ),
            _MOVABLE,
            passed_as=_AS_HALF,
        ),
    )


def _load_transposed(memory: Memory) -> Instruction:
    return instruction(
        "Copies squares of adjacent fractals from L1 to L0, transposed. `index_id` and "
        "`src_stride` count squares, and the gaps count fractals. 16-bit integers are passed as "
        "`f16`.",
        CForm(
            "plain",
            f"{copy_name(Memory.L1, memory)}_trans($dst, $src, $index_id, $repeat, $src_stride, "
            "$dst_gap, false, $dst_frac_gap)",
            Pipe.MTE1,
            (
                *load_tensors(memory, "repeat", "index_id", by_squares=True),
                u16("index_id", 0),
                u8("repeat"),
                u16("src_stride"),
                u16("dst_gap", 0),
                u16("dst_frac_gap", 0),
            ),
            _MOVABLE,
            passed_as=_AS_HALF,
        ),
    )


def _store(dst: Tensor, max_rows: int) -> CForm:
    in_l1 = dst.memory is Memory.L1
    return CForm(
        "plain",
        f"{copy_name(Memory.L0C, dst.memory)}($dst, $src, $n_size, $m_size, $dst_stride, "
        f"$src_stride, 0, static_cast<uint64_t>($quant_pre), $relu_pre, false, "
        f"{'false' if in_l1 else 'true'})",
        Pipe.FIX,
        (
            dst,
            Tensor("src", Memory.L0C, Mode.READ, accumulator_read, "U", alignment=64),
            Field("n_size", 4095),
            Field("m_size", max_rows),
            Field("dst_stride", 2**32 - 1, low=1),
            u16("src_stride"),
            QUANT_PRE,
            Flag("relu_pre", False),
        ),
        TO_L1 if in_l1 else tuple(QUANTIZATION),
        rule=fractal_rule if in_l1 else quantization_rule,
    )


INSTRUCTIONS = (
    *map(_fill, (Memory.L1, *OPERAND_MEMORIES)),
    *map(_load, OPERAND_MEMORIES),
    *map(_load_transposed, OPERAND_MEMORIES),
    instruction(
        "Multiplies an m x k matrix in Zz by a k x n one in Zn, into Nz. With m = 1 the left "
        "operand is a flat vector.",
        CForm(
            "plain",
            "asc_mmad($dst, $a, $b, $m, $k, $n, 0, $k_direction_align, false, $c_matrix_init_val)",
            Pipe.M,
            (
                *MMAD_TENSORS,
                *(Field(name, 4095) for name in "mkn"),
                Flag("k_direction_align", False),
                Flag("c_matrix_init_val"),
            ),
            tuple((accumulator, operand) for operand, accumulator in ACCUMULATORS.items()),
            self_ordered=large_result,
        ),
    ),
    instruction(
        "Sets how many matrices `asc_copy_l0c2gm` stores. Only one is supported, so the strides "
        "between them have no effect.",
        CForm(
            "plain",
            "asc_set_l0c_copy_params($nd_num, $src_nd_stride, $dst_nd_stride)",
            None,
            (
                # With more, a copy would touch bytes that its own arguments do not tell.
                Field("nd_num", 1, low=1),
                Field("src_nd_stride", 512, low=1, default=1),
                Field("dst_nd_stride", 65535, low=1, default=1),
            ),
        ),
    ),
    instruction(
        "Stores an accumulator with ReLU and conversion, as rows `dst_stride` elements apart. "
        "`asc_set_l0c_copy_params` must come first.",
        _store(Tensor("dst", Memory.GM, Mode.WRITE, rows_written), 8192),
    ),
    instruction(
        "Stores an accumulator with ReLU and conversion in Nz, as strips of 16 columns "
        "`dst_stride` blocks apart.",
        _store(Tensor("dst", Memory.L1, Mode.WRITE, strips_written), 65535),
    ),
)
