"""Chips, as data."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from tileopt.pto_isa.families import (
    A2,
    A3,
    ASCEND_310B,
    ASCEND_310P,
    ASCEND_910,
    ASCEND_950,
    Capacity,
    Family,
)
from tileopt.pto_isa.machine import Memory, Unit, round_up


@dataclass(frozen=True)
class Chip:
    name: str
    family: Family
    cores: Mapping[Unit, int]
    memories: Mapping[Memory, Capacity]

    @property
    def flag_ids(self) -> int:
        return self.family.flag_ids

    @property
    def free_flag_ids(self) -> int:
        return self.family.free_flag_ids


_PARTS: tuple[tuple[Family, str, dict[int, str]], ...] = (
    (A2, "Ascend910B", {24: "1 2 2C", 20: "3 4 4-1"}),
    (A3, "Ascend910_93", {20: "62 63 72", 24: "81 82 91 92"}),
    (ASCEND_950, "Ascend950PR_95", {4: "0z", 28: "79 7b 7bx 7c 7d", 32: "89 8b", 36: "99"}),
    (
        ASCEND_950,
        "Ascend950DT_95",
        {
            8: "0x 0y",
            28: "71 72 73 74 75 76 77 78",
            32: "81 81x 82 82x 83 84 85 86 87 88",
            36: "91 92 95 96 A1 A2",
        },
    ),
    (ASCEND_310B, "Ascend310B", {1: "1 2 3 4"}),
    (ASCEND_310P, "Ascend310P", {10: "1", 8: "3 5 7"}),
    (ASCEND_910, "Ascend910", {32: "A PremiumA ProA", 30: "B ProB"}),
)
"""A family, what its names start with, and how they end for each count of cube cores."""

_GENERIC = (
    (ASCEND_950, "Ascend950", 32),
    (ASCEND_950, "Ascend950PR", 32),
    (ASCEND_950, "Ascend950DT", 32),
    (ASCEND_310B, "Ascend310B", 1),
    (ASCEND_310P, "Ascend310P", 8),
    (ASCEND_910, "Ascend910", 32),
)
"""Names that give no part, with the cube cores of a typical one."""


def _chip(family: Family, name: str, cubes: int) -> Chip:
    cores = {Unit.CUBE: cubes, Unit.VECTOR: cubes * (1 + family.is_split)}
    return Chip(name, family, cores, family.memories)


CHIPS = (
    *(
        _chip(family, start + end, cubes)
        for family, start, ends in _PARTS
        for cubes, words in ends.items()
        for end in words.split()
    ),
    *(_chip(*row) for row in _GENERIC),
)
_BY_NAME = {chip.name.lower(): chip for chip in CHIPS}
DEFAULT_CHIP = _BY_NAME["ascend910b1"]


def chip_named(name: str) -> Chip:
    """The chip with this `--soc` name, in any letter case."""
    if (chip := _BY_NAME.get(name.lower())) is not None:
        return chip
    parts = [f"{start}{{{','.join(' '.join(ends.values()).split())}}}" for _, start, ends in _PARTS]
    known = ", ".join([*parts, *(generic for _, generic, _ in _GENERIC)])
    raise ValueError(f"unknown chip '{name}'; the known chips are {known}")


_MOST_CUBES = 1024
_MOST_SHRINKAGE, _MOST_GROWTH = 16, 4
"""How far a memory may be from its base's. The least leaves room for the smallest tiles."""


def derive_chip(base: Chip, name: str, cubes: int | None, sizes: Mapping[Memory, int]) -> Chip:
    """A chip with the instructions of `base`, and its own count of cube cores and usable bytes."""
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name):
        raise ValueError(f"a chip's name is up to 64 letters, digits, _, . or -, found '{name}'")
    if name.lower() in _BY_NAME:
        raise ValueError(f"'{name}' is a known chip; one of your own needs another name")
    if cubes is not None and not 1 <= cubes <= _MOST_CUBES:
        raise ValueError(f"a chip has from 1 to {_MOST_CUBES} cores, found {cubes}")
    memories = dict(base.memories)
    for memory, size in sizes.items():
        if memory not in memories:
            raise ValueError(f"{base.name} has no {memory}")
        step, usual = memories[memory].alignment, memories[memory].usable
        least, most = round_up(usual // _MOST_SHRINKAGE, step), _MOST_GROWTH * usual
        if size % step or not least <= size <= most:
            rule = f"a multiple of {step} bytes, from {least} to {most}"
            raise ValueError(f"the size of {memory} must be {rule}, found {size}")
        memories[memory] = replace(memories[memory], usable=size)
    return replace(_chip(base.family, name, cubes or base.cores[Unit.CUBE]), memories=memories)
