"""Views, windows and elements that certainly lie outside their buffers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

from xdsl.dialects import func, memref, scf
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.diagnostics import CompileError, Place, name_of
from tileopt.dialects.effects import accesses, is_view
from tileopt.dialects.kernel import walk
from tileopt.dialects.tile import CopyOp
from tileopt.dialects.types import buffer_of
from tileopt.dialects.verify import subview_parts
from tileopt.passes.analysis.symbols import Symbols
from tileopt.passes.analysis.witness import Witness
from tileopt.pto_isa.machine import Memory

Extent = tuple[int | None, int | None, int | None]
"""A start, a size and a step along one axis, each where it is known."""


def check_bounds(kernel: func.FuncOp) -> None:
    """An index that rises or falls with its loops is extreme where each is at one of its ends."""
    _follow(kernel, first := Witness())
    if first.choices:
        _follow(kernel, Witness([True]))
    if len(first.choices) > 1:
        _follow(kernel, Witness([True, False]))
        _follow(kernel, Witness([False, True]))


class _Peeled(Witness):
    """What the lowerings know in a copy of a loop's body whose counter is a constant."""

    def __init__(self, counter: SSAValue, at: int):
        super().__init__()
        self._symbols = Symbols()
        self._symbols.remember(counter, at)

    def number(self, value: int | SSAValue) -> int | None:
        return index if isinstance(index := self._symbols.of(value), int) else None


def stays_within_bounds(loop: scf.ForOp, at: int) -> bool:
    """Whether the body is in bounds with its counter at `at`, whichever way its branches go."""
    witness = _Peeled(loop.body.block.args[0], at)
    return all(_error(op, witness) is None for op in walk(loop))


def _follow(kernel: func.FuncOp, witness: Witness) -> None:
    # A view is at fault only once it is used, since a guard may come between the two.
    outside: dict[SSAValue, CompileError] = {}
    for op in witness.follow(kernel.body.block):
        if is_view(op):
            if (error := outside.get(op.operands[0]) or _error(op, witness)) is not None:
                outside[op.results[0]] = error
            continue
        if op.regions or op.next_op is None:
            continue
        for access in accesses(op) if outside else ():
            if access.buffer in outside and not _is_empty(op, access.buffer, witness):
                raise outside[access.buffer]
        if (error := _error(op, witness)) is not None:
            raise error


def _is_empty(op: Operation, buffer: SSAValue, witness: Witness) -> bool:
    shaping = (op.src if op.shaped_by_source else op.dst) if isinstance(op, CopyOp) else buffer
    return 0 in (*witness.shape(buffer), *witness.shape(shaping))


def window_of_copy(op: CopyOp, witness: Witness) -> tuple[SSAValue, list[Extent]]:
    """The side of a copy that the window lies in, and the window."""
    whole, other = (op.src, op.dst) if op.shaped_by_source else (op.dst, op.src)
    sizes, rank = list(witness.shape(whole)), buffer_of(other).rank
    if op.transpose is not None:
        sizes[-2:] = sizes[-1], sizes[-2]
    sizes = [1] * (rank - len(sizes)) + sizes[max(0, len(sizes) - rank) :]
    starts = [*op.src_offsets, *op.dst_offsets] or [0] * rank
    return other, [(witness.number(at), size, 1) for at, size in zip(starts, sizes, strict=True)]


def _parts(op: Operation, witness: Witness) -> Iterator[tuple[str, SSAValue, Sequence[Extent]]]:
    """What to call the part of a buffer that `op` names, the buffer, and the part."""
    number = witness.number
    if isinstance(op, memref.SubviewOp):
        axes = zip(*subview_parts(op), strict=True)
        yield "the subview", op.source, [(number(a), number(b), number(c)) for a, b, c in axes]
    elif isinstance(op, memref.ViewOp):
        yield "the view", op.source, [(number(op.byte_shift), _dense_bytes(op.result), 1)]
    elif isinstance(op, memref.LoadOp | memref.StoreOp):
        yield op.name, op.memref, [(number(index), 1, 1) for index in op.indices]
    elif isinstance(op, CopyOp) and op.packed is None:
        buffer, window = window_of_copy(op, witness)
        if buffer_of(buffer).memory is not Memory.GM:
            yield "the window", buffer, window


def _dense_bytes(value: SSAValue) -> int:
    buffer = buffer_of(value)
    return buffer.dtype.bytes(prod(buffer.static_shape))


def _error(op: Operation, witness: Witness) -> CompileError | None:
    for what, buffer, part in _parts(op, witness):
        if any(size == 0 for _, size, _ in part):
            continue
        for axis, ((start, size, step), extent) in enumerate(
            zip(part, witness.shape(buffer), strict=True)
        ):
            if size is None or step is None:
                continue
            length = (size - 1) * step + 1
            if size < 0:
                problem = f"has size {size}"
            elif start is None:
                if extent is None or length <= extent:
                    continue
                problem = f"spans {length} elements"
            elif start < 0 or (extent is not None and start + length > extent):
                problem = f"covers {start}" + f" to {start + length - 1}" * (size > 1)
            else:
                continue
            limit = "" if extent is None else f", which has {extent} elements there"
            message = f"out of bounds: {what} {problem} on axis {axis} of {name_of(buffer)}{limit}"
            notes: list[tuple[Place, str]] = [(buffer, f"{name_of(buffer)} is defined here")]
            return CompileError(op, message, notes + witness.trips())
    return None
