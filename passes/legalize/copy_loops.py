"""Replaces a loop that copies a run of elements one by one with a copy of the run."""

from __future__ import annotations

from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import IntegerType, UnrealizedConversionCastOp
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from tileopt.dialects.kernel import is_enabled, walk
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import Index, divides
from tileopt.passes.analysis.symbols import Symbols, varies
from tileopt.passes.analysis.windows import may_overlap
from tileopt.passes.builder import erase
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.pto_isa.machine import Memory

_Access = memref.LoadOp | memref.StoreOp
_CASTS = (arith.ExtUIOp, arith.IndexCastOp, UnrealizedConversionCastOp)
_HARMLESS = (arith.ConstantOp, arith.AddiOp, arith.SubiOp, arith.MuliOp, scf.YieldOp, *_CASTS)


def replace_copy_loops(kernel: func.FuncOp) -> None:
    """Only whole blocks within UB, which take one instruction and no scratch."""
    if not is_enabled(kernel, "copy-loops"):
        return
    b, symbols = TileBuilder(kernel), Symbols(linear=True)
    for loop in [op for op in walk(kernel) if isinstance(op, scf.ForOp)]:
        if (accesses := _moved(loop)) is None or symbols.of(loop.step) != 1:
            continue
        b.at(loop)
        count, tiles = symbols.of(loop.ub) - symbols.of(loop.lb), [op.memref for op in accesses]
        origins = [start for op in accesses if (start := _origin(op, loop, symbols)) is not None]
        if len(origins) < 2 or may_overlap(*map(b.window, tiles)):
            continue
        if isinstance(count, int) and count > 0 and divides(buffer_of(tiles[0]).dtype.block, count):
            source, target = (
                b.slice(tile, origin, [*[1] * (len(origin) - 1), count], [len(origin) - 1])
                for tile, origin in zip(tiles, origins, strict=True)
            )
            b.copy(source, target)
            erase(loop)


def _moved(loop: scf.ForOp) -> tuple[memref.LoadOp, memref.StoreOp] | None:
    """The load and the store, if storing what it loads is all that the loop does."""
    match [op for op in loop.body.block.ops if not isinstance(op, _HARMLESS)]:
        case [memref.LoadOp() as load, memref.StoreOp() as store] if not loop.results:
            is_alike = buffer_of(load.memref).dtype is buffer_of(store.memref).dtype
            return (load, store) if is_alike and _keeps_bits(store.value, load) else None
        case _:
            return None


def _keeps_bits(value: SSAValue, load: memref.LoadOp) -> bool:
    """Whether `value` is what was loaded, perhaps after a round trip through a wider integer."""
    bits = buffer_of(load.memref).dtype.bits
    while isinstance(op := value.owner, _CASTS) and len(op.operands) == 1:
        if isa(value.type, IntegerType) and value.type.bitwidth < bits:
            return False
        value = op.operands[0]
    return value is load.res


def _origin(op: _Access, loop: scf.ForOp, symbols: Symbols) -> list[Index] | None:
    """Where the first iteration is, if the loop walks along the last axis from a block on."""
    tile = buffer_of(op.memref)
    if tile.memory is not Memory.UB or not tile.rank or tile.strides is not None:
        return None
    if isinstance(op.memref.owner, memref.SubviewOp) or not tile.is_static:
        return None
    *origin, last = map(symbols.of, op.indices)
    origin.append(last - symbols.of(loop.body.block.args[0]) + symbols.of(loop.lb))
    pitch = tile.static_shape[-1] if tile.rank > 1 else 0
    is_aligned = all(divides(tile.dtype.block, n) for n in (origin[-1], pitch))
    return origin if is_aligned and not any(varies(at, loop) for at in origin) else None
