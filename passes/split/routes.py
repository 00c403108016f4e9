"""Sends each copy between the cube's memories and UB through a workspace in GM.

The stop on the way is at first an allocation in GM, which later steps treat like any tile.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from xdsl.dialects import func, memref, scf
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from tileopt.dialects.effects import is_view, root_of, roots_of
from tileopt.dialects.kernel import address_of, walk
from tileopt.dialects.tile import CopyOp, CoreIdOp, SubCoreIdOp
from tileopt.dialects.types import Buffer, buffer_of
from tileopt.dialects.workspace import add_workspace
from tileopt.passes.algorithms.expr import Index, equal
from tileopt.passes.analysis.coverage import sweeps
from tileopt.passes.analysis.symbols import Symbols
from tileopt.passes.analysis.windows import fit_rank
from tileopt.passes.builder import erase
from tileopt.passes.legalize.copies import window_shapes
from tileopt.passes.legalize.tiles import Rule, TileBuilder
from tileopt.passes.split.projection import differs_between_sub_cores
from tileopt.passes.split.sides import is_passive, owners
from tileopt.pto_isa.crossing import BLOCK_CORES
from tileopt.pto_isa.dtypes import BF16, F16, F32
from tileopt.pto_isa.machine import Memory, Unit


def is_stop(value: SSAValue) -> bool:
    return isinstance(value.owner, memref.AllocOp) and buffer_of(value).memory is Memory.GM


def route(both_run: bool) -> Rule:
    """The rule for a kernel whose vector ops run on both vector cores, or as if on one."""

    def rule(b: TileBuilder, op: Operation) -> bool:
        if not isinstance(op, CopyOp) or len(owners(op)) < 2:
            return False
        src, dst = buffer_of(op.src), buffer_of(op.dst)
        if src.memory in (Memory.L0A, Memory.L0B) or dst.memory is Memory.L0C:
            raise b.refuse(f"there is no path from {src.memory} to {dst.memory}, even through gm")
        if op.transpose is not None and (src if src.memory is Memory.UB else dst).rank == 1:
            _through_row(b, op)
        else:
            _from_ub(b, op, both_run) if src.memory is Memory.UB else _to_ub(b, op)
        return True

    return rule


def _through_row(b: TileBuilder, op: CopyOp) -> None:
    """The tile in UB shapes a copy to or from a stop, and a vector has no two axes to swap."""
    vector = op.src if buffer_of(op.src).memory is Memory.UB else op.dst
    row = b.temp(buffer_of(vector).dtype, (1, *b.shape(vector)), "row")
    if vector is op.src:
        b.insert(CopyOp(b.copy(vector, row), op.dst, switches=op.switches))
    else:
        b.copy(b.insert(CopyOp(op.src, row, switches=op.switches)).dst, vector)


def collect_rows(b: TileBuilder, op: Operation) -> bool:
    """A loop that fills a tile of L1 from UB, part by part, fills a stop, which crosses once."""
    if not isinstance(op, CopyOp) or not isinstance(loop := op.parent_op(), scf.ForOp):
        return False
    tile = buffer_of(root := root_of(op.dst))
    if (buffer_of(op.src).memory, tile.memory, tile.rank) != (Memory.UB, Memory.L1, 2):
        return False
    if op.switches or fit_rank(b.shape(op.src), 2) != fit_rank(b.shape(op.dst), 2):
        return False
    alloc = root.owner
    if not isinstance(alloc, memref.AllocOp) or address_of(alloc) is not None:
        return False
    users = [x for x in walk(loop) if x is alloc or (not is_view(x) and root in roots_of(x))]
    if users != [op] or not sweeps(loop, op.dst, Symbols(linear=True)):
        return False
    b.at(loop)
    stop = b.alloc(Buffer(Memory.GM, tile.dtype, tile.shape), f"{root.name_hint or 'routed'}_gm")
    Rewriter.insert_op(load := CopyOp(stop, root), InsertPoint.after(loop))
    load.location = op.location
    b.at(op)
    window = b.window(op.dst)
    b.insert(CopyOp(op.src, b.slice(stop, window.origin, window.sizes, window.axes)))
    return True


def _to_ub(b: TileBuilder, op: CopyOp) -> None:
    src, dst = buffer_of(op.src), buffer_of(op.dst)
    fixes = src.memory is Memory.L0C
    early = op.switches & {"relu"} if fixes else set[str]()
    dtype = dst.dtype if fixes and src.dtype is F32 and dst.dtype in (F16, BF16) else src.dtype
    tiles = _for_each_sub_core(b, op.src)
    stop = _stop(b, op, replace(src, dtype=dtype), b.shape(op.src), len(tiles))
    for sub, tile in enumerate(tiles):
        b.insert(CopyOp(tile, stop, (), _origin(b, stop, sub), switches=early))
    own = _sub_core(b) if len(tiles) > 1 else 0
    b.insert(CopyOp(stop, op.dst, _origin(b, stop, own), switches=op.switches - early))


def _from_ub(b: TileBuilder, op: CopyOp, both_run: bool) -> None:
    dst = buffer_of(op.dst)
    late = set[str]() if dst.memory is Memory.L1 else op.switches & {"transpose"}
    tiles = _for_each_sub_core(b, op.dst)
    stop = _stop(b, op, dst, window_shapes(b, op)[0 if late else 1], len(tiles))
    own = _sub_core(b) if len(tiles) > 1 else 0
    # Where both vector cores fill the same window, the first one's values count.
    for _ in b.when(equal(_sub_core(b), 0) if both_run and len(tiles) == 1 else True):
        b.insert(CopyOp(op.src, stop, (), _origin(b, stop, own), switches=op.switches - late))
    for sub, tile in enumerate(tiles):
        b.insert(CopyOp(stop, tile, _origin(b, stop, sub), switches=late))


def _stop(b: TileBuilder, op: CopyOp, like: Buffer, shape: Sequence[Index], parts: int) -> SSAValue:
    """Room for a window. Its first axis has a part for each vector core that has its own window."""
    name = f"{op.dst.name_hint or op.src.name_hint or 'routed'}_gm"
    return b.alloc(Buffer(Memory.GM, like.dtype, (parts, *b.largest(shape))), name)


def _origin(b: TileBuilder, stop: SSAValue, part: Index) -> list[SSAValue]:
    return [b.value(part), *[b.value(0)] * (buffer_of(stop).rank - 1)]


def _sub_core(b: TileBuilder) -> Index:
    return b.symbols.of(b.result(SubCoreIdOp(), "sub"))


def _for_each_sub_core(b: TileBuilder, tile: SSAValue) -> list[SSAValue]:
    """The view of the cube's memory that each vector core means, or the one that both mean."""
    varying: dict[SSAValue, None] = {}
    for op in _sources(tile):
        if isinstance(op, SubCoreIdOp) or any(value in varying for value in op.operands):
            varying |= dict.fromkeys(op.results)
    tiles = [] if tile in varying else [tile]
    for sub in range(BLOCK_CORES.count(Unit.VECTOR) if tile in varying else 0):
        values: dict[SSAValue, SSAValue] = {}
        for op in dict.fromkeys(value.owner for value in varying):
            if isinstance(op, SubCoreIdOp):
                values[op.result] = b.value(sub)
            elif isinstance(op, Operation):
                b.insert(op.clone(values))
        tiles.append(values[tile])
    if differs_between_sub_cores(tiles[0]):
        raise b.refuse(
            "the cube core takes part in this copy, but cannot tell where each vector core wants "
            "it: tile.sub_core_id reaches it through a loop or a branch"
        )
    return tiles


def _sources(value: SSAValue) -> Iterator[Operation]:
    """The passive ops that compute `value`, each after those that it uses."""
    seen: set[Operation] = set()
    stack = [(value.owner, False)]
    while stack:
        op, ready = stack.pop()
        if not isinstance(op, Operation):
            continue
        if ready:
            yield op
        elif op not in seen and not op.regions and is_passive(op):
            seen.add(op)
            stack += [(op, True), *((operand.owner, False) for operand in op.operands)]


def take_workspaces(kernel: func.FuncOp) -> None:
    """Make each stop this block's part of a new argument."""
    b = TileBuilder(kernel)
    for alloc in walk(kernel):
        if not isinstance(alloc, memref.AllocOp) or not is_stop(alloc.memref):
            continue
        b.at(alloc)
        stop = buffer_of(alloc.memref)
        space = add_workspace(kernel, replace(stop, shape=(None, *stop.shape)).type)
        space.name_hint, alloc.memref.name_hint = alloc.memref.name_hint, None
        core = b.symbols.of(b.result(CoreIdOp(), "core"))
        origin, axes = [core, *[0] * stop.rank], range(1, stop.rank + 1)
        alloc.memref.replace_all_uses_with(b.slice(space, origin, (1, *stop.static_shape), axes))
        erase(alloc)
