"""Reads of a tile that nothing wrote, where what is read certainly reaches GM or steers a branch.

A tile is blank while none of it can hold a value. Any write that may have happened ends that,
and so does one that comes later in a loop around the read.
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects import arith, func, memref, scf
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.diagnostics import CompileError, Place, name_of
from tileopt.dialects.effects import Mode, accesses, is_view
from tileopt.dialects.kernel import address_of
from tileopt.dialects.tile import ComputeOp, CopyOp
from tileopt.dialects.types import buffer_of
from tileopt.passes.analysis.witness import Witness
from tileopt.passes.checks.bounds import window_of_copy
from tileopt.pto_isa.machine import Memory

_SPREADING = ("broadcast", "transpose", "reduce_sum", "reduce_max", "reduce_min", "mma")
"""With the elementwise ops, those whose every result element depends on every input."""

_Followed = ComputeOp | CopyOp | memref.LoadOp | memref.StoreOp | memref.DimOp | memref.DeallocOp


@dataclass(frozen=True)
class _Blank:
    tile: SSAValue
    """The allocation that nothing wrote."""
    reader: Operation | None = None
    """The op that read it, for what is computed from it."""


class _Flow:
    def __init__(self, kernel: func.FuncOp):
        self._witness = Witness()
        self._roots: dict[SSAValue, SSAValue] = {}
        self._escaped: set[SSAValue] = set()
        """Tiles that may be written under another name, or by an op that is not followed."""
        self._written: dict[Operation, set[SSAValue]] = {}
        self._blank: dict[SSAValue, _Blank] = {}
        """By allocation or scalar."""
        self._survey(kernel)

    def _survey(self, parent: Operation) -> set[SSAValue]:
        written = self._written[parent] = set[SSAValue]()
        for op in (op for region in parent.regions for block in region.blocks for op in block.ops):
            if isinstance(op, memref.AllocOp):
                if address_of(op) is None:
                    self._roots[op.memref] = op.memref
            elif is_view(op):
                if op.operands[0] in self._roots:
                    self._roots[op.results[0]] = self._roots[op.operands[0]]
            elif isinstance(op, _Followed):
                targets = (access.buffer for access in accesses(op) if Mode.WRITE in access.mode)
                written.update(self._roots[x] for x in targets if x in self._roots)
            else:
                self._escaped.update(self._roots[x] for x in op.operands if x in self._roots)
                if op.regions:
                    written |= self._survey(op)
        return written

    def check(self, kernel: func.FuncOp) -> None:
        for op in self._witness.follow(kernel.body.block):
            if isinstance(op, memref.AllocOp):
                if op.memref in self._roots and op.memref not in self._escaped:
                    self._blank[op.memref] = _Blank(op.memref)
            elif not self._blank:
                continue
            elif op.regions:
                steering = op.operands[:3] if isinstance(op, scf.ForOp | scf.IfOp) else ()
                if (blank := self._read(op, *steering)) is not None:
                    raise _error(blank, op, "steers the kernel")
                for root in self._written[op]:
                    self._blank.pop(root, None)
            elif isinstance(op, ComputeOp):
                self._compute(op)
            elif isinstance(op, CopyOp):
                self._copy(op)
            elif isinstance(op, memref.StoreOp):
                self._write(op, op.memref, self._read(op, op.value), whole=False)
            elif isinstance(op, memref.LoadOp) or op.name.startswith("arith."):
                inputs = op.operands[:1] if isinstance(op, arith.SelectOp) else op.operands
                if (blank := self._read(op, *inputs)) is not None:
                    self._blank.update(dict.fromkeys(op.results, blank))

    def _read(self, op: Operation, *values: SSAValue) -> _Blank | None:
        for value in values:
            blank = self._blank.get(self._roots.get(value, value))
            if blank is not None and not (value in self._roots and 0 in self._witness.shape(value)):
                return _Blank(blank.tile, blank.reader or op)
        return None

    def _write(self, op: Operation, target: SSAValue, blank: _Blank | None, whole: bool) -> None:
        if blank is not None and buffer_of(target).memory is Memory.GM:
            raise _error(blank, op, "reaches gm")
        if (root := self._roots.get(target)) is None or root in self._escaped:
            return
        if blank is None:
            self._blank.pop(root, None)
        elif (whole and target is root) or root in self._blank:
            self._blank[root] = blank

    def _compute(self, op: ComputeOp) -> None:
        spec, inputs = op.spec, list(op.ins)
        if spec.output == "updated" and (op.init is None or self._witness.number(op.init) == 0):
            inputs.append(op.out)
        spreads = spec.name in _SPREADING or (spec.elementwise and spec.name != "select")
        self._write(op, op.out, self._read(op, *inputs) if spreads else None, whole=True)

    def _copy(self, op: CopyOp) -> None:
        blank = self._read(op, op.src)
        if blank is not None and buffer_of(op.dst).memory is Memory.GM:
            _, window = window_of_copy(op, self._witness)
            for (start, size, _), extent in zip(window, self._witness.shape(op.dst), strict=True):
                # A store drops what lies outside its tensor.
                end = 1 if extent is None else extent
                if start is None or not -(size or 1) < start < end or 0 in (size, extent):
                    return
        self._write(op, op.dst, blank, whole=not op.shaped_by_source)


def _error(blank: _Blank, use: Operation, effect: str) -> CompileError:
    name = name_of(blank.tile)
    notes: list[tuple[Place, str]] = [(blank.tile, f"{name} is allocated here")]
    if use is not blank.reader:
        notes.append((use, f"what is read {effect} here"))
    return CompileError(blank.reader, f"{name} is read, but nothing has written it", notes)


def check_written(kernel: func.FuncOp) -> None:
    _Flow(kernel).check(kernel)
