"""Chips, as data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from tileopt.pto_isa.machine import Memory, Unit

KIB = 1024


@dataclass(frozen=True)
class Capacity:
    """One on-chip memory."""

    usable: int
    """Bytes that a kernel may plan with, after the framework's reserves."""
    alignment: int


@dataclass(frozen=True)
class Chip:
    name: str
    arch: int
    """The value of `__NPU_ARCH__`."""
    cores: Mapping[Unit, int]
    memories: Mapping[Memory, Capacity]
    flag_ids: int = 8
    """Ids that each event has."""
    free_flag_ids: int = 6
    """Ids below this are the kernel's to use. The rest are reserved."""


_A2_MEMORIES = {
    # 8 KiB of scratch for AscendC's own calls starts at 184 KiB, and the framework keeps 256 B.
    Memory.UB: Capacity(184 * KIB - 256, 32),
    Memory.L1: Capacity(512 * KIB - 256, 32),
    Memory.L0A: Capacity(64 * KIB, 512),
    Memory.L0B: Capacity(64 * KIB, 512),
    Memory.L0C: Capacity(128 * KIB, 1024),
}

DEFAULT_CHIP = Chip("Ascend910B1", 2201, {Unit.CUBE: 24, Unit.VECTOR: 48}, _A2_MEMORIES)
CHIPS = (DEFAULT_CHIP,)


def chip_named(name: str) -> Chip:
    """The chip with this `--soc` name, in any letter case."""
    for chip in CHIPS:
        if chip.name.lower() == name.lower():
            return chip
    known = ", ".join(chip.name for chip in CHIPS)
    raise ValueError(f"unknown chip '{name}'; the known chips are {known}")
