"""When each buffer is live, and the memory plan that follows."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import func, memref, scf
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.effects import (
    Borrows,
    HasEffects,
    Reserves,
    Retains,
    is_view,
    root_of,
    roots_of,
)
from tileopt.dialects.kernel import address_of, walk
from tileopt.dialects.types import buffer_of, derives, is_buffer, operands_of
from tileopt.passes.algorithms.packing import Request, pack
from tileopt.pto_isa.chips import Chip
from tileopt.pto_isa.machine import Memory


@dataclass(eq=False)
class Lifetime:
    """The steps during which some allocations need one run of memory.

    There are several where each result takes the address of an input that dies there.
    """

    allocs: list[memref.AllocOp]
    start: int
    end: int
    size: int
    memory: Memory
    address: int | None


@dataclass
class _Walk:
    lifetimes: dict[SSAValue, Lifetime] = field(default_factory=dict[SSAValue, Lifetime])
    depths: dict[SSAValue, int] = field(default_factory=dict[SSAValue, int])
    loops: list[tuple[int, list[Lifetime]]] = field(
        default_factory=list[tuple[int, list[Lifetime]]]
    )
    pairs: list[tuple[int, SSAValue, SSAValue]] = field(
        default_factory=list[tuple[int, SSAValue, SSAValue]]
    )
    spans: dict[Operation, tuple[int, int]] = field(
        default_factory=dict[Operation, tuple[int, int]]
    )
    step: int = 0

    def visit(self, op: Operation) -> None:
        self.step += 1
        if type(op) is memref.AllocOp:
            buffer = buffer_of(op.memref)
            life = Lifetime([op], -1, self.step, buffer.bytes, buffer.memory, address_of(op))
            self.lifetimes[op.memref], self.depths[op.memref] = life, len(self.loops)
        elif not is_view(op):
            for value in operands_of(op):
                if is_buffer(value):
                    self.use(root_of(value))
                for root in _retained(value):
                    self.use(root)
        if isinstance(op, HasEffects):
            self.pairs += [(self.step, *pair) for pair in op.in_place_pairs()]
        if not op.regions:
            return
        repeats = not isinstance(op, scf.IfOp | func.FuncOp)
        if repeats:
            self.loops.append((self.step, []))
        for block in (block for region in op.regions for block in region.blocks):
            for child in block.ops:
                self.visit(child)
        if repeats:
            start, carried = self.loops.pop()
            self.spans[op] = start, self.step
            for life in carried:
                life.end = self.step

    def use(self, root: SSAValue) -> None:
        if (life := self.lifetimes.get(root)) is None:
            return
        start = self.step
        # A loop around the use but not around the allocation may carry the contents round.
        if len(self.loops) > self.depths[root]:
            start, carried = self.loops[self.depths[root]]
            carried.append(life)
        life.start, life.end = start if life.start < 0 else life.start, self.step


def _retained(value: SSAValue) -> Sequence[SSAValue]:
    owner = value.owner
    return roots_of(owner) if isinstance(owner, Retains) and isinstance(owner, Operation) else ()


def require_traceable_buffers(kernel: func.FuncOp) -> None:
    """Refuse a buffer that is chosen at run time, since no analysis could tell which it is."""
    for op in walk(kernel)[1:]:
        known = derives(type(op), (memref.AllocOp, Borrows, Reserves)) or is_view(op)
        if not known and any(map(is_buffer, op.results)):
            raise CompileError(
                op,
                f"a buffer that comes out of {op.name} is not supported; allocate one buffer "
                "with a leading axis, and choose an index into it",
            )


def lifetimes(
    kernel: func.FuncOp,
    unshared: Collection[Operation] = (),
    hoisted: Mapping[Operation, tuple[Operation, int]] = {},
) -> list[Lifetime]:
    """The lifetimes of the kernel's allocations, apart from the `unshared` ones.

    Those that are `hoisted` are taken to be live throughout a loop, and to have another size.
    """
    found = _Walk()
    found.visit(kernel)
    lives = {v: life for v, life in found.lifetimes.items() if life.allocs[0] not in unshared}
    for life in lives.values():
        if life.address is not None:
            life.start, life.end = 0, found.step
        elif life.allocs[0] in hoisted:
            loop, life.size = hoisted[life.allocs[0]]
            life.start, life.end = found.spans[loop]
        elif life.start < 0:
            life.start = life.end
    for step, result, source in found.pairs:
        born, dying = lives.get(result), lives.get(source)
        if born is None or dying is None or born is dying or dying.allocs[0] in hoisted:
            continue
        if born.start == step == dying.end and born.size == dying.size:
            dying.allocs += born.allocs
            dying.end = born.end
            lives[result] = dying
    return list(dict.fromkeys(lives.values()))


def reservations(kernel: func.FuncOp, memory: Memory) -> list[tuple[Operation, int]]:
    """The ops that own the bottom of `memory`, with their bytes."""
    return [
        (op, size)
        for op in walk(kernel)
        if isinstance(op, Reserves)
        for where, size in op.reserved_bytes()
        if where is memory
    ]


def plan_memory(
    lives: Sequence[Lifetime], chip: Chip, memory: Memory, base: int, room: int | None = None
) -> tuple[dict[Lifetime, int], int]:
    """The address of each lifetime in `memory`, and the total bytes used, which may be too many.

    It is quick, unless `room` gives the bytes within which to search for a placement.
    """
    requests = {
        Request(life.size, life.start, life.end, life.address): life
        for life in lives
        if life.memory is memory
    }
    capacity = chip.memories[memory]
    usable, search = (capacity.usable, False) if room is None else (room, True)
    addresses, top = pack(list(requests), base, usable, capacity.alignment, search)
    return {life: addresses[request] for request, life in requests.items()}, top
