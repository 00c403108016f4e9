"""PTO's instructions that move tiles."""

from __future__ import annotations

from tileopt.dialects.effects import Mode
from tileopt.dialects.pto.spec import Form, Instruction, Operand
from tileopt.pto_isa.machine import Pipe

INSTRUCTIONS = (
    Instruction(
        "tload",
        "Fills a tile's valid region from GM.",
        [Form([Operand("src", "global")], "TLOAD($dst, $src)", pipe=Pipe.MTE2)],
    ),
    Instruction(
        "tstore",
        "Stores a tile's valid region to GM.",
        [
            Form(
                [Operand("src")],
                "TSTORE($dst, $src)",
                [Operand("dst", "global", Mode.WRITE)],
                pipe=lambda op: Pipe.FIX if op.tile("src").loc == "acc" else Pipe.MTE3,
            )
        ],
    ),
)
