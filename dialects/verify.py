"""Verification with located errors, and the rules that upstream ops must keep inside a kernel."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import cache
from math import prod
from typing import Any

from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue

from tileopt.dialects.ascendc.availability import check_available
from tileopt.dialects.ascendc.pipe import GetWithOffsetOp
from tileopt.dialects.call import CallOp
from tileopt.dialects.diagnostics import CompileError, TileError, listing
from tileopt.dialects.dominance import verify_dominance
from tileopt.dialects.host import is_host_op, verify_host_op
from tileopt.dialects.kernel import (
    address_of,
    ancestors,
    chip_of,
    cores_of,
    disabled_by,
    kernels,
    target_of,
    walk,
    workspaces_of,
)
from tileopt.dialects.mixed import verify_cores
from tileopt.dialects.pto.scratch import memories_of, scratch_notes
from tileopt.dialects.pto.types import GlobalType, TileType
from tileopt.dialects.scalars import is_scalar_type
from tileopt.dialects.structured import holds_linalg
from tileopt.dialects.text import message_of
from tileopt.dialects.tile import ComputeOp, WindowOp
from tileopt.dialects.tile.spec import require
from tileopt.dialects.types import buffer_of, constant_of, derives, is_buffer, operands_of
from tileopt.dialects.workspace import shape_of
from tileopt.pto_isa.dtypes import I4
from tileopt.pto_isa.machine import Memory

MAX_BUFFER_BYTES = 1 << 28
"""Far above any on-chip memory, so that a tile-level run can try sizes that do not fit."""

Mixed = int | SSAValue


def _check_each(ops: Iterable[Operation], check: Callable[[Operation], None]) -> None:
    for op in ops:
        try:
            check(op)
        except TileError:
            raise
        except Exception as error:
            # Upstream verifiers raise errors of many kinds, none of which carries its op.
            raise CompileError(op, message_of(error)) from None


def verify(module: ModuleOp) -> None:
    """Raise `CompileError` at the first op that breaks a rule."""
    for kernel in kernels(module):
        verify_dominance(kernel)
    _verify_ops(module)
    chip_of(module)
    disabled_by(module)
    for kernel in kernels(module):
        # The scheduler checks a kernel of linalg ops as it reads it.
        if not holds_linalg(kernel):
            _verify_rules(kernel)


def verify_kernel(kernel: func.FuncOp) -> None:
    _verify_ops(kernel)
    _verify_rules(kernel)


def _verify_ops(root: Operation) -> None:
    firsts: dict[Hashable, Operation] = {}
    for op in walk(root):
        firsts.setdefault(_signature(op), op)
    _check_each(firsts.values(), _verify_op)


_TYPED = (arith.SignlessIntegerBinaryOperation, memref.AllocOp, GetWithOffsetOp, WindowOp)
"""The ops whose verifiers see no more of an operand than its type and what kind of op gives it."""


@cache
def _alike(kind: type[Operation]) -> tuple[type[Operation], ...] | None:
    """The ops whose results a verifier tells apart only by type, or None if it may see more."""
    if issubclass(kind, CallOp):
        return GetWithOffsetOp, WindowOp
    return (memref.AllocOp,) if issubclass(kind, ComputeOp) else None


def _signature(op: Operation) -> Hashable:
    """All that decides whether an op verifies. In a long kernel, most ops repeat another's."""
    is_typed, alike = derives(type(op), _TYPED), _alike(type(op))
    if not (is_typed or alike) or op.next_op is None or op.regions or op.successors:
        return op
    parts: list[Hashable] = [type(op), *op.properties, None, *op.attributes]
    parts += map(id, (*op.properties.values(), *op.attributes.values()))
    parts += [id(result.type) for result in op.results]
    for value in (operands := operands_of(op)):
        kind = type(value.owner)
        is_plain = is_typed or kind in (alike or ())
        parts.append(
            (type(value), kind, id(value.type), operands.index(value)) if is_plain else value
        )
    return tuple(parts)


def _verify_symbols(module: ModuleOp) -> None:
    """xDSL would blame the module."""
    first: dict[Attribute, Operation] = {}
    for op in module.ops:
        name = op.properties.get("sym_name")
        if name is not None and first.setdefault(name, op) is not op:
            raise CompileError(op, f"redefinition of symbol {name}", [(first[name], "first here")])


def _verify_op(op: Operation) -> None:
    if type(op) is ModuleOp:
        _verify_symbols(op)
    op.verify(verify_nested_ops=False)
    for block in (block for region in op.regions for block in region.blocks):
        if block.first_op is None:
            block.verify()


def _follows_rules(op: Operation) -> None:
    if (rule := _RULES.get(type(op))) is not None:
        rule(op)
    elif is_host_op(op):
        verify_host_op(op)
    for result in filter(is_buffer, op.results):
        buffer_of(result)


def _verify_rules(kernel: func.FuncOp) -> None:
    _check_each(ops := walk(kernel), _follows_rules)
    target_of(kernel)
    cores_of(kernel)
    disabled_by(kernel)
    verify_cores(kernel, ops)
    for workspace in workspaces_of(kernel):
        shape_of(kernel, workspace, 1, lambda tensor, axis: 1)
    check_available(kernel)


def subview_parts(op: memref.SubviewOp) -> list[list[Mixed]]:
    """The offsets, sizes and steps of a subview."""
    parts = (
        (op.static_offsets, iter(op.offsets)),
        (op.static_sizes, iter(op.sizes)),
        (op.static_strides, iter(op.strides)),
    )
    return [
        [next(dynamic) if n == DYNAMIC_INDEX else n for n in static.get_values()]
        for static, dynamic in parts
    ]


def kept_axes(op: memref.SubviewOp) -> list[int]:
    """The source's axes that a subview keeps. It may drop axes of size 1, leading ones first."""
    sizes = [n if isinstance(n, int) else None for n in subview_parts(op)[1]]
    wanted = list(buffer_of(op.result).shape)
    kept: list[int] = []
    for axis in reversed(range(len(sizes))):
        if wanted and wanted[-1] == sizes[axis]:
            wanted.pop()
            kept.append(axis)
        elif sizes[axis] != 1:
            wanted.append(0)
            break
    shown = "x".join("?" if n is None else str(n) for n in sizes)
    require(not wanted, f"a subview of size {shown} is not a {buffer_of(op.result)}")
    return kept[::-1]


def _known(value: Mixed) -> int | None:
    number = value if isinstance(value, int) else constant_of(value)
    return None if number is None else int(number)


def _kernel(op: func.FuncOp) -> None:
    require(len(op.body.blocks) == 1, "a kernel has a body of one block")
    require(not op.function_type.outputs.data, "a kernel returns nothing; it writes its arguments")
    for argument in op.body.block.args:
        if not is_buffer(argument):
            supported = is_scalar_type(argument.type)
            require(supported, f"a kernel takes no argument of type {argument.type}")
            continue
        buffer = buffer_of(argument)
        require(
            not isinstance(argument.type, TileType | GlobalType),
            f"a host cannot pass a {argument.type.name}; a kernel takes pointers and memrefs",
        )
        require(
            buffer.memory is Memory.GM and buffer.strides is None,
            f"a kernel's tensors are dense and in gm, found {argument.type}",
        )


def _alloc(op: memref.AllocOp) -> None:
    buffer = buffer_of(op.memref)
    require(buffer.memory is not Memory.GM, "a kernel allocates on chip; give it a #tile.space")
    require(
        buffer.is_static and 0 not in buffer.shape,
        f"a tile has a static, positive shape, found {buffer}; for a run-time extent, take a "
        "memref.subview",
    )
    if buffer.strides is not None:
        strides = [stride or 0 for stride in buffer.strides]
        spans = [n * stride for n, stride in zip(buffer.static_shape, strides, strict=True)]
        row_major = all(a >= b for a, b in zip(strides, [*spans[1:], 1], strict=False))
        require(
            buffer.memory is Memory.UB and row_major and buffer.offset == 0,
            "a tile's strides must be static and row-major, with no offset, and it must be in ub",
        )
    require(
        buffer.bytes <= MAX_BUFFER_BYTES,
        f"{buffer} has {buffer.bytes} bytes, and the limit for a tile is {MAX_BUFFER_BYTES}",
    )
    if buffer.memory in (Memory.BT, Memory.FB):
        targets = {target_of(f) for f in ancestors(op) if isinstance(f, func.FuncOp)}
        require(targets <= {None, "pto"}, f"only the pto target uses {buffer.memory}")
    chip = chip_of(op)
    require(buffer.memory in chip.memories, f"{buffer.memory} is not supported on {chip.name}")
    capacity = chip.memories[buffer.memory]
    if (address := address_of(op)) is not None:
        require(
            address % capacity.alignment == 0,
            f"an address in {buffer.memory} is a multiple of {capacity.alignment}, found {address}",
        )
        if address + buffer.bytes > capacity.usable:
            _require_room(op, address)


def _require_room(op: memref.AllocOp, address: int) -> None:
    """A kernel's target may leave it more of a memory than the chip's table does."""
    kernel = next(outer for outer in ancestors(op) if isinstance(outer, func.FuncOp))
    buffer = buffer_of(op.memref)
    if address + buffer.bytes > (usable := memories_of(kernel)[buffer.memory].usable):
        raise CompileError(
            op,
            f"{buffer.bytes} bytes at address {address} overflow the {usable} of {buffer.memory}",
            scratch_notes(kernel, buffer.memory),
        )


def _subview(op: memref.SubviewOp) -> None:
    source, result = buffer_of(op.source), buffer_of(op.result)
    require(
        (source.memory, source.dtype) == (result.memory, result.dtype),
        "a subview keeps its source's memory and element type",
    )
    parts = subview_parts(op)
    require(
        all(len(part) == source.rank for part in parts),
        f"{source} needs {source.rank} offsets, sizes and strides",
    )
    kept_axes(op)
    for axis, extent in enumerate(source.shape):
        start, size, step = (_known(part[axis]) for part in parts)
        require(step is not None and step > 0, "a subview's strides must be positive constants")
        require((size or 0) >= 0, f"a subview's sizes cannot be negative, found {size}")
        first = start or 0
        last = first + ((size or 0) - 1) * (step or 1)
        require(
            first >= 0 and (extent is None or not size or last < extent),
            f"the subview covers {first} to {last} on axis {axis}, out of bounds of {source}",
        )


def _view(op: memref.ViewOp) -> None:
    source, result = buffer_of(op.source), buffer_of(op.result)
    require(source.memory is Memory.UB, f"memref.view works in ub, not in {source.memory}")
    require(source.is_static and result.is_static, "memref.view needs static shapes")
    start, size = _known(op.byte_shift) or 0, result.dtype.bytes(prod(result.static_shape))
    require(
        0 <= start <= source.static_shape[0] - size,
        f"bytes {start} to {start + size - 1} are out of bounds of {source}",
    )
    require(
        start % max(1, result.dtype.size) == 0,
        f"a view of {result.dtype} cannot start at byte {start}",
    )


def _element(op: memref.LoadOp | memref.StoreOp) -> None:
    buffer = buffer_of(op.memref)
    reachable = (Memory.UB, Memory.GM)
    require(
        buffer.memory in reachable and buffer.dtype is not I4,
        f"{op.name} reaches whole bytes in {listing(reachable)}, found {buffer} in {buffer.memory}",
    )
    for axis, (index, extent) in enumerate(zip(op.indices, buffer.shape, strict=True)):
        at = _known(index)
        require(
            at is None or (at >= 0 and (extent is None or at < extent)),
            f"index {at} on axis {axis} is out of bounds of {buffer}",
        )


def _dim(op: memref.DimOp) -> None:
    axis, buffer = _known(op.index), buffer_of(op.source)
    require(axis is not None, "memref.dim needs a constant axis")
    require(axis in range(buffer.rank), f"{buffer} has no axis {axis}")


def _constant(op: arith.ConstantOp) -> None:
    """xDSL gives an index no width."""
    if isinstance(number := constant_of(op.result), int):
        require(-(2**63) <= number < 2**64, "a constant must fit in 64 bits")


def _comparison(op: arith.CmpiOp | arith.CmpfOp) -> None:
    predicate, count = op.predicate.value.data, 10 if isinstance(op, arith.CmpiOp) else 16
    require(0 <= predicate < count, f"{op.name} has no predicate {predicate}")
    require(op.lhs.type == op.rhs.type, f"{op.name} compares two values of one type")


def _loop(op: scf.ForOp) -> None:
    step = _known(op.step)
    require(step is None or step > 0, f"a loop's step must be positive, found {step}")
    require(op.result_types == tuple(a.type for a in op.iter_args), "results must match iter_args")


def _branch(op: scf.IfOp) -> None:
    require(bool(op.false_region.blocks) or not op.results, "scf.if with results needs an else")
    for region in filter(lambda region: region.blocks, op.regions):
        last = region.block.last_op
        require(
            last is not None and last.operand_types == op.result_types and not region.block.args,
            "each branch of scf.if must yield the types of its results",
        )


_RULES: dict[type[Operation], Callable[[Any], None]] = {
    func.FuncOp: _kernel,
    memref.AllocOp: _alloc,
    memref.SubviewOp: _subview,
    memref.ViewOp: _view,
    memref.LoadOp: _element,
    memref.StoreOp: _element,
    memref.DimOp: _dim,
    arith.ConstantOp: _constant,
    arith.CmpiOp: _comparison,
    arith.CmpfOp: _comparison,
    scf.ForOp: _loop,
    scf.IfOp: _branch,
}
