"""The C API's calls that compare lanes, and select them through the compare-mask register."""

from __future__ import annotations

from tileopt.dialects.ascendc.c_api.forms import CForm
from tileopt.dialects.ascendc.c_api.vector import in_order
from tileopt.dialects.ascendc.vector import REPEAT, SCALAR, lanewise
from tileopt.dialects.effects import Mode
from tileopt.dialects.instruction import Instruction, Tensor, instruction
from tileopt.pto_isa.dtypes import HALF_AND_FLOAT, I32, U8
from tileopt.pto_isa.machine import BLOCK, Memory, Pipe

UB = Memory.UB
COMPARE_MASK = 16
"""The bytes of the compare-mask register."""
COMPARISONS = {
    "eq": "equal to",
    "ne": "not equal to",
    "lt": "less than",
    "le": "at most",
    "gt": "greater than",
    "ge": "at least",
}


def _compare(mode: str, by_scalar: bool) -> Instruction:
    def source(name: str) -> Tensor:
        return Tensor(name, UB, Mode.READ, lambda a: a.repeat * 8 * BLOCK)

    dst = Tensor("dst", UB, Mode.WRITE, lambda a: a.repeat * a.T.lanes // 8, U8)
    other = SCALAR if by_scalar else source("src1")
    suffix, strides = ("_scalar", "1, 1, 8, 8") if by_scalar else ("", "1, 1, 1, 8, 8, 8")
    return instruction(
        f"Sets a bit for each lane of `src0` that is {COMPARISONS[mode]} `{other.name}`, where "
        "neither is a NaN. It takes whole, dense repeats, whatever bits the mask register has.",
        CForm(
            "repeat",
            f"asc_{mode}{suffix}($dst, $src0, ${other.name}, $repeat, {strides})",
            Pipe.V,
            (dst, source("src0"), other, REPEAT),
            (*HALF_AND_FLOAT, I32) if mode == "eq" else HALF_AND_FLOAT,
        ),
    )


_SELECT = lanewise(
    "Select",
    "Takes `src0` where the lane's bit of the compare-mask register is set, and `src1` elsewhere. "
    "Every repeat uses the same bits.",
    HALF_AND_FLOAT,
    ("src0", "src1"),
)

INSTRUCTIONS = (
    *(_compare(mode, by_scalar) for mode in COMPARISONS for by_scalar in (False, True)),
    instruction(
        f"Loads the compare-mask register with {COMPARE_MASK} bytes. A barrier on V must part it "
        "from the selections before and after it, which the conversion adds.",
        CForm(
            "plain",
            "asc_set_cmp_mask($bits)",
            Pipe.V,
            (Tensor("bits", UB, Mode.READ, lambda _: COMPARE_MASK, U8),),
        ),
    ),
    instruction(_SELECT.summary, *(in_order("asc_select", form) for form in _SELECT.forms)),
)
