"""The C API's copies between GM, UB and L1, and the registers that steer them."""

from __future__ import annotations

from tileopt.dialects.ascendc.c_api.forms import QUALIFIERS, CForm
from tileopt.dialects.ascendc.copies import ND2NZ_PARAMETERS, Rows
from tileopt.dialects.effects import Mode
from tileopt.dialects.instruction import (
    Arguments,
    Choice,
    Extent,
    Field,
    Instruction,
    Scalar,
    Tensor,
    instruction,
    strided,
    u16,
    u32,
)
from tileopt.pto_isa.dtypes import (
    BF16,
    BITS_8,
    BITS_16,
    BITS_32,
    F16,
    F32,
    I8,
    I16,
    I32,
    I64,
    U16,
    U32,
    U64,
    WHOLE_BYTES,
    DType,
)
from tileopt.pto_isa.machine import BLOCK, Memory, Pipe, round_up

GM, UB, L1 = Memory.GM, Memory.UB, Memory.L1
PIPES = {
    (GM, UB): Pipe.MTE2,
    (UB, GM): Pipe.MTE3,
    (UB, UB): Pipe.V,
    (GM, L1): Pipe.MTE2,
    (L1, GM): Pipe.MTE3,
}
"""The pipe of a copy of whole blocks, by source and destination."""
_AS_WORDS = {I64: U32, U64: U32}
"""`asc_copy_gm2ub_align` has no 64-bit overloads."""
ATOMIC_ADDS = {
    F32: "asc_set_atomic_add_float",
    F16: "asc_set_atomic_add_float16",
    BF16: "asc_set_atomic_add_bfloat",
    I32: "asc_set_atomic_add_int",
    I16: "asc_set_atomic_add_int16",
    I8: "asc_set_atomic_add_int8",
}
_UP_TO_32_BITS = (*BITS_8, *BITS_16, *BITS_32)
_N_BURST = Field("n_burst", 4095)
_MAX_LENGTH = 2**21 - 1


def copy_name(src: Memory, dst: Memory) -> str:
    return f"asc_copy_{src}2{dst}"


def padding_unit(dtype: DType) -> DType:
    """The type whose elements `asc_copy_gm2ub_align` pads a tensor of `dtype` with."""
    return _AS_WORDS.get(dtype, dtype)


def _bursts(gap: str) -> Extent:
    return lambda a: BLOCK * strided(a.n_burst, a.len_burst + getattr(a, gap), a.len_burst)


def _whole_blocks(a: Arguments) -> int:
    return a.size // BLOCK * BLOCK


def _block_copy(src: Memory, dst: Memory) -> Instruction:
    pointers = "$dst, $src"
    if dst is L1:
        # With typed pointers and four numbers, overloading picks a copy of fractals instead.
        pointers = ", ".join(
            f"static_cast<{QUALIFIERS[memory]} void*>(${name})"
            for name, memory in (("dst", dst), ("src", src))
        )
    bursts = CForm(
        "bursts",
        f"{copy_name(src, dst)}({pointers}, $n_burst, $len_burst, $src_gap, $dst_gap)",
        PIPES[src, dst],
        (
            Tensor("dst", dst, Mode.WRITE, _bursts("dst_gap")),
            Tensor("src", src, Mode.READ, _bursts("src_gap")),
            _N_BURST,
            *map(u16, ("len_burst", "src_gap", "dst_gap")),
        ),
        WHOLE_BYTES,
    )
    summary = "Copies bursts whose lengths and gaps count 32-byte blocks"
    if src is L1:
        return instruction(f"{summary}.", bursts)
    size = CForm(
        "size",
        f"{copy_name(src, dst)}($dst, $src, $size)",
        PIPES[src, dst],
        (
            Tensor("dst", dst, Mode.WRITE, _whole_blocks),
            Tensor("src", src, Mode.READ, _whole_blocks),
            Field("size", _MAX_LENGTH),
        ),
        WHOLE_BYTES,
    )
    return instruction(f"{summary}, or `size` bytes rounded down to blocks.", bursts, size)


_ROWS = Rows("n_burst", "len_burst")


def _padded_rows(a: Arguments) -> int:
    padding = (a.left_padding_num + a.right_padding_num) * padding_unit(a.T).size
    row = round_up(a.len_burst + padding, BLOCK)
    return strided(a.n_burst, row + a.dst_gap * BLOCK, row) if a.len_burst else 0


def _padding_rule(a: Arguments) -> str | None:
    dtype = padding_unit(a.T)
    for side in (a.left_padding_num, a.right_padding_num):
        if side is not None and side > dtype.block:
            return f"a padding is at most 32 bytes, found {side} elements of {dtype}"
    return _ROWS.whole_elements(a)


INSTRUCTIONS = (
    *(_block_copy(src, dst) for src, dst in PIPES),
    instruction(
        "Copies rows of `len_burst` bytes, each into whole blocks. `src_gap` counts bytes and "
        "`dst_gap` blocks. The paddings count elements, and hold what `asc_set_copy_pad_val` set. "
        "A 64-bit tensor is passed as `ui32`, so its paddings count half elements.",
        CForm(
            "bursts",
            "asc_copy_gm2ub_align($dst, $src, $n_burst, $len_burst, $left_padding_num, "
            "$right_padding_num, $src_gap, $dst_gap)",
            Pipe.MTE2,
            (
                Tensor("dst", UB, Mode.WRITE, _padded_rows),
                Tensor("src", GM, Mode.READ, _ROWS.in_gm("src_gap")),
                _N_BURST,
                Field("len_burst", _MAX_LENGTH),
                Field("left_padding_num", 32, default=0),
                Field("right_padding_num", 32, default=0),
                u32("src_gap"),
                u32("dst_gap"),
            ),
            WHOLE_BYTES,
            rule=_padding_rule,
            passed_as=_AS_WORDS,
        ),
    ),
    instruction(
        "Copies rows of `len_burst` bytes, each from the start of a block. `src_gap` counts "
        "blocks and `dst_gap` bytes.",
        CForm(
            "bursts",
            "asc_copy_ub2gm_align($dst, $src, $n_burst, $len_burst, 0, 0, $src_gap, $dst_gap)",
            Pipe.MTE3,
            (
                Tensor("dst", GM, Mode.WRITE, _ROWS.in_gm("dst_gap")),
                Tensor("src", UB, Mode.READ, _ROWS.in_ub("src_gap")),
                _N_BURST,
                Field("len_burst", _MAX_LENGTH),
                u32("src_gap"),
                u32("dst_gap"),
            ),
            WHOLE_BYTES,
            rule=_ROWS.whole_elements,
        ),
    ),
    instruction(
        "Sets the bits with which later calls of `asc_copy_gm2ub_align` pad.",
        CForm(
            "plain",
            "asc_set_copy_pad_val($pad_value)",
            None,
            (
                Choice("type", {dtype.name: dtype.cpp for dtype in _UP_TO_32_BITS}),
                Scalar("pad_value"),
            ),
            _UP_TO_32_BITS,
        ),
    ),
    instruction(
        "Copies row-major matrices into Nz. `ui16` is passed as `i16`.",
        CForm(
            "plain",
            f"asc_copy_gm2l1_nd2nz({', '.join(f'${p.name}' for p in ND2NZ_PARAMETERS)})",
            Pipe.MTE2,
            ND2NZ_PARAMETERS,
            _UP_TO_32_BITS,
            passed_as={U16: I16},
        ),
    ),
    *(
        instruction(
            f"Makes later stores to GM add, as elements of `{dtype}`.",
            CForm("plain", f"{name}()", None, ()),
        )
        for dtype, name in ATOMIC_ADDS.items()
    ),
    instruction(
        "Makes later stores to GM overwrite.", CForm("plain", "asc_set_atomic_none()", None, ())
    ),
)
