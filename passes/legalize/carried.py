"""Turns tiles that loops and branches pass around into slots of one buffer, chosen by an index."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from xdsl.dialects import arith, func, memref, scf
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.effects import is_view
from tileopt.dialects.kernel import address_of, ancestors, walk
from tileopt.dialects.types import INDEX, buffer_of, is_buffer
from tileopt.passes.legalize.tiles import TileBuilder

_CARRIERS = (scf.ForOp, scf.IfOp, scf.YieldOp, arith.SelectOp)


def _flows(op: Operation) -> Iterator[Sequence[SSAValue]]:
    """Each group of values that `op` may give one buffer."""
    if isinstance(op, arith.SelectOp):
        yield op.result, op.lhs, op.rhs
    elif isinstance(op, scf.ForOp | scf.IfOp):
        ends = (block.last_op for region in op.regions for block in region.blocks)
        lists = [op.results, *(end.operands for end in ends if end is not None)]
        if isinstance(op, scf.ForOp):
            lists += [op.iter_args, op.body.block.args[1:]]
        yield from zip(*lists, strict=True)


def index_carried_tiles(kernel: func.FuncOp) -> None:
    groups: dict[SSAValue, dict[SSAValue, None]] = {}
    for flow in (flow for op in walk(kernel) for flow in _flows(op) if is_buffer(flow[0])):
        largest, *others = sorted((groups.setdefault(v, {v: None}) for v in flow), key=len)[::-1]
        for value in [value for other in others if other is not largest for value in other]:
            largest[value], groups[value] = None, largest
    for group in {id(group): group for group in groups.values()}.values():
        _index(TileBuilder(kernel), list(group))


def _owner(value: SSAValue) -> Operation:
    owner = value.owner if isinstance(value.owner, Operation) else value.owner.parent_op()
    assert owner is not None
    return owner


def _require_slots(group: Sequence[SSAValue]) -> list[memref.AllocOp]:
    """The allocations that a group's values come from."""
    owners = list(map(_owner, group))
    carrier = next(op for op in owners if isinstance(op, _CARRIERS))
    allocs = [op for op in owners if isinstance(op, memref.AllocOp)]
    users = [use.operation for value in group for use in value.uses]
    reasons = {
        "is not a whole tile": [
            op for op in owners if not isinstance(op, (*_CARRIERS, memref.AllocOp))
        ],
        "has a pinned address": [op for op in allocs if address_of(op) is not None],
        "is reinterpreted": [
            op for op in users if is_view(op) and not isinstance(op, memref.SubviewOp)
        ],
        "is allocated within the loop that carries it": [
            op
            for op in allocs
            if any(isinstance(a, scf.ForOp) and a in owners for a in ancestors(op))
        ],
    }
    for reason, ops in reasons.items():
        if ops:
            message = f"{carrier.name} cannot carry a buffer that {reason}"
            raise CompileError(carrier, message, [(ops[0], "this one")])
    return allocs


def _start_of_scope(ops: Sequence[Operation]) -> Operation:
    """The first op of the innermost block around all `ops`. No contents outlive that block."""
    blocks = (outer.parent for outer in ancestors(ops[0]) if outer.parent is not None)
    first = next(block.first_op for block in blocks if all(map(block.is_ancestor, ops)))
    assert first is not None
    return first


def _index(b: TileBuilder, group: Sequence[SSAValue]) -> None:
    allocs = _require_slots(group)
    tile = buffer_of(group[0])
    b.at(_start_of_scope(list(map(_owner, group))))
    slots = b.alloc(
        replace(tile, shape=(len(allocs), *tile.shape), strides=None), allocs[0].memref.name_hint
    )
    b.created[0].location = allocs[0].location
    for value in group:
        owner, uses = _owner(value), list(value.uses)
        following = owner.next_op if isinstance(value.owner, Operation) else value.owner.first_op
        assert following is not None
        b.at(following)
        if isinstance(owner, memref.AllocOp):
            index = b.value(allocs.index(owner))
        else:
            index = Rewriter.replace_value_with_new_type(value, INDEX)
        offsets = [b.symbols.of(index), *[0] * tile.rank]
        view = b.slice(slots, offsets, (1, *tile.static_shape), range(1, tile.rank + 1))
        for use in uses:
            use.operation.operands[use.index] = (
                index if isinstance(use.operation, _CARRIERS) else view
            )
