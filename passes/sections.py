"""Shows each section of a split kernel to a pass as a kernel for one kind of core.

While a pass works on a section, that section holds just a function. The function has the kernel's
arguments and attributes, and starts with a copy of the scalar ops that come before the sections.
"""

from __future__ import annotations

from collections.abc import Callable

from xdsl.dialects import func
from xdsl.ir import Block, Operation, Region, SSAValue

from tileopt.dialects.effects import Mode, accesses, root_of
from tileopt.dialects.kernel import CORES, RunsOn, cores_of, sections_of, set_integer, walk
from tileopt.dialects.mixed import whole_of
from tileopt.passes.builder import erase
from tileopt.pto_isa.machine import Unit


class _Part(func.FuncOp, RunsOn):
    @property
    def unit(self) -> Unit:
        section = self.parent_op()
        assert isinstance(section, RunsOn)
        return section.unit


def run_on_sections(kernel: func.FuncOp, run: Callable[[func.FuncOp], None], keep: bool) -> None:
    """With `keep`, the kernel takes on what `run` does. Otherwise `run` is shown copies."""
    shared = [op for op in kernel.body.block.ops if not isinstance(op, RunsOn | func.ReturnOp)]
    attributes = dict(kernel.attributes)
    for section in sections_of(kernel).values():
        body = section.regions[0].block
        body.add_op(part := _outline(kernel, shared, body, keep))
        run(part)
        if keep:
            attributes |= {
                k: v for k, v in part.attributes.items() if kernel.attributes.get(k) != v
            }
            for key in kernel.attributes.keys() - part.attributes.keys():
                attributes.pop(key, None)
            _inline(part, kernel, body)
        erase(part)
    kernel.attributes = attributes
    for op in reversed(shared) if keep else ():
        erase(op)


def _outline(kernel: func.FuncOp, shared: list[Operation], body: Block, move: bool) -> func.FuncOp:
    block = Block(arg_types=kernel.body.block.arg_types)
    values: dict[SSAValue, SSAValue] = dict(zip(kernel.args, block.args, strict=True))
    for old, new in values.items():
        new.name_hint = old.name_hint
    block.add_ops([op.clone(values) for op in shared])
    outer = dict(values)
    for op in list(body.ops):
        block.add_op(body.detach_op(op) if move else op.clone(values))
    end = kernel.body.block.last_op
    assert end is not None
    block.add_op(end.clone())
    part = _Part.create(
        properties=dict(kernel.properties),
        attributes=dict(kernel.attributes),
        regions=[Region(block)],
    )
    part.location = kernel.location
    set_integer(part, CORES, cores_of(kernel))
    inside = set(walk(part))
    for old, new in outer.items():
        old.replace_uses_with_if(new, lambda use: use.operation in inside)
    return part


def _inline(part: func.FuncOp, kernel: func.FuncOp, body: Block) -> None:
    for own, argument in zip(part.args, kernel.args, strict=True):
        own.replace_all_uses_with(argument)
    block = part.body.block
    body.add_ops([block.detach_op(op) for op in list(block.ops)[:-1]])


def written_tensors(kernel: func.FuncOp) -> list[SSAValue]:
    """The arguments that it may write, or that another section of the same kernel may."""
    whole = whole_of(kernel)
    roots = {
        root_of(access.buffer)
        for op in walk(whole)
        for access in accesses(op)
        if Mode.WRITE in access.mode
    }
    pairs = zip(kernel.args, whole.args, strict=True)
    return [own for own, outer in pairs if own in roots or outer in roots]
