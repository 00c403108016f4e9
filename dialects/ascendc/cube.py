"""AscendC's cube instructions: filling and loading operands, multiplying, and storing results."""

from __future__ import annotations

from tileopt.dialects.effects import Mode
from tileopt.dialects.instruction import (
    Arguments,
    Choice,
    Field,
    Flag,
    Form,
    Runs,
    Scalar,
    Tensor,
    instruction,
    strided,
    u8,
    u16,
)
from tileopt.dialects.tile.shaping import ACCUMULATORS
from tileopt.pto_isa.dtypes import BF16, BITS_8, BITS_16, BITS_32, F16, F32, I32
from tileopt.pto_isa.fractals import square
from tileopt.pto_isa.machine import (
    BLOCK,
    FRACTAL,
    MMAD_SELF_ORDERED,
    Memory,
    Pipe,
    ceil_div,
    round_up,
)

OPERAND_MEMORIES = (Memory.L0A, Memory.L0B)
LOADABLE = (*BITS_8, F16, BF16, *BITS_32)
QUANTIZATION = {
    (F32, F32): "NoQuant",
    (I32, I32): "NoQuant",
    (F16, F32): "F322F16",
    (BF16, F32): "F322BF16",
}
"""The `quantPre` that each Fixpipe needs, by result and source type. It is never inferred."""
QUANT_PRE = Choice("quant_pre", {w: f"QuantMode_t::{w}" for w in QUANTIZATION.values()}, "NoQuant")
TO_L1 = ((F16, F32), (BF16, F32))
"""The result and source types of a Fixpipe into L1, which must convert."""


def fill_pipe(memory: Memory) -> Pipe:
    return Pipe.MTE2 if memory is Memory.L1 else Pipe.MTE1


def filled_tensor(memory: Memory, repeat: str, length: str) -> Tensor:
    """What a fill writes, given the names of its fields. They count units of its alignment."""
    unit = BLOCK if memory is Memory.L1 else FRACTAL

    def extent(a: Arguments) -> int:
        run = getattr(a, length)
        return unit * strided(getattr(a, repeat), run + a.dst_gap, run)

    return Tensor("dst", memory, Mode.WRITE, extent, alignment=unit)


def _fill(memory: Memory) -> Form:
    return Form(
        "plain",
        "AscendC::Fill($dst, "
        "AscendC::InitConstValueParams<$T>($repeat_times, $block_num, $dst_gap, $init_value))",
        fill_pipe(memory),
        (
            filled_tensor(memory, "repeat_times", "block_num"),
            *(Field(name, 32767) for name in ("repeat_times", "block_num", "dst_gap")),
            Scalar("init_value"),
        ),
        (*BITS_16, *BITS_32),
    )


def _transposes_16_bits(a: Arguments) -> str | None:
    if a.if_transpose and a.T.bits != 16:
        return f"if_transpose takes 16-bit types, found {a.T}"
    return None


def load_tensors(
    memory: Memory, repeat: str, start: str, by_squares: bool = False
) -> tuple[Tensor, Tensor]:
    """What a load from L1 writes and reads, given the names of its fields."""

    def fractals(a: Arguments) -> int:
        """How many one repeat moves."""
        return a.T.bytes(square(a.T) ** 2) // FRACTAL if by_squares else 1

    def written(a: Arguments) -> int:
        one = strided(fractals(a), 1 + a.dst_frac_gap, 1) if by_squares else 1
        return FRACTAL * strided(getattr(a, repeat), 1 + a.dst_gap, one)

    def read(a: Arguments) -> int:
        steps = strided(getattr(a, repeat), a.src_stride, getattr(a, start) + 1)
        return FRACTAL * fractals(a) * steps

    runs = Runs(repeat, "dst_gap", FRACTAL, beyond=1)
    return (
        Tensor("dst", memory, Mode.WRITE, written, alignment=FRACTAL, runs=runs),
        Tensor("src", Memory.L1, Mode.READ, read),
    )


def _load_data(memory: Memory) -> Form:
    return Form(
        "plain",
        "AscendC::LoadData($dst, $src, AscendC::LoadData2DParams("
        "$start_index, $repeat_times, $src_stride, 0, $dst_gap, $if_transpose, 0))",
        Pipe.MTE1,
        (
            *load_tensors(memory, "repeat_times", "start_index"),
            u16("start_index", 0),
            u8("repeat_times"),
            u16("src_stride"),
            u16("dst_gap", 0),
            Flag("if_transpose", False),
        ),
        LOADABLE,
        rule=_transposes_16_bits,
    )


def _load_with_transpose(memory: Memory) -> Form:
    return Form(
        "plain",
        "AscendC::LoadDataWithTranspose($dst, $src, AscendC::LoadData2dTransposeParams("
        "$start_index, $repeat_times, $src_stride, $dst_gap, $dst_frac_gap))",
        Pipe.MTE1,
        (
            *load_tensors(memory, "repeat_times", "start_index", by_squares=True),
            u16("start_index", 0),
            u8("repeat_times"),
            u16("src_stride"),
            u16("dst_gap", 0),
            u16("dst_frac_gap", 0),
        ),
        LOADABLE,
    )


def _left_bytes(a: Arguments) -> int:
    depth = round_up(a.k, 16 if a.k_direction_align and a.U is F32 else a.U.block)
    return a.U.bytes(round_up(a.m, 16) * depth)


def _right_bytes(a: Arguments) -> int:
    return a.U.bytes(round_up(a.k, a.U.block) * round_up(a.n, 16))


def large_result(a: Arguments) -> bool:
    return None not in (a.m, a.n) and (a.m // 16) * (a.n // 16) >= MMAD_SELF_ORDERED


MMAD_TENSORS = (
    Tensor(
        "dst",
        Memory.L0C,
        Mode.UPDATE,
        lambda a: 4 * round_up(a.m, 16) * round_up(a.n, 16),
        alignment=1024,
    ),
    # With m = 1 the left operand is a flat vector, which is shorter.
    Tensor("a", Memory.L0A, Mode.READ, _left_bytes, "U", FRACTAL, exact=False),
    Tensor("b", Memory.L0B, Mode.READ, _right_bytes, "U", FRACTAL),
)

_MMAD = Form(
    "plain",
    "AscendC::MmadParams @mmad($m, $n, $k, 0, false, $cmatrix_init_val); "
    "@mmad.kDirectionAlign = $k_direction_align; AscendC::Mmad($dst, $a, $b, @mmad)",
    Pipe.M,
    (
        *MMAD_TENSORS,
        *(Field(name, 4095) for name in "mnk"),
        Flag("cmatrix_init_val"),
        Flag("k_direction_align", False),
    ),
    tuple((accumulator, operand) for operand, accumulator in ACCUMULATORS.items()),
    self_ordered=large_result,
)


def quantization_rule(a: Arguments) -> str | None:
    if a.quant_pre != (needed := QUANTIZATION[a.T, a.U]):
        return f"{a.U} to {a.T} needs quant_pre = {needed}, found {a.quant_pre}"
    return None


def accumulator_read(a: Arguments) -> int:
    return 64 * strided(ceil_div(a.n_size, 16), a.src_stride, a.m_size)


def fractal_rule(a: Arguments) -> str | None:
    if a.n_size is not None and a.n_size % 16:
        return f"n_size must be a multiple of 16 for a result in l1, found {a.n_size}"
    return quantization_rule(a)


def _fixpipe(name: str, config: str, dst: Tensor, max_rows: int) -> Form:
    in_l1 = dst.memory is Memory.L1
    return Form(
        name,
        f"AscendC::Fixpipe<$T, $U, AscendC::{config}>($dst, $src, AscendC::FixpipeParamsV220("
        "$n_size, $m_size, $src_stride, $dst_stride, $relu_en, $quant_pre, 0, 1, 0, 0, 0))",
        Pipe.FIX,
        (
            dst,
            Tensor("src", Memory.L0C, Mode.READ, accumulator_read, "U", alignment=64),
            Field("n_size", 4095),
            Field("m_size", max_rows),
            u16("src_stride"),
            Field("dst_stride", 2**32 - 1, low=1),
            Flag("relu_en", False),
            QUANT_PRE,
        ),
        TO_L1 if in_l1 else tuple(QUANTIZATION),
        rule=fractal_rule if in_l1 else quantization_rule,
    )


def rows_written(a: Arguments) -> int:
    return a.T.size * strided(a.m_size, a.dst_stride, a.n_size)


def strips_written(a: Arguments) -> int:
    return BLOCK * strided(ceil_div(a.n_size, 16), a.dst_stride, a.m_size)


INSTRUCTIONS = (
    instruction(
        "Sets runs of L1 blocks, or of L0 fractals, to a constant.",
        *map(_fill, (Memory.L1, *OPERAND_MEMORIES)),
    ),
    instruction(
        "Copies fractals from L1 to L0. `if_transpose` flips each 16x16 one.",
        *map(_load_data, OPERAND_MEMORIES),
    ),
    instruction(
        "Copies squares of adjacent fractals from L1 to L0, transposed. `start_index` and "
        "`src_stride` count squares, and the gaps count fractals.",
        *map(_load_with_transpose, OPERAND_MEMORIES),
    ),
    instruction(
        "Multiplies an m x k matrix in Zz by a k x n one in Zn, into Nz. With m = 1 the left "
        "operand is a flat vector.",
        _MMAD,
    ),
    instruction(
        "Stores an accumulator with ReLU and conversion: to GM as rows `dst_stride` elements "
        "apart, or to L1 in Nz, as strips of 16 columns `dst_stride` blocks apart.",
        _fixpipe("rows", "CFG_ROW_MAJOR", Tensor("dst", Memory.GM, Mode.WRITE, rows_written), 8192),
        _fixpipe("nz", "CFG_NZ", Tensor("dst", Memory.L1, Mode.WRITE, strips_written), 65535),
    ),
)
