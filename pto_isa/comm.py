"""PTO's communication types. A member of an enumeration has the value that IR spells it with."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum, auto

from tileopt.pto_isa.dtypes import BF16, F16, F32, I8, I16, I32, DType

MAX_RANKS = 64
"""A kernel has room for this many members in a group of all ranks."""
SIGNAL_TYPE = I32
ATOMIC_TYPES = (I8, I16, I32, F16, BF16, F32)
REDUCE_TYPES = (I16, I32, F16, F32)
SDMA_QUEUES = 48
SCRATCH_BYTES = 256
MAX_URMA_BYTES = 256 << 20


class Word(StrEnum):
    @property
    def cpp(self) -> str:
        shouts = isinstance(self, WaitCmp | DmaEngine)
        word = self.name if shouts else self.name.title().replace("_", "")
        return f"{type(self).__name__}::{word}"


class NotifyOp(Word):
    ATOMIC_ADD = auto()
    SET = auto()


class WaitCmp(Word):
    """How each signal is compared with a value. The words are those of Python's `operator`."""

    EQ = auto()
    NE = auto()
    GT = auto()
    GE = auto()
    LT = auto()
    LE = auto()


class ReduceOp(Word):
    SUM = auto()
    MAX = auto()
    MIN = auto()


class AtomicType(Word):
    ATOMIC_NONE = auto()
    ATOMIC_ADD = auto()


class DmaEngine(Word):
    SDMA = auto()
    URMA = auto()


@dataclass(frozen=True)
class Signal:
    """One int32 in GM."""


@dataclass(frozen=True)
class Signal2D:
    """A grid of signals whose rows start `stride` elements apart."""

    rows: int
    cols: int
    stride: int

    @property
    def span(self) -> int:
        return (self.rows - 1) * self.stride + self.cols


@dataclass(frozen=True)
class ParallelGroup:
    """One tensor on each of the first `size` ranks, or on all ranks if that is None."""

    shape: tuple[int | None, ...]
    dtype: DType
    size: int | None = None


@dataclass(frozen=True)
class AsyncSession:
    """How a session is set up. The defaults are those of PTOAS."""

    engine: DmaEngine = DmaEngine.SDMA
    sync_id: int = 0
    block_bytes: int = 32768
    comm_block_offset: int = 0
    queue_num: int = 1
    channel_group_idx: int | None = None
    """None is the index of the core."""


@dataclass(frozen=True)
class AsyncEvent:
    """A transfer under way. Handle 0 stands for one that is already complete."""

    handle: int = 0
    engine: DmaEngine = DmaEngine.SDMA

    @property
    def valid(self) -> bool:
        return self.handle != 0
