"""Runs an op of a host compiler, and holds it to the accesses that it states."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import Attribute, Operation, SSAValue

from tileopt.dialects.diagnostics import SimulationError, name_of
from tileopt.dialects.effects import Access, Mode, accesses
from tileopt.dialects.host import HasSemantics, operand_types
from tileopt.dialects.scalars import is_scalar_type
from tileopt.dialects.types import buffer_of, buffer_of_type, is_buffer
from tileopt.pto_isa.dtypes import I4
from tileopt.pto_isa.machine import Memory, Pipe
from tileopt.sim.buffers import Action
from tileopt.sim.core import Core
from tileopt.sim.faults import Fault, Undefined, UndefinedUse
from tileopt.sim.memory import Data, Span, Tensor, merged_taint
from tileopt.sim.numerics import Array
from tileopt.sim.scalars import from_number


class _Copy:
    """The bytes of a buffer, for the op to work on. Those that it may not see are NaN."""

    def __init__(self, tensor: Tensor, value: SSAValue, type: Attribute):
        if type != value.type:
            tile = buffer_of_type(type)
            tensor = tensor.view(0, tile.static_shape, tile.static_strides)
        self.tensor, self.whole = tensor, tensor.whole()
        self.data = np.full(self.whole.end - self.whole.address, 0xFF, np.uint8)

    def span(self, offset: int, size: int | None) -> Span:
        if offset == 0 and (size is None or size >= self.data.size):
            return self.whole
        width = self.tensor.dtype.size
        if not 0 <= (rest := self.data.size - offset * width) <= self.data.size:
            raise Fault(f"out of bounds: {name_of(self.tensor.value)} has no element {offset}")
        count = min(rest, rest if size is None else size) // width
        return self.tensor.at(offset).span([count])

    def mirror(self, span: Span, data: Array) -> Array:
        """The elements of `span` within `data`, which is laid out as the buffer is."""
        start = span.address - self.whole.address if span.values.size else 0
        return np.ndarray(span.shape, span.values.dtype, data, start, span.strides)


def _pipe(op: Operation, stated: Sequence[Access]) -> Pipe:
    """The one pipe of an op that the simulator can run."""
    pipes = {access.pipe or Pipe.S for access in stated} or {Pipe.S}
    buffers = [buffer_of(access.buffer) for access in stated]
    obstacles = {
        "has a region": bool(op.regions),
        "works on several pipes": len(pipes) > 1,
        "has an operand outside ub and gm": any(
            buffer.memory not in (Memory.UB, Memory.GM) for buffer in buffers
        ),
        "has an operand of i4": any(buffer.dtype is I4 for buffer in buffers),
        "gives other than one scalar, on the scalar pipe": bool(op.results)
        and not (len(op.results) == 1 and is_scalar_type(op.results[0].type) and pipes == {Pipe.S}),
    }
    for obstacle in filter(obstacles.get, obstacles):
        raise SimulationError(op, f"the simulator cannot run {op.name}, since it {obstacle}")
    return pipes.pop()


def host_action(op: Operation) -> Action:
    assert isinstance(op, HasSemantics)
    stated, types, simulate = list(accesses(op)), operand_types(op), op.simulate
    pipe = _pipe(op, stated)

    def work(core: Core, given: dict[SSAValue, Any]) -> Any:
        copies = {
            value: _Copy(given[value], value, type)
            for value, type in zip(op.operands, types, strict=True)
            if is_buffer(value)
        }
        taint: Array | None = None
        writes: list[tuple[_Copy, Span]] = []
        for access in stated:
            copy, offset = copies[access.buffer], access.offset
            span = copy.span(offset if isinstance(offset, int) else int(given[offset]), access.size)
            if Mode.READ in access.mode and (found := core.read(span).taint) is not None:
                taint = merged_taint(taint, np.array(found.max(), np.uint8))
            if Mode.READ in access.mode or not access.overwrites:
                copy.mirror(span, copy.data)[...] = span.values
            if Mode.WRITE in access.mode:
                writes.append((copy, span))
        allowed = {copy: copy.data.copy() for copy in copies.values()}
        arrays = {value: copy.mirror(copy.whole, copy.data) for value, copy in copies.items()}
        result = simulate([arrays.get(value, given[value]) for value in op.operands])
        for copy, span in writes:
            copy.mirror(span, allowed[copy])[...] = values = copy.mirror(span, copy.data)
            core.write(span, Data(values, taint))
        for copy, expected in allowed.items():
            if not np.array_equal(copy.data, expected):
                name = name_of(copy.tensor.value)
                raise Fault(f"{op.name} writes bytes of {name} that its accesses leave out")
        if not op.results:
            return None
        return from_number(result, op.results[0].type) if taint is None else Undefined(int(taint))

    def run(core: Core, *operands: Any) -> Any:
        for operand in operands:
            if isinstance(operand, Undefined):
                raise UndefinedUse(f"an undefined value reaches {op.name}", operand.origin)
        given, results = dict(zip(op.operands, operands, strict=True)), list[Any]()
        core.issue(op, pipe, lambda: results.append(work(core, given)))
        return results[0] if op.results else None

    return run
