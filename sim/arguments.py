"""Binds the caller's arrays and numbers to a kernel's arguments."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from math import prod
from numbers import Integral, Real
from typing import Any, TypeGuard

import numpy as np
from xdsl.dialects import func
from xdsl.ir import SSAValue

from tileopt.dialects.diagnostics import SimulationError
from tileopt.dialects.effects import Mode, accesses, root_of
from tileopt.dialects.kernel import given_arguments, walk, workspaces_of
from tileopt.dialects.pto.types import PointerType
from tileopt.dialects.scalars import width_of
from tileopt.dialects.tile.spec import compatible
from tileopt.dialects.types import buffer_of, dtype_of, is_buffer
from tileopt.dialects.workspace import shape_of
from tileopt.pto_isa.comm import MAX_RANKS
from tileopt.pto_isa.dtypes import BF16, I4
from tileopt.pto_isa.machine import BLOCK, Memory
from tileopt.sim.launch import Launch
from tileopt.sim.limits import MAX_TILE_BYTES
from tileopt.sim.memory import Storage, Tensor
from tileopt.sim.numerics import NUMPY, Array
from tileopt.sim.pointers import Pointer, tensors_at
from tileopt.sim.scalars import from_number


def require_ranks(ranks: object) -> None:
    if ranks is not None and not (isinstance(ranks, Integral) and 1 <= int(ranks) <= MAX_RANKS):
        raise ValueError(f"the rank count must be from 1 to {MAX_RANKS}, found {ranks!r}")


def label(argument: SSAValue, position: int) -> str:
    return f"argument {position}" + (f" (%{argument.name_hint})" if argument.name_hint else "")


def require_count(kernel: func.FuncOp, count: int) -> None:
    if count != len(arguments := given_arguments(kernel)):
        names = ", ".join(f"%{argument.name_hint or i}" for i, argument in enumerate(arguments))
        message = f"the kernel takes {len(arguments)} arguments ({names}), but was given {count}"
        raise SimulationError(kernel, message)


def only_read(kernel: func.FuncOp) -> Collection[int]:
    """The positions of the arguments that no op says it writes."""
    written = {
        root_of(access.buffer)
        for op in walk(kernel)
        for access in accesses(op)
        if Mode.WRITE in access.mode
    }
    return {argument.index for argument in given_arguments(kernel) if argument not in written}


def bind(
    kernel: func.FuncOp,
    given: Sequence[Any],
    ranks: int | None,
    tolerant: bool = False,
    constants: Collection[int] = (),
) -> list[list[Any]]:
    """The run-time value of each argument, for each rank. Arrays but `constants` are copied.

    In a `tolerant` run a tensor is followed by the rest of its last block.
    """
    require_count(kernel, len(given))
    bound: list[list[Any]] = []
    pairs = list(zip(given_arguments(kernel), given, strict=True))
    pointers = {argument: value for argument, value in pairs if isinstance(value, Pointer)}
    pointed = tensors_at(pointers, tolerant, [pairs[i][0] for i in constants])
    for position, (argument, value) in enumerate(pairs):
        try:
            if argument in pointed:
                bound.append([pointed[argument]])
            elif is_buffer(argument):
                is_constant = ranks is None and position in constants
                bound.append(_tensors(argument, value, ranks, is_constant))
                for tensor in bound[-1] if tolerant else ():
                    _pad(tensor.storage)
            else:
                bound.append([scalar_argument(argument, value)] * (ranks or 1))
        except ValueError as error:
            raise SimulationError(kernel, f"{label(argument, position)} {error}") from None
        except MemoryError:
            message = f"{label(argument, position)} is too large to copy in this machine's memory"
            raise SimulationError(kernel, message) from None
    return [[values[rank] for values in bound] for rank in range(ranks or 1)]


def _pad(storage: Storage) -> None:
    if spare := -storage.data.size % BLOCK:
        storage.data = np.pad(storage.data, (0, spare), constant_values=0xFF)


def supply_workspaces(launch: Launch) -> None:
    """Add the kernel's workspaces, which start undefined, to each rank's arguments."""
    given = launch.arguments[0]
    for argument in workspaces_of(launch.kernel):
        buffer = buffer_of(argument)
        shape = shape_of(
            launch.kernel, argument, launch.cores, lambda v, axis: given[v.index].shape[axis]
        )
        if (size := buffer.dtype.bytes(prod(shape))) * launch.ranks > MAX_TILE_BYTES:
            message = f"takes {size} bytes, past the simulator's limit of {MAX_TILE_BYTES} in all"
            raise SimulationError(launch.kernel, f"{label(argument, argument.index)} {message}")
        for rank, arguments in enumerate(launch.arguments):
            storage = Storage.undefined(Memory.GM, size)
            storage.rank = rank if launch.has_ranks else None
            storage.shadow = np.full(size, launch.origin_of(argument), np.uint8)
            arguments.append(Tensor.dense(storage, 0, size, buffer.dtype, shape, argument))


def _is_array(given: object) -> TypeGuard[Array]:
    return isinstance(given, np.ndarray)


def _is_numpy(given: object) -> TypeGuard[Array | np.generic[Any]]:
    return isinstance(given, np.generic | np.ndarray)


def _tensors(argument: SSAValue, given: Any, ranks: int | None, is_constant: bool) -> list[Tensor]:
    buffer = buffer_of(argument)
    if not _is_array(given):
        raise ValueError(f"must be an array of {buffer}, found {type(given).__name__}")
    array = np.asarray(given)
    native = np.array(
        array, array.dtype.newbyteorder("="), order="C", copy=None if is_constant else True
    )
    # NumPy's files have no bf16: it is saved as two raw bytes, or by hand as its bits.
    raw_bf16 = buffer.dtype is BF16 and native.dtype in (np.dtype("V2"), np.dtype(np.uint16))
    shape = buffer.shape if ranks is None else (ranks, *buffer.shape)
    if isinstance(argument.type, PointerType):
        native = native.reshape(
            *native.shape[: len(shape) - 1], prod(native.shape[len(shape) - 1 :])
        )
    if (native.dtype != NUMPY[buffer.dtype] and not raw_bf16) or not compatible(
        native.shape, shape
    ):
        found = "x".join([*map(str, array.shape), array.dtype.name])
        axis = "" if ranks is None else f" with a leading axis of {ranks} for the ranks"
        raise ValueError(
            f"must be an array of {buffer} ({buffer.dtype.numpy}){axis}, found {found}"
        )
    parts = [(None, native)] if ranks is None else [(r, native[r, ...]) for r in range(ranks)]
    tensors: list[Tensor] = []
    for rank, part in parts:
        data = _nibbles(part.ravel()) if buffer.dtype is I4 else part.reshape(-1).view(np.uint8)
        storage = Storage(Memory.GM, data, rank)
        storage.is_constant = is_constant
        tensors.append(Tensor.dense(storage, 0, data.size, buffer.dtype, part.shape, argument))
    return tensors


def _nibbles(values: Array) -> Array:
    """i4 values, given one to a byte, packed with the earlier of two in the low half."""
    if values.size and not -8 <= values.min() <= values.max() <= 7:
        raise ValueError("holds i4, so its values must be from -8 to 7")
    pairs = np.pad(values.view(np.uint8) & 15, (0, values.size % 2)).reshape(-1, 2)
    return pairs[:, 0] | pairs[:, 1] << 4


def contents(tensors: Sequence[Tensor], like: Array | Pointer) -> Array:
    """What the ranks' tensors hold, in the type of the array that they were bound from."""
    if isinstance(like, Pointer):
        return tensors[0].storage.data[tensors[0].start : tensors[0].end]
    if tensors[0].dtype is I4:
        return like
    parts = [tensor.storage.data[: tensor.end] for tensor in tensors]
    data = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return data.view(like.dtype.newbyteorder("=")).reshape(like.shape)


def was_written(kernel: func.FuncOp, position: int, result: Array, given: Array) -> bool:
    """Whether `given` has yet to get the bits of `result`. A read-only one is then at fault."""
    if np.may_share_memory(result, given):
        return False
    bits = f"u{given.itemsize}"
    if np.array_equal(result.astype(given.dtype, copy=False).view(bits), given.view(bits)):
        return False
    if not given.flags.writeable:
        name = label(given_arguments(kernel)[position], position)
        raise SimulationError(kernel, f"the kernel writes {name}, which is read-only")
    return True


def scalar_argument(argument: SSAValue, given: Any) -> Any:
    dtype, bits = dtype_of(argument.type), width_of(argument.type)
    if _is_numpy(given) and not given.ndim:
        given = given.item()
    if dtype is not None and dtype.is_float:
        fits = isinstance(given, Real)
    else:
        low = 0 if bits == 1 or (dtype and dtype.kind == "unsigned") else -(2 ** (bits - 1))
        fits = isinstance(given, Integral) and low <= int(given) < low + 2**bits
    if not fits:
        found = "an array" if _is_array(given) else repr(given)
        raise ValueError(f"must be a number that fits {argument.type}, found {found}")
    try:
        return from_number(float(given) if dtype and dtype.is_float else given, argument.type)
    except OverflowError:
        raise ValueError(f"is too large for {argument.type}") from None
