"""Takes a block of a product from L0C to GM, through the elementwise ops that follow it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.ir import SSAValue

from tileopt.dialects.tile import CopyOp
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import Index
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.passes.schedule.environment import SUB_CORES, Environment
from tileopt.passes.schedule.graph import Load, Map, Matmul, Node, Splat, Store
from tileopt.passes.schedule.single_tile import evaluate_tile, tile_bytes
from tileopt.pto_isa.dtypes import F32
from tileopt.pto_isa.machine import Memory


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
    # Each vector core takes half the rows, and works through them in strips that fit.
    sums = buffer_of(block)
    rows, cols = sums.static_shape
    share = rows // SUB_CORES
    first = env.sub_core() * share
    half = b.copy(b.narrow(block, 0, first, share), b.temp(sums.dtype, (share, cols), "sums"))
    room = b.chip.memories[Memory.UB].usable - buffer_of(half).bytes
    heights = (n for n in range(share, 0, -1) if share % n == 0)
    height = next((n for n in heights if tile_bytes(store.value, (n, cols), [product]) <= room), 1)
    for strip in b.loop(share, height, "strip"):
        at = [*origin[:-2], origin[-2] + first + strip, origin[-1]]
        given: dict[Node, SSAValue] = {product: b.narrow(half, 0, strip, height)}
        result = evaluate_tile(b, store.value, at, (height, cols), given)
        b.insert(CopyOp(result, store.tensor, (), list(map(b.value, at))))
