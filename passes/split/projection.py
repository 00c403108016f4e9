"""Copies out of the sequential program what one core runs, with the scalars that it needs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from xdsl.dialects import func, scf
from xdsl.ir import Block, Operation, Region, SSAValue

from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.kernel import walk
from tileopt.dialects.tile import SubCoreIdOp
from tileopt.passes.split.sides import SIDE, is_control, leaves, sides_of
from tileopt.pto_isa.machine import Unit

_Needed = dict[Operation | SSAValue, Operation | SSAValue]
"""Each op and value that some roots depend on, with one of those roots."""


def project(
    kernel: func.FuncOp, side: Unit, wanted: Callable[[Operation], bool] = lambda _: True
) -> list[Operation]:
    """Copies of the `wanted` ops of a side, within their loops and branches."""
    roots = [op for op in leaves(kernel) if side in sides_of(op) and wanted(op)]
    needed = _needed(roots)
    for op, root in needed.items():
        if isinstance(op, Operation) and isinstance(root, Operation) and not is_control(op):
            _require_local(op, root, side)
    return list(_copy(kernel.body.block, needed, {}))


def differs_between_sub_cores(item: Operation | SSAValue) -> bool:
    """Whether a value, or the path that a loop or a branch takes, follows `tile.sub_core_id`."""
    return any(isinstance(source, SubCoreIdOp) for source in _needed([item]))


def _needed(roots: Iterable[Operation | SSAValue]) -> _Needed:
    found: _Needed = {}
    pending = [(root, root) for root in roots]
    while pending:
        item, root = pending.pop()
        if item not in found:
            found[item] = root
            pending += [(source, root) for source in _sources(item)]
    return found


def _sources(item: Operation | SSAValue) -> Iterator[Operation | SSAValue]:
    if isinstance(item, Operation):
        if (parent := item.parent_op()) is not None and is_control(parent):
            yield parent
        if is_control(item):
            yield from item.operands[: 3 if isinstance(item, scf.ForOp) else 1]
            return
        inner = set(walk(item))
        used = (value for op in walk(item) for value in op.operands)
        yield from (value for value in used if _owner(value) not in inner)
        return
    if isinstance(owner := _owner(item), func.FuncOp):
        return
    yield owner
    if is_control(owner):
        yield from next((flow for flow in _flows(owner) if item in flow[:2]), ())


def _owner(value: SSAValue) -> Operation:
    owner = value.owner if isinstance(value.owner, Operation) else value.owner.parent_op()
    assert owner is not None
    return owner


def _flows(op: Operation) -> Iterator[tuple[SSAValue, ...]]:
    """For each result of a loop or a branch: it, its name within, and the values that it takes."""
    ends = [end.operands for r in op.regions for b in r.blocks if (end := b.last_op) is not None]
    if isinstance(op, scf.ForOp):
        return zip(op.results, op.body.block.args[1:], op.iter_args, *ends, strict=True)
    return zip(op.results, op.results, *ends, strict=True)


def _require_local(op: Operation, root: Operation, side: Unit) -> None:
    if (sides := sides_of(op)) and side not in sides:
        name = f"%{hint}" if (hint := op.results[0].name_hint) else f"the result of {op.name}"
        raise CompileError(
            op,
            f"only the {next(iter(sides))} core has {name}, but the {side} core needs it too; "
            "passing a scalar between them is not supported",
            [(root, "this depends on it")],
        )


def _copy(block: Block, needed: _Needed, values: dict[SSAValue, SSAValue]) -> Iterator[Operation]:
    for op in (op for op in block.ops if op in needed):
        if not is_control(op):
            copy = op.clone(values)
            copy.attributes.pop(SIDE, None)
            yield copy
            continue
        kept = [index for index, result in enumerate(op.results) if result in needed]
        operands = [values.get(value, value) for value in op.operands]
        if isinstance(op, scf.ForOp):
            operands = [*operands[:3], *(operands[3 + index] for index in kept)]
        copy = op.create(
            operands=operands,
            result_types=[op.results[index].type for index in kept],
            attributes=op.attributes,
            regions=[
                Region([_copy_body(body, kept, needed, values) for body in region.blocks])
                for region in op.regions
            ],
        )
        copy.location = op.location
        for index, result in zip(kept, copy.results, strict=True):
            values[op.results[index]], result.name_hint = result, op.results[index].name_hint
        yield copy


def _copy_body(
    body: Block, kept: list[int], needed: _Needed, values: dict[SSAValue, SSAValue]
) -> Block:
    arguments = [body.args[0], *(body.args[1 + index] for index in kept)] if body.args else []
    block = Block(arg_types=[argument.type for argument in arguments])
    for old, new in zip(arguments, block.args, strict=True):
        values[old], new.name_hint = new, old.name_hint
    block.add_ops(_copy(body, needed, values))
    end = body.last_op
    assert end is not None
    passed = (end.operands[index] for index in kept)
    block.add_op(last := scf.YieldOp(*(values.get(value, value) for value in passed)))
    last.location = end.location
    return block
