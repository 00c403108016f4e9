"""Which parts of each of the cube's tiles the kernel writes and reads.

The cube moves whole fractals, and takes a tile's pitch from the extents that it multiplies. So
whether an op on part of a tile is exact depends on the tile's other uses.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.dialects import memref, scf
from xdsl.ir import Block, Operation, SSAValue
from xdsl.utils.hints import isa

from tileopt.dialects.effects import Mode, accesses, is_view, root_of
from tileopt.dialects.kernel import address_of, walk
from tileopt.dialects.tile import ComputeOp, CopyOp
from tileopt.dialects.types import buffer_of, is_buffer
from tileopt.passes.algorithms.expr import Expr, Index
from tileopt.passes.analysis.windows import Window, window_of
from tileopt.passes.ascendc.lowering import Lowering
from tileopt.pto_isa.machine import Unit

Span = tuple[Index, Index]
"""A start and a size along one axis."""


@dataclass(frozen=True)
class _Use:
    view: SSAValue
    mode: Mode
    overwrites: bool
    blocks: tuple[Block, ...]
    """The blocks around the op, innermost first."""


class MatrixUses:
    def __init__(self, b: Lowering):
        self._symbols = b.symbols
        self._uses: dict[SSAValue, list[_Use]] = {}
        self._shared: dict[tuple[SSAValue, int, Mode], SSAValue | None] = {}
        for op in walk(b.kernel):
            for use in () if is_view(op) else _uses_by(op):
                if buffer_of(use.view).memory.unit is Unit.CUBE:
                    self._uses.setdefault(root_of(use.view), []).append(use)

    def is_used(self, root: SSAValue, mode: Mode) -> bool:
        return any(mode in use.mode for use in self._uses[root])

    def shared_span(self, root: SSAValue, axis: int, mode: Mode) -> Span | None:
        """What every read, or every write, of a tile covers along `axis`, if they all agree."""
        if (key := (root, axis, mode)) not in self._shared:
            views = [use.view for use in self._uses[root] if mode in use.mode]
            spans = {self._span(view, axis) for view in views}
            agree = len(spans) == 1 and (_is_steady(root, *spans) or self._starts_afresh(root))
            self._shared[key] = views[0] if agree else None
        return None if (view := self._shared[key]) is None else self._span(view, axis)

    def is_all_that_matters(self, root: SSAValue, axis: int, span: Span) -> bool:
        """Whether what lies outside `span` is never written, or else never read."""
        assert isinstance(root.owner, memref.AllocOp)
        return address_of(root.owner) is None and any(
            self.shared_span(root, axis, mode) == span for mode in (Mode.WRITE, Mode.READ)
        )

    def _window(self, view: SSAValue) -> Window:
        return window_of(view, self._symbols)

    def _span(self, view: SSAValue, axis: int) -> Span:
        window = self._window(view)
        return window.origin[axis], window.sizes[axis]

    def _starts_afresh(self, root: SSAValue) -> bool:
        """Whether all uses name one window, and each follows an op that overwrites it."""
        first, *rest = self._uses[root]
        window = self._window(first.view)
        return first.overwrites and all(
            first.blocks[0] in use.blocks and self._window(use.view) == window for use in rest
        )


def matrix_uses(b: Lowering) -> MatrixUses:
    """The uses as they were before the first of the cube's ops was lowered."""
    if MatrixUses not in b.surveys:
        b.surveys[MatrixUses] = MatrixUses(b)
    return b.surveys[MatrixUses]


def _uses_by(op: Operation) -> Iterator[_Use]:
    if isinstance(op, CopyOp | ComputeOp):
        for access in accesses(op):
            yield _Use(access.buffer, access.mode, access.mode is Mode.WRITE, _blocks(op.parent))
    else:
        for operand in filter(is_buffer, op.operands):
            yield _Use(root_of(operand), Mode.UPDATE, False, _blocks(op.parent))


def _blocks(block: Block | None) -> tuple[Block, ...]:
    return () if block is None else (block, *_blocks(block.parent_block()))


def _values(index: Index) -> Iterator[SSAValue]:
    for atom in index.terms if isinstance(index, Expr) else ():
        if isa(atom.key, SSAValue):
            yield atom.key
        for operand in atom.operands:
            yield from _values(operand)


def _home(value: SSAValue) -> Block | None:
    return value.owner if isinstance(value.owner, Block) else value.owner.parent


def _is_steady(root: SSAValue, span: Span) -> bool:
    """Whether no loop computes `span` anew while the tile lives."""
    outside = _blocks(_home(root))
    return all(
        block in outside or isinstance(block.parent_op(), scf.IfOp)
        for index in span
        for value in _values(index)
        for block in _blocks(_home(value))
    )


def is_known_at(index: Index, op: Operation) -> bool:
    """Whether all that `index` depends on is computed before `op`."""

    def precedes(value: SSAValue) -> bool:
        home = _home(value)
        user = None if home is None else home.find_ancestor_op_in_block(op)
        owner = value.owner
        return user is not None and (isinstance(owner, Block) or owner.is_before_in_block(user))

    return all(map(precedes, _values(index)))
