"""What instructions cost, as data. Each figure is published, fitted or assumed, and says which.

Published figures come from the vendor's asc-devkit: its two tables of theoretical instruction
rates, its pages on architecture 2201, and its best-practice examples.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tileopt.pto_isa.chips import Chip
from tileopt.pto_isa.dtypes import DType
from tileopt.pto_isa.machine import BLOCK, Memory

LINE = 512
"""Bytes in a line of L2. Published: GM is fastest with rows aligned to this."""
BANK_GROUPS, BANK_SPAN = 16, 1 << 16
"""Published: blocks of UB take the groups in turn, and each 64 KiB is another bank of a group."""
HBM_PEAK, L2_PEAK = 1.8e6 / 1850, 5e6 / 1850
"""Published: about 1.8 and 5 TB/s, here as bytes in a cycle."""


@dataclass(frozen=True)
class Costs:
    """Times are cycles, and rates are bytes in a cycle."""

    # Published.
    cycles_per_us: float = 1850
    l2_bytes: int = 192 << 20
    launch: float = 1000
    """A task on one core lasts about this much longer than its core runs."""
    queue_depth: int = 32
    """For MTE1 and M. The other pipes are assumed to be alike."""
    mmad_latency: float = 62
    """A lone Mmad takes this much more than its fractals."""
    load_latency: float = 47
    """A left and a right tile take this much more than their bytes, from L1 to L0."""
    vector_latency: float = 21
    """With `vector_start`, the 23 that a vector call takes beyond its repeats."""

    # Assumed: no measurement isolates them.
    vector_start: float = 2
    scalar_op: float = 1
    """Arithmetic, a branch, a turn of a loop, or setting a register."""
    issue: float = 2
    """Handing an instruction or a flag to its pipe."""
    signal_latency: float = 200
    """From a cross-core set to its wait: taken to be about one trip to L2."""

    # Fitted by benchmarks/fit.py, on the rows that benchmarks/setups.py marks for it.
    scalar_access: float = 9.651
    """A scalar load or store."""
    hbm_rate: float = 743.9
    l2_rate: float = L2_PEAK
    """Both are shared by all cores."""
    write_back: float = 0.6727
    """The share of the bytes stored that goes on to HBM while the kernel runs."""
    vector_rate: float = 54.3
    cube_rate: float = 84.37
    """Between one core and GM, each way."""
    copy_start: float = 17.32
    row: float = 3.016
    """The least that a row of a copy takes."""
    hit_latency: float = 190.6
    miss_latency: float = 356.5


_COSTS = {"Ascend910B1": Costs()}


def costs_of(chip: Chip) -> Costs:
    if chip.name not in _COSTS:
        raise ValueError(
            f"there is no timing model of {chip.name}: its vendor publishes the figures that one "
            f"needs only for {', '.join(_COSTS)}"
        )
    return _COSTS[chip.name]


PATH_RATES: Mapping[Memory, int] = {
    Memory.L0A: 256,
    Memory.L0B: 128,
    Memory.BT: 32,
    Memory.FB: 32,
    Memory.L1: 128,
}
"""Bytes in a cycle into each memory, within a cube core. Published, and assumed for fills."""


def mmad_cycles(m: int, n: int, k: int, dtype: DType) -> int:
    """Published: a cycle does 16 x 16 x one block of depth, or half a block of floats."""
    depth = 4 if dtype.bits == 32 else dtype.block
    return -(-m // 16) * -(-n // 16) * -(-k // depth)


_LANES: Mapping[str, tuple[float, float]] = {
    "simple": (128, 64),
    "slow": (32, 32),
    "compress": (64, 32),
    "block_reduce": (128 / 7, 64),
    "whole_reduce": (128 / 7, 64 / 7),
    "gather_blocks": (42, 21),
    "gather": (5, 5),
    "sort": (2, 2),
}
"""Published: the 16-bit and the 32-bit elements that each kind of vector work does in a cycle."""


def repeat_cycles(kind: str, dtype: DType) -> float:
    """What 256 bytes take, with no bank conflict."""
    return 128 / _LANES[kind][0] if dtype.bits <= 16 else 64 / _LANES[kind][1]


class Recipe(NamedTuple):
    """The dependent passes over its data that an elementwise call makes."""

    simple: int
    slow: int = 0


RECIPES: Mapping[str, Recipe] = {
    "sigmoid": Recipe(3, 2),
    "sin": Recipe(28),
    "cos": Recipe(35),
    "round": Recipe(1),
    "power": Recipe(40, 2),
    "xor": Recipe(4),
    "clamp_min": Recipe(1),
    "clamp_max": Recipe(1),
    "txor": Recipe(4),
    "taddc": Recipe(2),
    "trem": Recipe(6, 1),
    "trems": Recipe(6, 1),
    "tdivs": Recipe(1, 1),
    "trecip": Recipe(1, 1),
    "trsqrt": Recipe(1, 2),
    "trowexpandexpdif": Recipe(1, 1),
}
"""Rough counts of the basic instructions in the vendor's implementations."""


class Stream(NamedTuple):
    """An operand of a vector instruction. Its strides count blocks."""

    address: int
    writes: bool
    block_stride: int = 1
    repeat_stride: int = 8
    blocks: int = 8


def conflict_cycles(streams: list[Stream], repeats: int) -> float:
    """The cycles that UB needs for a repeat, averaged over as many as the groups take to recur.

    Published: a group serves one read and one write in a cycle, but not both from one bank. To
    avoid that, the hardware may put the writes off by one repeat, so working in place is free.
    """

    def touched(repeat: int, writes: bool) -> set[int]:
        return {
            s.address // BLOCK + repeat * s.repeat_stride + i * s.block_stride
            for s in streams
            if s.writes == writes
            for i in range(s.blocks)
        }

    def banks(blocks: set[int]) -> set[tuple[int, int]]:
        return {(block * BLOCK // BANK_SPAN, block % BANK_GROUPS) for block in blocks}

    total, sample = 0, range(min(repeats, BANK_GROUPS))
    for repeat in sample:
        read, written = touched(repeat, False), touched(repeat, True)
        clash = all(banks(written) & banks(r) for r in (read, touched(repeat + 1, False)))
        loads = Counter((side, b % BANK_GROUPS) for side in (0, 1) for b in (read, written)[side])
        total += max([1 + clash, *loads.values()])
    return total / max(1, len(sample))
