"""What the parts of one chip family share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from tileopt.pto_isa.fractals import Fractal
from tileopt.pto_isa.machine import Memory

KIB = 1024


@dataclass(frozen=True)
class Capacity:
    """One on-chip memory."""

    usable: int
    """Bytes that a kernel may plan with, after the framework's reserves."""
    alignment: int


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    arch: int
    """The value of `__NPU_ARCH__`."""
    npu_arch: str | None
    """The compiler's `--npu-arch`, where the vendor documents one."""
    memories: Mapping[Memory, Capacity]
    missing_paths: tuple[tuple[Memory, Memory], ...] = ()
    """The direct paths of A2, each a source and a destination, that are known to be absent."""
    l0a: Fractal | None = Fractal.ZZ
    """The layout of a matrix in L0A, where the vendor documents it."""
    is_split: bool = True
    """Whether a kernel is marked for the cube cores or for the vector cores."""
    flag_ids: int = 8
    """Ids that each event has."""
    free_flag_ids: int = 6
    """Ids below this are the kernel's to use. The rest are reserved."""
    bank_row: int = 0
    """The bytes of UB after which its bank groups repeat, or 0 where conflicts are not documented.

    Two sources of a vector instruction do not conflict if they lie half a row apart. Nor does the
    destination, if it lies whole half rows from each and does not share a span with both.
    """
    bank_span: int = 64 * KIB
    """The bytes of UB after which each group goes on in its next bank."""


def _memories(ub: int, l1: int, l0c: int, reserve: int = 0) -> dict[Memory, Capacity]:
    """Sizes are in KiB. The framework keeps `reserve` bytes of UB and of L1."""
    return {
        Memory.UB: Capacity(ub * KIB - reserve, 32),
        Memory.L1: Capacity(l1 * KIB - reserve, 32),
        Memory.L0A: Capacity(64 * KIB, 512),
        Memory.L0B: Capacity(64 * KIB, 512),
        Memory.L0C: Capacity(l0c * KIB, 1024),
    }


_TABLES = {Memory.BT: Capacity(KIB, 64), Memory.FB: Capacity(2 * KIB, 128)}
_FIXPIPE = ((Memory.L0C, Memory.GM), (Memory.L0C, Memory.L1))

# 8 KiB of scratch for AscendC's own calls follows the usable UB.
A2 = Family("A2", 2201, "dav-2201", _memories(184, 512, 128, reserve=256) | _TABLES, bank_row=512)
A3 = Family("A3", 2201, "dav-2201", A2.memories, bank_row=A2.bank_row)
ASCEND_950 = Family(
    "Ascend950",
    3510,
    "dav-3510",
    _memories(248, 512, 256),
    missing_paths=((Memory.GM, Memory.L0A), (Memory.GM, Memory.L0B), (Memory.L1, Memory.GM)),
    l0a=Fractal.NZ,
)
# The 310B has 248 KiB of UB, of which AscendC's headers give vector kernels 184.
ASCEND_310B = Family("Ascend310B", 3002, None, _memories(184, 1024, 128), l0a=None, is_split=False)
ASCEND_310P = Family(
    "Ascend310P", 2002, "dav-2002", _memories(248, 1024, 256), _FIXPIPE, is_split=False
)
ASCEND_910 = Family(
    "Ascend910",
    1001,
    None,
    _memories(248, 1024, 256),
    _FIXPIPE,
    l0a=None,
    is_split=False,
    flag_ids=4,
    free_flag_ids=4,
)

FAMILIES = (A2, A3, ASCEND_950, ASCEND_310B, ASCEND_310P, ASCEND_910)
COMPLETE = (A2, A3)
"""The families that have every call."""
