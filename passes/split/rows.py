"""Shares row-wise work between a block's two vector cores.

A buffer that splits keeps half its rows in each core. Both cores compute every other buffer
whole, and the first one stores it. A loop over the rows splits with them, and its counter stands
for it here as if it were a buffer of one axis.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from xdsl.dialects import arith, func, memref, scf
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.effects import Mode, root_of
from tileopt.dialects.kernel import ancestors, walk
from tileopt.dialects.tile import ComputeOp, CopyOp, ReinterpretOp, SubCoreIdOp
from tileopt.dialects.tile.shaping import broadcast_axes
from tileopt.dialects.types import buffer_of, is_buffer, is_value
from tileopt.passes.algorithms.axes import split_axes
from tileopt.passes.algorithms.expr import Expr, Index, clamp, divides, equal
from tileopt.passes.analysis.symbols import Symbols
from tileopt.passes.analysis.windows import window_of
from tileopt.passes.builder import erase, replace_op
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.passes.split.routes import is_stop
from tileopt.passes.split.row_access import (
    base_of,
    collects_rows,
    indexed_axes,
    is_plain,
    renamed_axes,
    row_counters,
)
from tileopt.passes.split.sides import TILE_WORK, leaves, sides_of, touches
from tileopt.pto_isa.machine import Memory, Unit, ceil_div

_Axis = tuple[SSAValue, int]
_ROW_BY_ROW = ("compare", "select", "sort32", "sort", "topk", "merge_sort")


def share_rows(kernel: func.FuncOp) -> bool:
    """Returns False, and changes nothing, unless the two cores can work without meeting."""
    ops = [op for op in leaves(kernel) if Unit.VECTOR in sides_of(op)]
    if not all(isinstance(op, TILE_WORK) or not any(touches(op)) for op in ops):
        return False
    symbols = Symbols(linear=True)
    axes = _choose(kernel, ops, symbols)
    if not axes or not _keep_apart(ops, axes, symbols):
        return False
    _halve(kernel, ops, axes)
    return True


def _across(op: CopyOp, axis: int, other: SSAValue) -> int | None:
    """The axis of one side of a copy, for an axis of its other side counted from the end."""
    axis = -3 - axis if op.transpose is not None and axis >= -2 else axis
    return axis if -axis <= buffer_of(other).rank else None


def _follows(op: Operation, tile: SSAValue) -> Sequence[int | None]:
    """For each axis of an input, the output's axis that it pairs with element by element."""
    shape = buffer_of(tile).shape
    rank, alone = len(shape), [None] * len(shape)
    if isinstance(op, CopyOp):
        return [_across(op, axis, op.dst) for axis in range(-rank, 0)]
    if not isinstance(op, ComputeOp):
        return alone
    name, out = op.spec.name, buffer_of(op.out).shape
    if op.spec.elementwise:
        return range(rank)
    if name == "transpose":
        return [*range(rank - 2), rank - 1, rank - 2]
    if name == "broadcast":
        # Whether a vector is a row or a column depends on the extents, which halving changes.
        followed = broadcast_axes(shape, out)
        if (rank, len(out)) == (1, 2) and None in (*shape, *out):
            return alone
        low, high = sorted(n or 0 for n in (1, 1, *out)[-2:])
        if rank == 1 and followed == (0, None) and ceil_div(high, 2) == low:
            return alone
        return [followed.index(axis) if axis in followed else None for axis in range(rank)]
    if name.startswith("reduce_"):
        dim = op.options["dim"] % rank
        return [None if a == dim else a - (a > dim and len(out) < rank) for a in range(rank)]
    if name in _ROW_BY_ROW and shape[:-1] == out[:-1]:
        return [*range(rank - 1), None]
    return alone


def _choose(kernel: func.FuncOp, ops: Sequence[Operation], symbols: Symbols) -> dict[SSAValue, int]:
    ties: list[tuple[_Axis, _Axis]] = []
    whole: set[_Axis] = set()
    counters = row_counters(kernel, symbols)

    def axes_of(op: Operation, tile: SSAValue) -> list[_Axis]:
        window, root, base = window_of(tile, symbols), root_of(tile), base_of(tile)
        plain = is_plain(tile, symbols)
        ties.extend(((base, ours), (root, theirs)) for ours, theirs in renamed_axes(base) or ())
        indexed = indexed_axes(op, tile, counters, symbols) if plain else {}
        kept = () if isinstance(op, memref.LoadOp | memref.StoreOp) else window.axes
        for axis, extent in enumerate(buffer_of(base).shape):
            if axis in indexed:
                ties.append(((base, axis), (indexed[axis], 0)))
            elif not (plain and axis in kept and window.origin[axis] == 0 and extent != 1):
                whole.add((base, axis))
        return [(base, axis if plain else -1) for axis in kept]

    for op in ops:
        tiles = [v for v in op.operands if is_buffer(v) and buffer_of(v).memory is Memory.UB]
        if isinstance(op, CopyOp) and len(tiles) == 1:
            tensor = op.src if tiles[0] is op.dst else op.dst
            for axis, own in enumerate(reversed(axes_of(op, tiles[0]))):
                if _across(op, -1 - axis, tensor) is None:
                    whole.add(own)
            continue
        if not tiles:
            continue
        *inputs, out = (axes_of(op, tile) for tile in tiles)
        tied: list[set[_Axis]] = []
        for tile, own in zip(tiles, inputs, strict=False):
            pairs = list(zip(own, _follows(op, tile), strict=True))
            whole.update(axis for axis, to in pairs if to is None)
            ties += [(axis, out[to]) for axis, to in pairs if to is not None]
            tied.append({out[to] for _, to in pairs if to is not None})
        repeats = isinstance(op, ComputeOp) and (op.spec.elementwise or op.spec.name == "broadcast")
        if not repeats or (len(out) == 2 and [len(own) for own in inputs] == [1] and not tied[0]):
            whole.update(axis for axis in out if not tied or not all(axis in t for t in tied))
    whole.update(axis for tie in ties for axis in tie if axis[1] < 0)
    roots = [op.memref for op in walk(kernel) if isinstance(op, memref.AllocOp)]
    rows = [
        (root, axis)
        for root in roots
        if buffer_of(root).memory is Memory.UB
        for axis in range(buffer_of(root).rank - 1)
    ]
    groups = split_axes(rows, ties, whole)
    return {
        root: axis
        for group in groups
        if len({buffer_of(v).shape[axis] for v, axis in group.items() if is_buffer(v)}) == 1
        for root, axis in group.items()
    }


def _tensor_axis(op: Operation, axes: Mapping[SSAValue, int], symbols: Symbols) -> int | None:
    """The axis of its GM operand, counted from the end, along which a copy splits."""
    if not isinstance(op, CopyOp):
        return None
    tile, tensor = (op.src, op.dst) if buffer_of(op.dst).memory is Memory.GM else (op.dst, op.src)
    axis, kept = axes.get(base_of(tile)), window_of(tile, symbols).axes
    if axis is None or axis not in kept or buffer_of(tensor).memory is not Memory.GM:
        return None
    return _across(op, kept.index(axis) - len(kept), tensor)


def _keep_apart(ops: Sequence[Operation], axes: Mapping[SSAValue, int], symbols: Symbols) -> bool:
    """Whether, of each tensor that they write, the two cores never touch the same element."""
    uses: dict[SSAValue, list[tuple[Operation, SSAValue, Mode]]] = {}
    for op in ops:
        for access in touches(op):
            if buffer_of(access.buffer).memory is Memory.GM:
                uses.setdefault(root_of(access.buffer), []).append((op, access.buffer, access.mode))
    for root, own in uses.items():
        if is_stop(root) or all(mode is Mode.READ for _, _, mode in own):
            continue
        cuts = [_cut(op, tensor, axes, symbols) for op, tensor, _ in own]
        if (first := cuts[0]) is None:
            if any(cuts) or any(mode is not Mode.WRITE for _, _, mode in own):
                return False
            continue
        once = len(own) == 1 and not any(isinstance(a, scf.ForOp) for a in ancestors(own[0][0]))
        if not once and not all(cut and _same_owners(first, cut) for cut in cuts):
            return False
    return True


def _cut(
    op: Operation, tensor: SSAValue, axes: Mapping[SSAValue, int], symbols: Symbols
) -> tuple[int, int, Index] | None:
    """The axis of the argument that a copy splits, the rows of its tile, and the first of them."""
    if (axis := _tensor_axis(op, axes, symbols)) is None or not isinstance(op, CopyOp):
        return None
    window, offsets = window_of(tensor, symbols), (*op.src_offsets, *op.dst_offsets)
    tile, along = base_of(op.src if tensor is op.dst else op.dst), window.axes[axis]
    start = window.origin[along] + (symbols.of(offsets[axis]) if offsets else 0)
    rows = buffer_of(tile).static_shape[axes[tile]]
    is_dense = window.steps[along] == 1 and window.root is root_of(tensor)
    return along, rows if is_dense else 0, start


def _same_owners(a: tuple[int, int, Index], b: tuple[int, int, Index]) -> bool:
    """Whether two cuts give each row to the same core, whichever iterations they come from."""
    rows = a[1]
    return (
        a[:2] == b[:2] and rows > 0 and all(divides(rows, x) for x in (*_moves(a[2]), b[2] - a[2]))
    )


def _moves(start: Index) -> Iterator[Index]:
    """How a start can change from one run of its copy to another."""
    for atom, weight in () if isinstance(start, int) else start.terms.items():
        if _may_change(atom.key):
            yield Expr({atom: weight})


def _may_change(value: object) -> bool:
    if not is_value(value):
        return True
    owner = value.owner if isinstance(value.owner, Operation) else value.owner.parent_op()
    return owner is not None and any(isinstance(op, scf.ForOp) for op in ancestors(owner))


def _halves(b: TileBuilder, axes: Mapping[SSAValue, int]) -> dict[SSAValue, SSAValue]:
    halves: dict[SSAValue, SSAValue] = {}
    for base in sorted(filter(is_buffer, axes), key=lambda base: base is not root_of(base)):
        assert isinstance(base.owner, Operation)
        b.at(base.owner)
        shape = list((buffer := buffer_of(base)).static_shape)
        shape[axes[base]] = ceil_div(shape[axes[base]], 2)
        half = replace(buffer, shape=tuple(shape), strides=None)
        if base is root_of(base):
            halves[base] = b.alloc(half, base.name_hint)
        else:
            halves[base] = b.result(ReinterpretOp(halves[root_of(base)], half.type), base.name_hint)
    return halves


def _halve_loop(b: TileBuilder, loop: scf.ForOp, rows: Index) -> None:
    """It counts this core's rows, and what used its counter gets the row of the whole."""
    b.at(loop)
    body = loop.body.block
    assert isinstance(rows, int) and body.first_op is not None
    skipped = b.symbols.of(b.result(SubCoreIdOp(), "sub")) * (half := ceil_div(rows, 2))
    loop.operands[1], first = b.value(clamp(rows - skipped, 0, half)), b.value(skipped)
    b.at(body.first_op)
    row = b.insert(arith.AddiOp(body.args[0], first), "row")
    body.args[0].replace_uses_with_if(row.result, lambda use: use.operation is not row)


def _halve(kernel: func.FuncOp, ops: Sequence[Operation], axes: Mapping[SSAValue, int]) -> None:
    b = TileBuilder(kernel)
    halves = _halves(b, axes)
    every, symbols = [op for op in walk(kernel) if isinstance(op, scf.ForOp)], Symbols(linear=True)
    loops = [loop for loop in every if loop.body.block.args[0] in axes]
    collecting = [loop for loop in every if collects_rows(loop, axes, symbols)]
    for loop in (*loops, *collecting):
        _halve_loop(b, loop, symbols.of(loop.ub))
    done = {op for loop in collecting for op in walk(loop)}
    counters = {op: loop.body.block.args[0] for loop in loops for op in walk(loop)}
    for op in (op for op in ops if op not in done):
        b.at(op)
        sub = b.symbols.of(b.result(SubCoreIdOp(), "sub"))
        across, skipped = _tensor_axis(op, axes, b.symbols), 0
        for position, tile in enumerate(op.operands):
            if not is_buffer(tile) or (base := base_of(tile)) not in axes:
                continue
            window, axis = b.window(tile), axes[base]
            origin, sizes = list(window.origin), list(window.sizes)
            if axis in window.axes:
                skipped = sub * (half := buffer_of(halves[base]).static_shape[axis])
                sizes[axis] = clamp(sizes[axis] - skipped, 0, half)
            else:
                origin[axis] = b.symbols.of(counters[op])
            if isinstance(op, memref.LoadOp | memref.StoreOp) and axis in window.axes:
                op.operands[position + 1 + window.axes.index(axis)] = counters[op]
            op.operands[position] = b.slice(halves[base], origin, sizes, window.axes)
        stores = any(
            Mode.WRITE in a.mode and buffer_of(a.buffer).memory is Memory.GM for a in touches(op)
        )
        if across is not None and isinstance(op, CopyOp):
            given = (*op.src_offsets, *op.dst_offsets)
            origin = [b.symbols.of(value) for value in given]
            origin = origin or list[Index]([0] * buffer_of(op.dst if stores else op.src).rank)
            origin[across] += skipped
            at = [b.value(index) for index in origin]
            offsets = ((), at) if stores else (at, ())
            replace_op(op, CopyOp(op.src, op.dst, *offsets, op.pad, op.switches))
        elif stores:
            for _ in b.when(equal(sub, 0)):
                b.insert(op.clone())
            erase(op)
