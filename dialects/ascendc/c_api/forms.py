"""What the forms of the C API have in common."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from tileopt.dialects.instruction import Form
from tileopt.pto_isa.dtypes import DType
from tileopt.pto_isa.machine import Memory

PREFIX = "asc_"
HEADER = "c_api/asc_simd.h"
QUALIFIERS = {
    Memory.GM: "__gm__",
    Memory.UB: "__ubuf__",
    Memory.L1: "__cbuf__",
    Memory.L0A: "__ca__",
    Memory.L0B: "__cb__",
    Memory.L0C: "__cc__",
}
"""The address space of a pointer into each memory."""


@dataclass(frozen=True, eq=False)
class CForm(Form):
    """One overload of a call that takes raw pointers."""

    pointers: bool = True
    passed_as: Mapping[DType, DType] = field(default_factory=dict[DType, DType])
    """For each type that has no overload, the one that its pointers are cast to."""
