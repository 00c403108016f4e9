"""PTO's instructions that change the element type."""

from __future__ import annotations

from tileopt.dialects.pto.attributes import word_of, words
from tileopt.dialects.pto.rules import SRC, TMP, call, form, one_shape, row_major, typed
from tileopt.dialects.pto.spec import Instruction, InstructionOp, Operand
from tileopt.dialects.tile.spec import require
from tileopt.pto_isa.casts import Rounding
from tileopt.pto_isa.dtypes import BF16, F16, F32, I8, I16, I32, I64, U8, DType

_MODES = ("NONE", "RINT", "ROUND", "FLOOR", "CEIL", "TRUNC", "ODD", "CAST_RINT")
RoundModeAttr = words("round_mode", _MODES, opaque=True)
SaturationModeAttr = words("saturation_mode", ("ON", "OFF"), opaque=True)
QuantTypeAttr = words("quant_type", ("INT8_SYM", "INT8_ASYM"), opaque=True)
ATTRIBUTES = (RoundModeAttr, SaturationModeAttr, QuantTypeAttr)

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


def _quantizes(op: InstructionOp) -> None:
    kind, result = ("INT8_ASYM", U8) if "offset" in op.named else ("INT8_SYM", I8)
    require(
        word_of(op.properties.get("quant_type"), "") == kind,
        f"{op.name} with{'' if result is U8 else 'out'} an offset needs the quant_type {kind}",
    )
    typed("dst", [result])(op)


_FP = Operand("fp")
_QUANT_RULES = (row_major("src", "dst"), one_shape("src", "dst"), _quantizes)

INSTRUCTIONS = (
    Instruction(
        "tcvt",
        "Converts to the element type of `dst`, rounding by `rmode` (RINT unless given).",
        [
            form("tcvt", ins, CONVERSIONS, one_shape(), _convertible, cpp=_tcvt, name=name)
            for name, ins in (("plain", [SRC]), ("scratch", [SRC, TMP]))
        ],
        {"rmode": RoundModeAttr, "sat_mode": SaturationModeAttr},
    ),
    Instruction(
        "tquant",
        "Scales each row by its element of `fp`, adds that of `offset`, and rounds to 8 bits.",
        [
            form(
                "tquant",
                [SRC, _FP],
                [F32],
                *_QUANT_RULES,
                cpp="TQUANT<QuantType::INT8_SYM>($dst, $src, $fp)",
            ),
            form(
                "tquant",
                [SRC, _FP, Operand("offset")],
                [F32],
                *_QUANT_RULES,
                cpp="TQUANT<QuantType::INT8_ASYM>($dst, $src, $fp, &$offset)",
                name="offset",
            ),
        ],
        {"quant_type": QuantTypeAttr},
    ),
)
