"""Memory spaces, and what the compiler reads from MLIR's types."""

from __future__ import annotations

from abc import ABCMeta
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from math import prod
from typing import TypeGuard, cast

from xdsl.dialects import arith, builtin
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr, StridedLayoutAttr
from xdsl.ir import Attribute, Data, Operation, SSAValue
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from tileopt.dialects.parsing import parse_word
from tileopt.pto_isa.dtypes import BF16, BY_NAME, F16, F32, SIGNED, DType
from tileopt.pto_isa.fractals import Fractal, padded_shape
from tileopt.pto_isa.machine import BLOCK, Memory, round_up

INDEX = builtin.IndexType()
Number = int | float


@irdl_attr_definition
class SpaceAttr(Data[tuple[Memory, Fractal | None]]):
    """`#tile.space<ub>`, or with the fractal layout that legalizing chose, `#tile.space<l1, nz>`.

    The layout is kept here, not in the memref's layout, so that MLIR parses the type without
    knowing the dialect.
    """

    name = "tile.space"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Memory, Fractal | None]:
        with parser.in_angle_brackets():
            memory = parse_word(parser, Memory)
            has_layout = parser.parse_optional_punctuation(",")
            return memory, parse_word(parser, Fractal) if has_layout else None

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{', '.join(filter(None, self.data))}>")


_FLOAT_TYPES: dict[DType, Attribute] = {F16: builtin.f16, BF16: builtin.bf16, F32: builtin.f32}
_FLOAT_DTYPES = {type(attr): dtype for dtype, attr in _FLOAT_TYPES.items()}


def dtype_of(attr: Attribute) -> DType | None:
    """The element type that an MLIR type stands for, if the machine has it."""
    if isinstance(attr, builtin.IntegerType):
        integer = cast(builtin.IntegerType, attr)
        unsigned = integer.signedness.data is builtin.Signedness.UNSIGNED
        return BY_NAME.get(f"{'ui' if unsigned else 'i'}{integer.bitwidth}")
    return _FLOAT_DTYPES.get(type(attr))


def element_type(dtype: DType) -> Attribute:
    if dtype.is_float:
        return _FLOAT_TYPES[dtype]
    if dtype.kind == "unsigned":
        return builtin.IntegerType(dtype.bits, builtin.Signedness.UNSIGNED)
    return builtin.IntegerType(dtype.bits)


def scalar_type(dtype: DType) -> Attribute:
    """The type of a scalar for a tile of `dtype`. `arith` has only signless integers."""
    return element_type(dtype if dtype.is_float else SIGNED[dtype.bits])


def is_scalar_for(attr: Attribute, dtype: DType) -> bool:
    found = dtype_of(attr)
    if found is None or found.is_float or dtype.is_float:
        return found is dtype
    return found.bits == dtype.bits


def dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass(frozen=True)
class Buffer:
    """A memref type in plain terms. An extent known only at run time is None."""

    memory: Memory
    dtype: DType
    shape: tuple[int | None, ...]
    strides: tuple[int | None, ...] | None = None
    """None for a dense row-major buffer."""
    offset: int | None = 0
    fractal: Fractal | None = None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @cached_property
    def is_static(self) -> bool:
        return None not in self.shape

    @property
    def static_shape(self) -> tuple[int, ...]:
        assert self.is_static
        return cast(tuple[int, ...], self.shape)

    @cached_property
    def static_strides(self) -> tuple[int, ...]:
        """The strides of an allocation."""
        return cast(tuple[int, ...], self.strides or dense_strides(self.static_shape))

    @cached_property
    def elements(self) -> int:
        """How many elements an allocation of this type occupies, padding included."""
        if not self.is_static or None in (self.strides or ()):
            raise VerifyException(f"expected a static shape and strides, found {self.type}")
        shape = self.static_shape
        if self.fractal is not None:
            if self.rank < 2:
                raise VerifyException(f"a fractal layout needs two axes, found {self.type}")
            return prod(shape[:-2]) * prod(padded_shape(self.memory, self.dtype, *shape[-2:]))
        last = sum((n - 1) * stride for n, stride in zip(shape, self.static_strides, strict=True))
        return round_up(last + 1, self.dtype.block)

    @cached_property
    def bytes(self) -> int:
        return round_up(self.dtype.bytes(self.elements), BLOCK)

    @property
    def type(self) -> MemRefType:
        return _memref_type(self)

    def __str__(self) -> str:
        return "x".join([*("?" if n is None else str(n) for n in self.shape), self.dtype.name])


@lru_cache(maxsize=1024)
def _memref_type(buffer: Buffer) -> MemRefType:
    """xDSL verifies each type that it makes, so equal buffers share one."""
    layout = NoneAttr()
    if buffer.strides is not None:
        layout = StridedLayoutAttr(buffer.strides, buffer.offset)
    space = NoneAttr() if buffer.memory is Memory.GM else SpaceAttr((buffer.memory, buffer.fractal))
    shape = [DYNAMIC_INDEX if extent is None else extent for extent in buffer.shape]
    return MemRefType(element_type(buffer.dtype), shape, layout, space)


class BufferLike:
    """A type, other than a memref, whose values name memory."""

    def buffer(self) -> Buffer:
        raise NotImplementedError


class SpaceLike:
    """Another dialect's attribute for a memref's memory space."""

    def memory(self) -> Memory:
        raise NotImplementedError


@cache
def derives(kind: type, bases: type | tuple[type, ...]) -> bool:
    """`issubclass`, remembered. xDSL's classes are abstract, which makes `isinstance` slow."""
    return any(base in kind.__mro__ for base in (bases if isinstance(bases, tuple) else (bases,)))


class OpFamily(ABCMeta):
    """For a base of many ops. `ABCMeta` would ask each of them before `isinstance` says no."""

    __instancecheck__ = type.__instancecheck__
    __subclasscheck__ = type.__subclasscheck__


def is_value(x: object) -> TypeGuard[SSAValue]:
    return derives(type(x), SSAValue)


_BUFFERS = (MemRefType, BufferLike)


def is_buffer(value: SSAValue) -> bool:
    return derives(type(value.type), _BUFFERS)


def operands_of(op: Operation) -> Sequence[SSAValue]:
    """The operands as they are now. Iterating over `op.operands` takes three calls for each."""
    return op._operands  # pyright: ignore[reportPrivateUsage]


def buffer_of(value: SSAValue) -> Buffer:
    """The type of a memref value. Raises `VerifyException` if no kernel can use it."""
    attr = value.type
    return attr.__dict__.get("_tileopt_buffer") or buffer_of_type(attr)


def buffer_of_type(attr: Attribute) -> Buffer:
    # Every pass asks this of every operand, and hashing a type costs more than reading it, so the
    # answer is kept on the type, which never changes.
    if (known := getattr(attr, "_tileopt_buffer", None)) is None:
        object.__setattr__(attr, "_tileopt_buffer", known := _read_buffer(attr))
    return known


def _read_buffer(attr: Attribute) -> Buffer:
    if isinstance(attr, BufferLike):
        return attr.buffer()
    if not isinstance(attr, MemRefType):
        raise VerifyException(f"expected a memref, found {attr}")
    memref = cast(MemRefType, attr)
    if (dtype := dtype_of(memref.element_type)) is None:
        known = ", ".join(BY_NAME)
        raise VerifyException(f"element type {memref.element_type} is not one of {known}")
    space, layout = memref.memory_space, memref.layout
    if isinstance(space, SpaceLike):
        space = SpaceAttr((space.memory(), None))
    if not isinstance(space, SpaceAttr | NoneAttr):
        raise VerifyException(f"memory space {space} is not a #tile.space")
    if not isinstance(layout, StridedLayoutAttr | NoneAttr):
        raise VerifyException(f"layout {layout} is not supported; only strided layouts are")
    memory, fractal = space.data if isinstance(space, SpaceAttr) else (Memory.GM, None)
    shape = tuple(None if n.data == DYNAMIC_INDEX else n.data for n in memref.shape.data)
    if isinstance(layout, NoneAttr):
        return Buffer(memory, dtype, shape, fractal=fractal)
    if len(strides := tuple(layout.get_strides())) != len(shape):
        raise VerifyException(f"{attr} has {len(shape)} axes but {len(strides)} strides")
    return Buffer(memory, dtype, shape, strides, layout.get_offset(), fractal)


def constant_of(value: SSAValue) -> Number | None:
    """The value of an `arith.constant`, with `true` as 1. An index is signed, however written."""
    if type(op := value.owner) is not arith.ConstantOp:
        return None
    attr = op.properties["value"]
    if isinstance(attr, builtin.IntegerAttr):
        number: int = attr.value.data
        if 2**63 <= number < 2**64 and value.type == INDEX:
            return number - 2**64
        return number & 1 if number < 0 and value.type == builtin.i1 else number
    return attr.value.data if isinstance(attr, builtin.FloatAttr) else None
