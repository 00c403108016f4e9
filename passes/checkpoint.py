"""Undoes a lowering that was refused halfway."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import contextmanager

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from tileopt.dialects.kernel import kernels


def _parts(module: ModuleOp) -> Iterator[Operation]:
    yield module
    for op in module.ops:
        if isinstance(op, ModuleOp):
            yield from _parts(op)
        elif isinstance(op, func.FuncOp):
            yield op


@contextmanager
def undone_on_error(module: ModuleOp) -> Generator[None]:
    """After an error the module reads as before, and each op outside a kernel is the same object.

    Every function is saved, since a pass may be the one to mark it as a kernel.
    """
    parts = list(_parts(module))
    attributes = {op: dict(op.attributes) for op in parts}
    spares = {op: op.clone() for op in parts if isinstance(op, func.FuncOp)}
    try:
        yield
    except Exception:
        for kernel in kernels(module):
            spare = spares[kernel]
            for block in list(kernel.body.blocks):
                kernel.body.detach_block(block)
            spare.body.move_blocks(kernel.body)
            kernel.properties = spare.properties
        for op, saved in attributes.items():
            op.attributes = saved
        raise
