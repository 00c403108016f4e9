"""PTO's instructions that change the element type."""

from __future__ import annotations

from tileopt.dialects.pto.attributes import word_of, words
from tileopt.dialects.pto.rules import SRC, TMP, call, form, row_major, typed
from tileopt.dialects.pto.spec import Instruction, InstructionOp
from tileopt.pto_isa.casts import Rounding
from tileopt.pto_isa.dtypes import BF16, F16, F32, I8, I16, I32, I64, U8, DType

_MODES = ("NONE", "RINT", "ROUND", "FLOOR", "CEIL", "TRUNC", "ODD", "CAST_RINT")
RoundModeAttr = words("round_mode", _MODES, opaque=True)
SaturationModeAttr = words("saturation_mode", ("ON", "OFF"), opaque=True)
ATTRIBUTES = (RoundModeAttr, SaturationModeAttr)

CONVERSIONS: dict[DType, tuple[DType, ...]] = {
    F32: (F16, BF16, F32, I16, I32, I64),
    F16: (F32, I32, I16, I8, U8),
    BF16: (F32, I32),
    I8: (F16,),
    U8: (F16,),
    I16: (F16, F32),
    I32: (F32, F16, I16, I64),
    I64: (F32, I32),
}
"""The types to which `tcvt` takes each type."""


def rounding_of(op: InstructionOp) -> Rounding:
    return Rounding[word_of(op.properties.get("rmode"), "RINT").removeprefix("CAST_")]


def _convertible(op: InstructionOp) -> None:
    typed("dst", CONVERSIONS[op.dtype])(op)


def _tcvt(op: InstructionOp) -> str:
    modes = [f"RoundMode::CAST_{rounding_of(op).name}"]
    if saturation := word_of(op.properties.get("sat_mode"), ""):
        modes.append(f"SaturationMode::{saturation}")
    return call("tcvt", op.form.ins, *modes)


INSTRUCTIONS = (
    Instruction(
        "tcvt",
        "Converts the valid region of `dst`, rounding by `rmode` (RINT unless given). Narrowing to "
        "8 or 16 bits, or from i64, saturates only if `sat_mode` is ON. Otherwise integers wrap, "
        "and floats out of range wrap with `tmp` and are undefined without.",
        [
            form("tcvt", ins, CONVERSIONS, row_major(), _convertible, cpp=_tcvt, name=name)
            for name, ins in (("plain", [SRC]), ("scratch", [SRC, TMP]))
        ],
        {"rmode": RoundModeAttr, "sat_mode": SaturationModeAttr},
    ),
)
