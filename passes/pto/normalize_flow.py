"""Takes tiles and views through a kernel's control flow, and gives each instruction its operands.

Nothing yields a view afterwards. One that is the same on every path is dropped, and the choice
between two tiles is repeated at each use. Valid extents that a body changes are yielded by it.
"""

from __future__ import annotations

from collections.abc import Container, Sequence

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Block, Operation, Region, SSAValue

from tileopt.dialects.diagnostics import CompileError, describe, name_of
from tileopt.dialects.kernel import walk
from tileopt.dialects.pto.buffers import SetValidShapeOp, SourceOp
from tileopt.dialects.pto.spec import InstructionOp
from tileopt.dialects.pto.types import PartitionViewType, TileType
from tileopt.dialects.types import INDEX, buffer_of, is_buffer
from tileopt.passes.builder import Builder, erase
from tileopt.passes.pto.normalize_views import RULES, Global, Local, Views
from tileopt.pto_isa.machine import Memory


def _is_traced(value: SSAValue) -> bool:
    """Whether a value that control flow yields is one of PTO's."""
    return is_buffer(value) and not isinstance(value.type, MemRefType)


def _entering(value: SSAValue, op: Operation) -> SSAValue:
    """What a value that loops within `op` carry was before them."""
    while True:
        owner = value.owner
        loop = owner.parent_op() if isinstance(owner, Block) else owner
        if not isinstance(loop, scf.ForOp) or not op.is_ancestor(loop):
            return value
        carried = loop.results if loop is owner else loop.body.block.args[1:]
        value = loop.iter_args[carried.index(value)]


class _Flow:
    def __init__(self, kernel: func.FuncOp):
        self.b = Builder(kernel)
        self.views = Views(self.b)
        self.dead: list[Operation] = []

    def block(self, block: Block) -> None:
        views = self.views
        views.built = views.built.new_child()
        for op in list(block.ops):
            self.b.at(op)
            if (rule := RULES.get(type(op))) is not None:
                rule(views, op)
                self.dead.append(op)
            elif isinstance(op, scf.IfOp):
                self._branch(op)
            elif isinstance(op, scf.ForOp):
                self._loop(op)
            elif isinstance(op, memref.DeallocOp):
                erase(op)
            elif op.regions:
                raise CompileError(op, f"{describe(op)} is not supported in a kernel")
            elif op.name.startswith("pto."):
                self._operands(op)
        views.built = views.built.parents

    def _operands(self, op: Operation) -> None:
        views = self.views

        def is_due(value: SSAValue) -> bool:
            if isinstance(value.type, TileType | PartitionViewType):
                return value in views.named
            return isinstance(op, InstructionOp) or isinstance(value.owner, SourceOp)

        due = [value for value in filter(is_buffer, op.operands) if is_due(value)]
        tiles = [
            views.local(value).tile
            for value in (op.operands if due else ())
            if isinstance(value.type, TileType)
            or (value in due and buffer_of(value).memory is not Memory.GM)
        ]
        normal = {value: views.normal(value, tiles[0] if tiles else None) for value in due}
        if normal:
            op.operands = [normal.get(value, value) for value in op.operands]

    def _changed(self, op: Operation) -> list[SSAValue]:
        """The tiles from outside `op` whose valid extents may change within it."""
        changes = [_entering(x.source, op) for x in walk(op) if isinstance(x, SetValidShapeOp)]
        for tile in changes:
            if isinstance(tile.owner, scf.IfOp) and op.is_ancestor(tile.owner):
                message = (
                    "pto.set_validshape of a tile that a nested scf.if yields is not supported"
                )
                raise CompileError(tile.owner, message)
        known = (self.views.named.get(tile) for tile in changes)
        return list(dict.fromkeys(view.owner for view in known if isinstance(view, Local)))

    def _extents(self, tiles: Sequence[SSAValue]) -> list[SSAValue]:
        return [self.b.value(size) for tile in tiles for size in self.views.valid[tile]]

    def _take_extents(self, tiles: Sequence[SSAValue], values: Sequence[SSAValue]) -> None:
        sizes = iter(self.views.indices(values[len(values) - 2 * len(tiles) :]))
        self.views.valid |= {tile: (next(sizes), next(sizes)) for tile in tiles}

    def _arm(self, block: Block, changed: Sequence[SSAValue]) -> list[Local | Global]:
        """Rewrites a body, and gives the views that it yielded."""
        self.block(block)
        end = block.last_op
        assert end is not None
        self.b.at(end)
        yielded = [self.views.of(value) for value in filter(_is_traced, end.operands)]
        end.operands = [*(v for v in end.operands if not _is_traced(v)), *self._extents(changed)]
        return yielded

    def _supersede(self, old: Operation, new: Operation, changed: Sequence[SSAValue]) -> None:
        new.attributes |= old.attributes
        kept = (result for result in old.results if not _is_traced(result))
        for before, after in zip(kept, new.results, strict=False):
            before.replace_all_uses_with(after)
            after.name_hint = before.name_hint
        self._take_extents(changed, new.results)
        self.dead.append(old)

    def _require_same(
        self, op: Operation, *paths: Sequence[Local | Global], read: Container[SSAValue] = ()
    ) -> None:
        """`read` has the results whose views a loop's own body takes."""
        for result, *views in zip(filter(_is_traced, op.results), *paths, strict=True):
            if len(set(views)) > 1 and (result.first_use is not None or result in read):
                raise CompileError(
                    op,
                    f"a tile or view that {op.name} chooses at run time is not supported; "
                    f"{name_of(result)} must be the same on every path",
                )
            self.views.named[result] = views[0]

    def _branch(self, op: scf.IfOp) -> None:
        changed = self._changed(op)
        if changed and not op.false_region.blocks:
            op.false_region.add_block(Block([end := scf.YieldOp()]))
            end.location = op.location
        paths: list[list[Local | Global]] = []
        before = {tile: self.views.valid[tile] for tile in changed}
        for block in (block for region in op.regions for block in region.blocks):
            self.views.valid |= before
            paths.append(self._arm(block, changed))
        if changed or any(paths):
            self._require_same(op, *paths)
            self.b.at(op)
            types = [r.type for r in op.results if not _is_traced(r)] + [INDEX] * 2 * len(changed)
            then, other = (op.detach_region(region) for region in op.regions)
            self._supersede(op, self.b.insert(scf.IfOp(op.cond, types, then, other)), changed)

    def _loop(self, op: scf.ForOp) -> None:
        body, first = op.body.block, list(op.iter_args)
        entering = [self.views.of(value) for value in filter(_is_traced, first)]
        read: set[SSAValue] = set()
        for argument, value, result in zip(body.args[1:], first, op.results, strict=True):
            if _is_traced(value):
                if argument.first_use is not None:
                    read.add(result)
                    result.name_hint = result.name_hint or argument.name_hint
                argument.replace_all_uses_with(value)
                body.erase_arg(argument)
        if not (changed := self._changed(op)) and not entering:
            self.block(body)
            return
        first = [*(value for value in first if not _is_traced(value)), *self._extents(changed)]
        for _ in range(2 * len(changed)):
            body.insert_arg(INDEX, len(body.args))
        new = self.b.insert(scf.ForOp(op.lb, op.ub, op.step, first, op.detach_region(0)))
        self._take_extents(changed, body.args)
        self._require_same(op, entering, self._arm(body, changed), read=read)
        self._supersede(op, new, changed)


def _repeat_choice(b: Builder, op: scf.IfOp) -> None:
    """Have each instruction that takes a tile that `op` chooses make that choice itself."""
    ends = [block.last_op for region in op.regions for block in region.blocks]
    for result, *choices in zip(op.results, *(end.operands for end in ends if end), strict=True):
        if not isinstance(result.type, TileType) or choices[0] is choices[1]:
            continue
        if any(op.is_ancestor(choice.owner) for choice in choices):
            continue
        for user in dict.fromkeys(use.operation for use in result.uses):
            if isinstance(user, InstructionOp):
                b.at(user)
                arms = [Block([user.clone({result: tile}), scf.YieldOp()]) for tile in choices]
                b.insert(scf.IfOp(op.cond, (), Region(arms[0]), Region(arms[1])))
                erase(user)


def rewrite_views(kernel: func.FuncOp) -> None:
    flow = _Flow(kernel)
    for op in reversed(walk(kernel)):
        if isinstance(op, scf.IfOp) and op.results:
            _repeat_choice(flow.b, op)
    flow.block(kernel.body.block)
    for op in flow.dead:
        op.operands = []
    for op in flow.dead:
        for use in (use for result in op.results for use in result.uses):
            message = f"{describe(use.operation)} cannot take the result of {op.name}"
            raise CompileError(use.operation, message)
        erase(op)
    for root, flat in flow.views.flats.items():
        if isinstance(alloc := root.owner, memref.AllocOp) and root.has_one_use():
            view = flat.owner
            assert isinstance(view, Operation)
            flow.b.at(alloc)
            new = flow.b.insert(memref.AllocOp((), (), flat.type), root.name_hint)
            new.attributes |= alloc.attributes
            flat.replace_all_uses_with(new.memref)
            erase(view)
            erase(alloc)
