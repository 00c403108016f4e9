"""Takes a block of a product from L0C to GM, through the elementwise ops that follow it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.ir import SSAValue

from tileopt.dialects.tile import CopyOp
from tileopt.passes.algorithms.expr import Index
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.passes.schedule.environment import Environment
from tileopt.passes.schedule.graph import Load, Map, Matmul, Node, Splat, Store, View
from tileopt.pto_isa.dtypes import F32


def can_read(node: Node) -> bool:
    """Whether an epilogue can have a block of the node without computing it."""
    if isinstance(node, View):
        axes = [axis for axis in node.axes if axis is not None]
        return isinstance(node.source, Load) and axes == sorted(axes)
    return isinstance(node, Load | Splat)


def _peel(node: Node, names: Sequence[str], is_other: Callable[[Node], bool]) -> Node:
    """`x`, if the node is one of the commutative ops `names` of `x` and such another operand."""
    if isinstance(node, Map) and node.name in names:
        for x, other in (node.operands, node.operands[::-1]):
            if is_other(other):
                return x
    return node


def _switches(store: Store, product: Matmul) -> set[str] | None:
    """Those of a copy from L0C that does the whole epilogue, if there is one."""

    def is_own(node: Node) -> bool:
        return isinstance(node, Load) and node.tensor is store.tensor

    def is_zero(node: Node) -> bool:
        return isinstance(node, Splat) and node.value == 0

    node = _peel(store.value, ("arith.addf", "arith.addi"), is_own)
    switches = set[str]() if node is store.value else {"atomic_add"}
    while node is not product:
        if (inner := _peel(node, ("arith.maximumf", "arith.maxsi"), is_zero)) is not node:
            switches.add("relu")
        elif isinstance(node, Map) and node.name == "arith.truncf" and product.dtype is F32:
            inner = node.operands[0]
        else:
            return None
        node = inner
    return switches


def emit_epilogue(
    b: TileBuilder,
    env: Environment,
    store: Store,
    product: Matmul,
    block: SSAValue,
    origin: Sequence[Index],
) -> None:
    """Store the part of `store` at `origin`, where `block` holds that of `product`."""
    if (switches := _switches(store, product)) is not None:
        b.insert(CopyOp(block, store.tensor, (), list(map(b.value, origin)), switches=switches))
        return
    raise b.refuse("an epilogue on the vector cores is not supported")
