"""Keeps an optimization that needs memory from making a kernel that fits fail to fit."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr

from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.kernel import DISABLED, disabled_by, is_enabled, kernels, walk

_NEED_MEMORY = {"tile.broadcast": "fold-broadcasts"}
"""By op: an optimization of it that comes before placement, and so cannot know what is free."""


def lower_or_retry(module: ModuleOp, lower: Callable[[], None]) -> None:
    """Lower a module in place. If that is refused, start again without those optimizations."""
    at_risk = {
        name
        for kernel in kernels(module)
        for op in walk(kernel)
        if (name := _NEED_MEMORY.get(op.name)) is not None and is_enabled(kernel, name)
    }
    if not at_risk:
        return lower()
    spare = module.clone()
    try:
        return lower()
    except CompileError:
        module.body.detach_block(module.body.block)
        spare.body.move_blocks(module.body)
    names = [*disabled_by(module), *sorted(at_risk)]
    module.attributes[DISABLED] = ArrayAttr(map(StringAttr, names))
    return lower()
