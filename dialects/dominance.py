"""Each value is defined before its uses and around them, which xDSL does not verify."""

from __future__ import annotations

from xdsl.ir import Block, Operation, SSAValue

from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.kernel import ancestors


def verify_dominance(kernel: Operation) -> None:
    _visit(kernel, set())


def _visit(parent: Operation, visible: set[SSAValue]) -> None:
    for region in parent.regions:
        local: list[SSAValue] = []
        for block in region.blocks:
            visible.update(block.args)
            local += block.args
            for op in block.ops:
                for value in op.operands:
                    if value not in visible:
                        raise _undefined(op, value)
                if op.regions:
                    _visit(op, visible)
                visible.update(op.results)
                local += op.results
        visible.difference_update(local)


def _undefined(user: Operation, value: SSAValue) -> CompileError:
    name = f"%{value.name_hint}" if value.name_hint else f"an operand of {user.name}"
    home = owner if isinstance(owner := value.owner, Block) else owner.parent
    if home is None:
        return CompileError(user, f"{name} is used, but nothing defines it")
    around = any(outer.parent is home for outer in ancestors(user))
    problem = "before it is defined" if around else "outside the region that defines it"
    return CompileError(user, f"{name} is used {problem}", [(value, "it is defined here")])
