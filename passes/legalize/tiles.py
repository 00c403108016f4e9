"""Builds tile ops, for rewrites from tile ops to simpler ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf

from xdsl.dialects import arith, func, memref
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.kernel import walk
from tileopt.dialects.subviews import subview_type
from tileopt.dialects.tile import COMPUTE_OPS, CopyOp
from tileopt.dialects.tile.spec import OptionValue
from tileopt.dialects.types import (
    Buffer,
    Number,
    buffer_of,
    constant_of,
    is_buffer,
    scalar_type,
)
from tileopt.passes.algorithms.expr import Index, highest, leaf
from tileopt.passes.builder import Builder, erase
from tileopt.pto_isa.dtypes import DType
from tileopt.pto_isa.machine import Memory


class TileBuilder(Builder):
    def shape(self, tile: SSAValue) -> tuple[Index, ...]:
        return self.window(tile).shape

    def largest(self, shape: Sequence[Index]) -> tuple[int, ...]:
        if any(highest(extent) == inf for extent in shape):
            raise self.refuse("this needs a buffer on chip, but its size has no upper bound")
        return tuple(max(1, int(highest(extent))) for extent in shape)

    def temp(
        self, dtype: DType, shape: Sequence[Index], name: str = "tmp", memory: Memory = Memory.UB
    ) -> SSAValue:
        """A fresh tile. Run-time extents make it a view of the largest that they allow."""
        tile = self.alloc(Buffer(memory, dtype, self.largest(shape)), name)
        return self.slice(tile, [0] * len(shape), shape)

    def slice(
        self,
        tile: SSAValue,
        offsets: Sequence[Index],
        sizes: Sequence[Index],
        kept: Sequence[int] | None = None,
    ) -> SSAValue:
        """A subview that keeps the axes `kept`, or all. The others must have size 1."""
        axes = range(len(sizes))
        kept = axes if kept is None else kept
        if (
            tuple(sizes) == self.shape(tile)
            and len(kept) == len(axes)
            and all(o == 0 for o in offsets)
        ):
            return tile
        parts = [list(map(self.operand, offsets)), list(map(self.operand, sizes)), [1] * len(axes)]
        result = subview_type(buffer_of(tile), parts[0], parts[1], parts[2], kept)
        return self.result(memref.SubviewOp.get(tile, parts[0], parts[1], parts[2], result.type))

    def narrow(self, tile: SSAValue, axis: int, start: Index, size: Index) -> SSAValue:
        """The part of `tile` from `start` on along one axis."""
        offsets: list[Index] = [0] * buffer_of(tile).rank
        sizes = list(self.shape(tile))
        offsets[axis], sizes[axis] = start, size
        return self.slice(tile, offsets, sizes)

    def scalar(self, number: Number, dtype: DType) -> SSAValue:
        return self.constant(number, scalar_type(dtype))

    def widened(self, scalar: SSAValue, source: DType, wide: DType) -> SSAValue:
        """A scalar for a tile of `source`, as one for a tile of the float type `wide`."""
        if (number := constant_of(scalar)) is not None:
            return self.scalar(number if source.is_float else source.wrap(int(number)), wide)
        widen = {"float": arith.ExtFOp, "signed": arith.SIToFPOp, "unsigned": arith.UIToFPOp}
        op = widen[source.kind].create(
            operands=[self.signless(scalar, source)], result_types=[scalar_type(wide)]
        )
        return self.result(op)

    def compute(
        self,
        name: str,
        *ins: SSAValue | Number,
        out: SSAValue | DType | None = None,
        init: SSAValue | None = None,
        **options: OptionValue,
    ) -> SSAValue:
        """A compute op. A number is a constant of the op's type.

        Without a tile for `out`, it makes one like the first input, in the type `out` if given.
        """
        like = next(v for v in (*ins, out) if isinstance(v, SSAValue) and is_buffer(v))
        dtype = buffer_of(like).dtype
        if not isinstance(out, SSAValue):
            out = self.temp(out or dtype, self.shape(like))
        values = [v if isinstance(v, SSAValue) else self.scalar(v, dtype) for v in ins]
        self.insert(COMPUTE_OPS[name].of(values, out, init, **options))
        return out

    def copy(self, source: SSAValue, out: SSAValue | None = None) -> SSAValue:
        """Copy between tiles of one shape, to a fresh one if `out` is not given."""
        if out is None:
            # Which extents are static is part of what a broadcast means, so none becomes so.
            buffer = buffer_of(source)
            shape = [
                leaf(self.value(n), n, n) if stated is None and isinstance(n, int) else n
                for n, stated in zip(self.shape(source), buffer.shape, strict=True)
            ]
            out = self.temp(buffer.dtype, shape)
        self.insert(CopyOp(source, out))
        return out


Rule = Callable[[TileBuilder, Operation], bool]
"""Builds a replacement for the op and returns True, or builds nothing and returns False."""


def rewrite(kernel: func.FuncOp, rules: Sequence[Rule]) -> None:
    """Apply the first rule that fits to each op, and then to the ops that it made."""
    builder = TileBuilder(kernel)
    pending = walk(kernel)[:0:-1]
    while pending:
        builder.at(op := pending.pop())
        if any(rule(builder, op) for rule in rules):
            pending += reversed(builder.created)
            erase(op)
