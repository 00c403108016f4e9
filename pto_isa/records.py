"""The records that the vector unit sorts, and the fixed patterns by which it picks lanes."""

from __future__ import annotations

from typing import NamedTuple

from tileopt.pto_isa.dtypes import DType

RECORD = 8
"""Bytes in a record: a score from byte 0, and a 32-bit index from byte 4."""
RUN = 32
"""How many scores one repeat of a sort orders."""
MAX_LISTS = 4
MAX_LIST = 4095
"""The most records in one list of a merge."""


def record_width(dtype: DType) -> int:
    """Elements of the score's type in one record."""
    return RECORD // dtype.size


class Pattern(NamedTuple):
    """Keeps every `period`th lane, from lane `first` on. `code` names it to the hardware."""

    code: int
    first: int
    period: int

    def kept(self, lanes: int) -> int:
        return len(range(self.first, lanes, self.period))


PATTERNS = {
    "P0101": Pattern(1, 0, 2),
    "P1010": Pattern(2, 1, 2),
    "P0001": Pattern(3, 0, 4),
    "P0010": Pattern(4, 1, 4),
    "P0100": Pattern(5, 2, 4),
    "P1000": Pattern(6, 3, 4),
    "P1111": Pattern(7, 0, 1),
}
