"""Raw bytes, each defined or not, and the tensors and spans that name them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from tileopt.dialects.diagnostics import name_of
from tileopt.dialects.types import dense_strides
from tileopt.pto_isa.dtypes import U8, UNSIGNED, DType
from tileopt.pto_isa.machine import Memory
from tileopt.sim.faults import Fault
from tileopt.sim.numerics import NUMPY, Array

UNATTRIBUTED = 255
"""The origin of undefined bytes that no buffer is known for."""
TOP_BITS = 7
"""Origins up to this are no buffer's: only so many top bits of a mask's byte are undefined.

The larger of two origins then still covers both, as when masks are combined.
"""
_MOST_SPANS = 4096
_MEETINGS: dict[Hashable, bool] = {}
"""Whether two layouts share a byte, at some distance. NumPy takes long to tell."""
_WORDS = {bits: NUMPY[dtype] for bits, dtype in UNSIGNED.items()}
_ONES = 0x0101010101010101


class Data(NamedTuple):
    """Values, and for each the origin of what is undefined in it, or 0. None is all defined."""

    values: Array
    taint: Array | None = None

    def moved(self, rearrange: Callable[[Array], Array]) -> Data:
        """The data with its elements selected or reordered."""
        return Data(rearrange(self.values), None if self.taint is None else rearrange(self.taint))

    @property
    def origins(self) -> Array:
        return np.zeros(self.values.shape, np.uint8) if self.taint is None else self.taint


def merged_taint(*taints: Array | None) -> Array | None:
    """The taint of a result that depends on elements with these taints, after broadcasting."""
    merged: Array | None = None
    for taint in taints:
        if taint is not None:
            merged = taint if merged is None else np.maximum(merged, taint)
    return merged


_NEW: Callable[[type[Data], tuple[Array, None]], Data] = tuple.__new__  # pyright: ignore
"""Twice as fast as the constructor."""


class Storage:
    """One memory of one core, one tile with no address, or one GM tensor."""

    def __init__(self, memory: Memory, data: Array, rank: int | None = None):
        self.memory = memory
        self.is_gm = memory is Memory.GM
        self.rank = rank
        """Whose GM it is, in a run with ranks."""
        self.data = data
        self.shadow = None if self.is_gm else np.full(data.size, UNATTRIBUTED, np.uint8)
        """For each byte, the origin of what is undefined in it, or 0. An argument has none."""
        self.spoils = 0
        """How often bytes have become undefined. While it stands, what is defined stays so."""
        self.is_constant = False
        """Whether the run takes it that nothing writes it, and so keeps no record of the reads."""
        self.spans: dict[Hashable, Span] | None = None
        """In a memory of a core, the spans made so far, since loops come back to them."""

    @staticmethod
    def undefined(memory: Memory, size: int) -> Storage:
        # A pattern that is NaN as any float, so that what escapes the shadow still shows.
        return Storage(memory, np.full(size, 0xFF, np.uint8))

    def wipe(self) -> None:
        assert self.shadow is not None
        self.data.fill(0xFF)
        self.shadow.fill(UNATTRIBUTED)
        self.spoils += 1


@dataclass(slots=True, eq=False)
class Tensor:
    """What a memref value holds. Addresses are bytes in `storage`, and strides are elements."""

    storage: Storage
    address: int
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    start: int
    end: int
    """With `start`, the bytes of the whole buffer, which no access may leave."""
    value: SSAValue
    """The buffer, for messages."""

    @staticmethod
    def dense(
        storage: Storage,
        address: int,
        size: int,
        dtype: DType,
        shape: Sequence[int],
        value: SSAValue,
    ) -> Tensor:
        strides = dense_strides(shape)
        return Tensor(
            storage, address, dtype, tuple(shape), strides, address, address + size, value
        )

    @property
    def remaining(self) -> int:
        return self.end - self.address

    def at(self, offset: int) -> Tensor:
        """The tensor from element `offset` on."""
        if not offset:
            return self
        address = self.address + offset * self.dtype.bits // 8
        return Tensor(
            self.storage,
            address,
            self.dtype,
            self.shape,
            self.strides,
            self.start,
            self.end,
            self.value,
        )

    def view(self, offset: int, shape: Sequence[int], strides: Sequence[int]) -> Tensor:
        address = self.address + offset * self.dtype.bits // 8
        return Tensor(
            self.storage,
            address,
            self.dtype,
            (*shape,),
            (*strides,),
            self.start,
            self.end,
            self.value,
        )

    def span(
        self,
        shape: Sequence[int],
        strides: Sequence[int] | None = None,
        dtype: DType | None = None,
        offset: int = 0,
    ) -> Span:
        """Elements from `offset` bytes on. `strides` are bytes, and dense if not given."""
        layout = _layout(
            dtype or self.dtype, (*shape,), strides if strides is None else (*strides,)
        )
        if (spans := self.storage.spans) is None:
            return Span(self, self.address + offset, layout)
        if (span := spans.get(key := (self, layout, offset))) is None:
            if len(spans) >= _MOST_SPANS:
                spans.clear()
            span = spans[key] = Span(self, self.address + offset, layout)
        return span

    def rows(self, count: int, pitch: int, length: int, offset: int = 0) -> Span:
        """`count` runs of `length` bytes whose starts are `pitch` apart."""
        return self.span((count, length), (pitch, 1), U8, offset)

    def whole(self) -> Span:
        """Every element that the memref type names."""
        return self.span(self.shape, [stride * self.dtype.size for stride in self.strides])


class Layout:
    """Where the elements of a span lie, from its first on. Strides are bytes."""

    __slots__ = ("dtype", "extent", "numpy", "shape", "strides")

    def __init__(self, dtype: DType, shape: tuple[int, ...], strides: tuple[int, ...]):
        self.dtype, self.numpy, self.shape, self.strides = dtype, NUMPY[dtype], shape, strides
        last = sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
        self.extent = 0 if 0 in shape else int(last) + dtype.size


@lru_cache(maxsize=1 << 14)
def _layout(dtype: DType, shape: tuple[int, ...], strides: tuple[int, ...] | None) -> Layout:
    if strides is None:
        return _layout(dtype, shape, tuple(n * dtype.size for n in dense_strides(shape)))
    return Layout(dtype, shape, strides)


class Span:
    """Strided elements, checked to lie within their buffer."""

    __slots__ = (
        "_data",
        "_defined_at",
        "_words",
        "address",
        "end",
        "layout",
        "storage",
        "tensor",
        "values",
    )

    def __init__(self, tensor: Tensor, address: int, layout: Layout):
        if not layout.extent:
            address = tensor.start
        self.tensor, self.layout, self.address = tensor, layout, address
        self.storage = storage = tensor.storage
        self.end = end = address + layout.extent
        # Only a tolerant run gives a GM tensor more bytes than its own.
        if address < tensor.start or (
            end > tensor.end and (not storage.is_gm or end > storage.data.size)
        ):
            raise self.out_of_bounds()
        self.values: Array = np.ndarray(
            layout.shape, layout.numpy, storage.data, address, layout.strides
        )
        self._data = _NEW(Data, (self.values, None))
        self._words: Array | None = None
        self._defined_at = -1
        """The storage's `spoils` when all of this was last known to be defined."""

    @property
    def dtype(self) -> DType:
        return self.layout.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.layout.shape

    @property
    def strides(self) -> tuple[int, ...]:
        return self.layout.strides

    def on(self, tensor: Tensor) -> Span:
        """The span that is to `tensor` as this is to its own."""
        if tensor is self.tensor:
            return self
        return Span(tensor, self.address + tensor.address - self.tensor.address, self.layout)

    def recut(
        self, shape: Sequence[int], strides: Sequence[int], dtype: DType, offset: int = 0
    ) -> Span:
        """Other elements of the same buffer, from `offset` bytes past the first of these."""
        return self.tensor.span(shape, strides, dtype, self.address - self.tensor.address + offset)

    def out_of_bounds(self) -> Fault:
        tensor = self.tensor
        return Fault(
            f"out of bounds: this touches bytes {self.address - tensor.start} to "
            f"{self.end - 1 - tensor.start} of {name_of(tensor.value)}, which has "
            f"{tensor.end - tensor.start}",
            [(tensor.value, "the buffer is defined here")],
        )

    def overlaps(self, other: Span) -> bool:
        if (
            self.address >= other.end
            or other.address >= self.end
            or self.storage is not other.storage
        ):
            return False
        if (
            known := _MEETINGS.get(key := (self.layout, other.layout, other.address - self.address))
        ) is None:
            if len(_MEETINGS) >= _MOST_SPANS:
                _MEETINGS.clear()
            known = _MEETINGS[key] = np.shares_memory(self.values, other.values)
        return known

    def coincides(self, other: Span) -> bool:
        mine = (self.address, self.shape, self.strides, self.dtype.bits)
        return mine == (other.address, other.shape, other.strides, other.dtype.bits)

    def _marks(self, shadow: Array) -> Array:
        """The shadow bytes of each element, as one word."""
        if (words := self._words) is None:
            shape, strides, word = self.layout.shape, self.layout.strides, self.layout.dtype.bits
            words = self._words = np.ndarray(shape, _WORDS[word], shadow, self.address, strides)
        return words

    def load(self) -> Data:
        storage = self.storage
        if self._defined_at == storage.spoils or (shadow := storage.shadow) is None:
            return self._data
        if not np.count_nonzero(marks := self._marks(shadow)):
            self._defined_at = storage.spoils
            return self._data
        shape, strides = (self.dtype.size, *self.shape), (1, *self.strides)
        planes = np.ndarray(shape, np.uint8, shadow, self.address, strides)
        # NumPy reduces along a short axis slowly, but in one call.
        if marks.size <= 64 or len(planes) == 1:
            return Data(self.values, np.asarray(np.maximum.reduce(planes)))
        return Data(self.values, reduce(np.maximum, planes))

    def store(self, data: Data) -> None:
        values, taint = data
        # NumPy assigns along one axis in place, which suits an overlap only at equal strides.
        if len(strides := self.layout.strides) == 1 and values.strides[-1:] != strides:
            values = values.copy()
        self.values[...] = values
        storage = self.storage
        if (shadow := storage.shadow) is None:
            return
        if taint is not None and np.count_nonzero(taint):
            storage.spoils += 1
            marks = self._marks(shadow)
            marks[...] = np.asarray(taint, marks.dtype) * (_ONES >> 64 - self.dtype.bits)
        elif self._defined_at != storage.spoils:
            self._marks(shadow)[...] = 0
            self._defined_at = storage.spoils
