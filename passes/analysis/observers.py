"""Which stores the elements of a load can reach, if they keep their positions on the way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from xdsl.dialects import func, memref
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.effects import is_view, root_of, roots_of
from tileopt.dialects.kernel import address_of, walk
from tileopt.dialects.tile import ComputeOp, CopyOp
from tileopt.dialects.tile.lanes import GROUP_REDUCTIONS
from tileopt.dialects.tile.repeated import repeats_a_row
from tileopt.dialects.types import buffer_of
from tileopt.passes.analysis.symbols import Symbols
from tileopt.passes.analysis.windows import window_of
from tileopt.pto_isa.machine import Memory

_MOST_STORES = 4
"""A tile that reaches more is taken to be wholly observed, which keeps the analysis linear."""
_ALONG_ROWS = ("broadcast", "brcb", *GROUP_REDUCTIONS)


@dataclass(frozen=True)
class Observers:
    """An element of a tile matters only if one of `stores` writes the element at its position."""

    stores: tuple[CopyOp, ...] = ()
    whole_rows: bool = False
    """The tile is a matrix, and an element matters if any of its row is written."""


def observers_of_loads(kernel: func.FuncOp) -> dict[Operation, Observers]:
    """The loads to UB that only stores observe, where those stores' windows are already known."""
    ops, flow = walk(kernel), _Flow()
    steps = {op: step for step, op in enumerate(ops)}
    found: dict[Operation, Observers] = {}
    for op in reversed(ops):
        if is_view(op) or (observers := flow.step_back(op)) is None:
            continue
        windows = (v.owner for store in observers.stores for v in (store.dst, *store.dst_offsets))
        if all(steps[owner] < steps[op] for owner in windows if isinstance(owner, Operation)):
            found[op] = observers
    return found


class _Flow:
    def __init__(self) -> None:
        self._symbols = Symbols()
        self._observers: dict[SSAValue, Observers | None] = {}
        """By allocation, for what it holds at this point. None is for anything at all."""

    def step_back(self, op: Operation) -> Observers | None:
        """Go from after `op` to before it. For a load, give the observers of what it loads."""
        if isinstance(op, CopyOp) and op.switches <= {"atomic_add"}:
            path = buffer_of(op.src).memory, buffer_of(op.dst).memory
            if path == (Memory.GM, Memory.UB):
                return self._written(op, op.dst)
            if path == (Memory.UB, Memory.GM) and buffer_of(op.src).is_static:
                self._read(op, op.src, Observers((op,)))
                return None
        if not (inputs := dict(_inputs(op))):
            self._observers |= dict.fromkeys(roots_of(op))
            return None
        assert isinstance(op, ComputeOp | CopyOp)
        updates = isinstance(op, ComputeOp) and op.spec.output == "updated"
        after = self._written(op, op.out if isinstance(op, ComputeOp) else op.dst, not updates)
        for tile, by_rows in inputs.items():
            self._read(op, tile, after and replace(after, whole_rows=after.whole_rows or by_rows))
        return None

    def _is_tracked(self, op: Operation, tile: SSAValue) -> bool:
        """Whether a tile is the leading corner of an allocation that no loop carries to `op`."""
        window = window_of(tile, self._symbols)
        alloc = window.root.owner
        return (
            isinstance(alloc, memref.AllocOp)
            and alloc.parent is op.parent
            and address_of(alloc) is None
            and len(window.axes) == len(window.origin)
            and all(at == 0 and n == 1 for at, n in zip(window.origin, window.steps, strict=True))
        )

    def _written(self, op: Operation, tile: SSAValue, overwrites: bool = True) -> Observers | None:
        if not self._is_tracked(op, tile):
            return None
        after = self._observers.get(root := root_of(tile), Observers())
        if overwrites and tile is root:
            self._observers[root] = Observers()
        return after

    def _read(self, op: Operation, tile: SSAValue, new: Observers | None) -> None:
        old = self._observers.get(root := root_of(tile), Observers())
        self._observers[root] = None
        if old is not None and new is not None and self._is_tracked(op, tile):
            stores = tuple(dict.fromkeys((*old.stores, *new.stores)))
            if len(stores) <= _MOST_STORES:
                self._observers[root] = Observers(stores, old.whole_rows or new.whole_rows)


def _inputs(op: Operation) -> Iterator[tuple[SSAValue, bool]]:
    """Each input of an op that keeps positions, and whether it keeps only their rows.

    Bytes do not count, since most instructions take them in pairs.
    """
    if isinstance(op, CopyOp):
        src, dst = buffer_of(op.src), buffer_of(op.dst)
        is_plain = src.memory is dst.memory is Memory.UB and not op.switches
        if is_plain and src.rank == dst.rank and src.dtype.bits > 8:
            yield op.src, False
    if not isinstance(op, ComputeOp) or (op.dtype.bits <= 8 and op.spec.name != "cast"):
        return
    name, out = op.spec.name, buffer_of(op.out)
    if op.spec.elementwise:
        yield from ((tile, False) for tile in op.tiles)
    elif name == "with_repeated" and not repeats_a_row(op):
        yield from zip(op.tiles, (False, True), strict=True)
    elif name in _ALONG_ROWS or (name.startswith("reduce_") and op.options["dim"] in (1, -1)):
        x = buffer_of(op.ins[0])
        if x.rank == out.rank == 2 and x.is_static and x.shape[0] == out.shape[0]:
            yield op.ins[0], True
