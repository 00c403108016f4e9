"""Records each buffer's physical layout in its type."""

from __future__ import annotations

from dataclasses import replace

from xdsl.dialects import func, memref
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from tileopt.dialects.call import CallOp
from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.effects import root_of
from tileopt.dialects.host import is_host_op
from tileopt.dialects.kernel import address_of, walk
from tileopt.dialects.tile import ComputeOp, CopyOp, ReinterpretOp
from tileopt.dialects.types import Buffer, buffer_of, dense_strides, is_buffer
from tileopt.dialects.verify import kept_axes, subview_parts
from tileopt.passes.legalize.tiles import subview_type
from tileopt.pto_isa.fractals import Fractal
from tileopt.pto_isa.machine import Memory, round_up

_FRACTALS = {Memory.L0A: Fractal.ZZ, Memory.L0B: Fractal.ZN, Memory.L0C: Fractal.NZ}


def needs_transposing_load(op: CopyOp) -> bool:
    """L0A holds rows along K and L0B holds columns along K, so a plain copy to L0B transposes."""
    return (buffer_of(op.dst).memory is Memory.L0B) != (op.transpose is not None)


def assign_layouts(kernel: func.FuncOp) -> None:
    ops = walk(kernel)
    observed = {root_of(value) for op in ops for value in _observed(op)}
    transposed = {
        root_of(op.src) for op in ops if isinstance(op, CopyOp) and needs_transposing_load(op)
    }
    for op in ops:
        if isinstance(op, memref.AllocOp):
            buffer = buffer_of(op.memref)
            if buffer.memory is not Memory.UB:
                _retype(op.memref, _in_fractals(buffer, op.memref in transposed))
            elif buffer.strides is None and op.memref not in observed and address_of(op) is None:
                _retype(op.memref, with_padded_rows(buffer))
        elif isinstance(op, memref.SubviewOp):
            offsets, sizes, steps = subview_parts(op)
            _retype(
                op.result, subview_type(buffer_of(op.source), offsets, sizes, steps, kept_axes(op))
            )
        elif (
            isinstance(op, ReinterpretOp)
            and (memory := buffer_of(op.source).memory) is not Memory.UB
            and (buffer_of(op.source).rank > 1 or buffer_of(op.result).rank > 1)
        ):
            raise CompileError(op, f"tile.reinterpret works in ub, not on the fractals of {memory}")


def _observed(op: Operation) -> list[SSAValue]:
    """The operands of `op` whose bytes it sees."""
    if isinstance(op, ReinterpretOp | memref.ViewOp | CallOp) or is_host_op(op):
        return list(filter(is_buffer, op.operands))
    return [op.ins[0]] if isinstance(op, ComputeOp) and op.spec.observes_layout else []


def with_padded_rows(buffer: Buffer) -> Buffer:
    """Each row starts on a block. A column's elements are one row: it is packed."""
    shape = list(buffer.static_shape)
    long_axes = [axis for axis, extent in enumerate(shape) if extent > 1]
    if len(long_axes) < 2 or shape[long_axes[-1]] % buffer.dtype.block == 0:
        return buffer
    shape[long_axes[-1]] = round_up(shape[long_axes[-1]], buffer.dtype.block)
    return replace(buffer, strides=dense_strides(shape))


def _in_fractals(buffer: Buffer, transposed: bool) -> Buffer:
    if buffer.rank < 2 or buffer.fractal is not None:
        return buffer
    # The two halves of a 32-bit square must lie side by side for a load to transpose it.
    in_l1 = Fractal.ZZ if transposed and buffer.dtype.bits == 32 else Fractal.NZ
    return replace(buffer, fractal=_FRACTALS.get(buffer.memory, in_l1))


def _retype(value: SSAValue, buffer: Buffer) -> None:
    if buffer != buffer_of(value):
        Rewriter.replace_value_with_new_type(value, buffer.type)
