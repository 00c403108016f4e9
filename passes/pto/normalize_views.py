"""What each tile and view of a `.pto` kernel names, and the two ops of normal form that say so."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from tileopt.dialects.diagnostics import name_of
from tileopt.dialects.kernel import ADDRESS, set_integer
from tileopt.dialects.pto import buffers
from tileopt.dialects.pto.attributes import word_of
from tileopt.dialects.pto.types import LOCATIONS, PointerType, Tile, tile_of
from tileopt.dialects.pto.views import MAX_AXES, ViewGlobalOp, ViewTileOp
from tileopt.dialects.tile import ReinterpretOp
from tileopt.dialects.types import Buffer, buffer_of, constant_of
from tileopt.passes.algorithms.expr import Index, highest, lowest, minimum
from tileopt.passes.analysis.symbols import extent
from tileopt.passes.builder import Builder
from tileopt.pto_isa.fractals import Fractal, padded_shape
from tileopt.pto_isa.machine import Memory

Pair = tuple[Index, Index]

_BOXES = {
    Memory.L1: Fractal.NZ,
    Memory.L0A: Fractal.ZZ,
    Memory.L0B: Fractal.ZN,
    Memory.L0C: Fractal.NZ,
}
"""The layout of a memref that states none."""


@dataclass(frozen=True)
class Local:
    """A tile, `offset` of its own elements into a flat buffer."""

    flat: SSAValue
    offset: Index
    tile: Tile
    owner: SSAValue
    """The value that made it, under which its valid extents are kept."""


@dataclass(frozen=True)
class Global:
    """Strided elements of a buffer in GM. A pointer has no axes."""

    source: SSAValue
    offset: Index = 0
    shape: tuple[Index, ...] = ()
    strides: tuple[Index, ...] = ()
    layout: str = ""


def _dot(a: Sequence[Index], b: Sequence[Index]) -> Index:
    return sum(x * y for x, y in zip(a, b, strict=True))


def _static(index: Index) -> int | None:
    return index if isinstance(index, int) else None


class Views:
    """Follows a kernel's values in program order."""

    def __init__(self, builder: Builder):
        self.b = builder
        self.named: dict[SSAValue, Local | Global] = {}
        self.valid: dict[SSAValue, Pair] = {}
        """The valid extents of each tile at this point."""
        self.built: ChainMap[Hashable, SSAValue] = ChainMap()
        """The views in normal form that are in scope."""
        self.flats: dict[SSAValue, SSAValue] = {}
        """For an allocation that is not flat, its reinterpretation as one that is."""
        self._pinned: dict[tuple[int, Buffer], SSAValue] = {}

    def of(self, value: SSAValue) -> Local | Global:
        if value not in self.named:
            if isinstance(value.type, PointerType):
                self.named[value] = Global(value)
            elif isinstance(value.type, MemRefType):
                on_chip = buffer_of(value).memory is not Memory.GM
                self.named[value] = self._on_chip(value) if on_chip else self._in_gm(value)
            elif isinstance(op := value.owner, ViewTileOp):
                given = iter(self.indices(op.valid))
                rows, cols = (next(given) if n is None else n for n in tile_of(value).valid)
                at = self.b.symbols.of(op.offset)
                self._define(value, op.source, at, tile_of(value), (rows, cols))
            else:
                raise self.b.refuse(f"{name_of(value)} is not a tile or view that can be traced")
        return self.named[value]

    def local(self, value: SSAValue) -> Local:
        found = self.of(value)
        assert isinstance(found, Local)
        return found

    def window(self, value: SSAValue) -> Global:
        found = self.of(value)
        assert isinstance(found, Global)
        return found

    def indices(self, values: Sequence[SSAValue]) -> tuple[Index, ...]:
        return tuple(map(self.b.symbols.of, values))

    def _define(self, value: SSAValue, flat: SSAValue, at: Index, tile: Tile, valid: Pair) -> Local:
        if fault := tile.fault():
            raise self.b.refuse(fault)
        self.named[value] = local = Local(flat, at, tile, value)
        self._set_valid(local, valid)
        return local

    def _set_valid(self, local: Local, valid: Pair) -> None:
        for size, limit in zip(valid, (local.tile.rows, local.tile.cols), strict=True):
            if lowest(size) > limit or highest(size) < 0:
                raise self.b.refuse(f"a valid extent must be from 0 to {limit}, found {size}")
        self.valid[local.owner] = valid

    def _in_gm(self, value: SSAValue) -> Global:
        window = self.b.window(value)
        if window.buffer.strides is not None:
            raise self.b.refuse(f"{name_of(value)} must be an argument or a subview of one")
        extents = [extent(window.root, axis) for axis in range(window.buffer.rank)]
        dense: list[Index] = [prod(extents[axis + 1 :]) for axis in range(len(extents))]  # pyright: ignore
        strides = tuple(dense[axis] * window.steps[axis] for axis in window.axes)
        return Global(
            window.root, _dot(window.origin, dense), window.shape or (1,), strides or (1,)
        )

    def _on_chip(self, value: SSAValue) -> Local:
        """A memref's last axis gives the columns, and its other axes together the rows."""
        window = self.b.window(value)
        buffer = window.buffer
        if not isinstance(window.root.owner, memref.AllocOp | ReinterpretOp) or not buffer.rank:
            raise self.b.refuse(f"{name_of(value)} must be an allocation or a subview of one")
        shape, strides = (1, *buffer.static_shape), buffer.static_strides
        *outer, rows, cols = 1, *window.sizes
        pitch = strides[-2] if buffer.rank > 1 else shape[-1]
        height, boxes = prod(shape[:-1]), buffer.fractal or _BOXES.get(buffer.memory)
        even = all(s == prod(shape[axis + 2 : -1]) * pitch for axis, s in enumerate(strides[:-1]))
        whole = window.sizes == buffer.shape
        if whole:
            rows = height
        is_matrix = whole or all(size == 1 for size in outer)
        if not (even and is_matrix and {*window.steps, strides[-1]} == {1}) or (
            boxes and not whole
        ):
            raise self.b.refuse(f"{name_of(value)} is not evenly spaced rows, as a PTO tile is")
        loc = next(word for word, memory in LOCATIONS.items() if memory is buffer.memory)
        height = int(min(highest(rows), height))
        if buffer.fractal is not None:
            height, pitch = padded_shape(buffer.memory, buffer.dtype, height, pitch)
        tile = Tile(loc, buffer.dtype, height, pitch, _static(rows), _static(cols))
        tile = tile.boxed(boxes) if boxes else tile
        at = _dot(window.origin, strides)
        return self._define(value, self._flat(window.root), at, tile, (rows, cols))

    def _flat(self, root: SSAValue) -> SSAValue:
        buffer = buffer_of(root)
        flat = Buffer(buffer.memory, buffer.dtype, (buffer.elements,)).type
        if root.type != flat and root not in self.flats:
            assert isinstance(root.owner, Operation)
            Rewriter.insert_op(op := ReinterpretOp(root, flat), InsertPoint.after(root.owner))
            op.location, op.result.name_hint = root.owner.location, root.name_hint
            self.flats[root] = op.result
        return self.flats.get(root, root)

    def pinned(self, buffer: Buffer, address: int, name: str | None) -> SSAValue:
        """Memory at an address keeps its contents throughout, so it is allocated at the start."""
        if (address, buffer) not in self._pinned:
            op = memref.AllocOp((), (), buffer.type)
            set_integer(op, ADDRESS, address)
            op.location, op.memref.name_hint = self.b.op.location, name
            last = next(reversed(self._pinned.values()), None)
            start = InsertPoint.at_start(self.b.kernel.body.block)
            after = last is not None and isinstance(last.owner, Operation) and last.owner
            Rewriter.insert_op(op, InsertPoint.after(after) if after else start)
            self._pinned[address, buffer] = op.memref
        return self._pinned[address, buffer]

    def alloc_tile(self, op: buffers.AllocTileOp) -> None:
        tile, buffer, name = tile_of(op.result), buffer_of(op.result), op.result.name_hint
        if op.addr is None:
            flat = self.b.alloc(buffer, name)
        elif (address := constant_of(op.addr)) is None:
            raise self.b.refuse("an addr that is computed at run time is not supported")
        else:
            flat = self.pinned(buffer, int(address), name)
        rows, cols = (
            static or 0 if given is None else self.b.symbols.of(given)
            for static, given in zip(tile.valid, (op.valid_row, op.valid_col), strict=True)
        )
        self._define(op.result, flat, 0, tile, (rows, cols))

    def set_valid_shape(self, op: buffers.SetValidShapeOp) -> None:
        rows, cols = self.indices([op.valid_row, op.valid_col])
        self._set_valid(self.local(op.source), (rows, cols))

    def reshape(self, op: buffers.ReshapeOp) -> None:
        old, tile = self.local(op.source), tile_of(op.result)
        if tile.v_row is None or tile.v_col is None:
            raise self.b.refuse(f"the result of {op.name} needs a static valid shape")
        if old.tile.bytes != tile.bytes:
            raise self.b.refuse(f"{op.name} of a subset with gaps between lines is not supported")
        at = old.offset * old.tile.dtype.bits // tile.dtype.bits
        self._define(op.result, old.flat, at, tile, (tile.v_row, tile.v_col))

    def subset(self, op: buffers.SubsetOp) -> None:
        old, new, offsets = self.local(op.source), tile_of(op.result), self.indices(op.offsets)
        source, sizes = tile_of(op.source), (new.rows, new.cols)
        valid: list[Index] = []
        axes = zip(offsets, sizes, (source.rows, source.cols), self.valid[old.owner], strict=True)
        for at, size, limit, period in axes:
            if highest(at) < 0 or lowest(at) + size > limit:
                raise self.b.refuse(f"{size} lines from {at} on are out of bounds of {source}")
            if not isinstance(period, int) and at != 0:
                raise self.b.refuse("a subset of a run-time valid extent must start at 0")
            within = at % period if isinstance(period, int) and period else 0
            valid.append(minimum(size, period - within))
        # The window keeps its source's line pitch.
        major = int(source.blayout == "col_major")
        pitch = (old.tile.cols, old.tile.rows)[major]
        tile = replace(new, rows=pitch) if major else replace(new, cols=pitch)
        if source.slayout != "none_box":
            if sizes[1 - major] != pitch or offsets[major] % source.box[major] != 0:
                raise self.b.refuse("a subset of a boxed tile must be whole lines of boxes")
        elif _static(offsets[1 - major] % source.dtype.block):
            raise self.b.refuse("a subset must start on a 32-byte block")
        at = old.offset + offsets[major] * pitch + offsets[1 - major]
        self._define(op.result, old.flat, at, tile, (valid[0], valid[1]))

    def bind_tile(self, op: buffers.BindTileOp) -> None:
        old = self.local(op.source)
        rows, cols = self.indices(op.valid) or self.valid[old.owner]
        fields: dict[str, Any] = {
            "v_row": _static(rows),
            "v_col": _static(cols),
            **op.config.fields,
        }
        self._define(op.result, old.flat, old.offset, replace(old.tile, **fields), (rows, cols))

    def add_pointer(self, op: buffers.AddPointerOp) -> None:
        old = self.window(op.source)
        self.named[op.result] = replace(old, offset=old.offset + self.b.symbols.of(op.offset))

    def make_tensor_view(self, op: buffers.MakeTensorViewOp) -> None:
        shape, strides = self.indices(op.shape), self.indices(op.strides)
        old, layout = self.window(op.source), word_of(op.layout, "")
        self.named[op.result] = Global(old.source, old.offset, shape, strides, layout)

    def reinterpret_cast(self, op: memref.ReinterpretCastOp) -> None:
        if buffer_of(op.source).memory is not Memory.GM:
            raise self.b.refuse(f"{op.name} is supported in gm only; use pto.treshape")
        (offset,), shape, strides = (
            tuple(
                self.b.symbols.of(next(given) if n == DYNAMIC_INDEX else n)
                for n in static.get_values()
            )
            for static, given in (
                (op.static_offsets, iter(op.offsets)),
                (op.static_sizes, iter(op.sizes)),
                (op.static_strides, iter(op.strides)),
            )
        )
        layout = word_of(op.attributes.get("layout"), "")
        self.named[op.result] = Global(
            self.window(op.source).source, offset, shape, strides, layout
        )

    def partition_view(self, op: buffers.PartitionViewOp) -> None:
        old = self.window(op.source)
        at = old.offset + _dot(self.indices(op.offsets), old.strides)
        self.named[op.result] = replace(old, offset=at, shape=self.indices(op.sizes))

    def normal(self, value: SSAValue, partner: Tile | None) -> SSAValue:
        """`value` in normal form, for an instruction that also takes the tile `partner`."""
        b, view = self.b, self.of(value)
        if isinstance(view, Local):
            valid = zip(self.valid[view.owner], view.tile.valid, strict=True)
            open_ = tuple(size for size, static in valid if static is None)
            key: Hashable = view, open_
            if key not in self.built:
                op = ViewTileOp(view.flat, b.value(view.offset), [*map(b.value, open_)], view.tile)
                self.built[key] = b.result(op, value.name_hint)
            return self.built[key]
        if not 0 < len(view.shape) <= MAX_AXES:
            raise b.refuse(f"{name_of(value)} must be a view of 1 to {MAX_AXES} axes")
        if (view := _laid_out(view, partner)) not in self.built:
            shape, strides = ([*map(b.value, part)] for part in (view.shape, view.strides))
            op = ViewGlobalOp(view.source, b.value(view.offset), shape, strides, view.layout)
            self.built[view] = b.result(op, value.name_hint)
        return self.built[view]


def _laid_out(view: Global, partner: Tile | None) -> Global:
    """`view` with its layout. One that is dense along both last axes takes that of its tile."""
    if view.layout == "nz" or len(view.shape) < 2:
        return replace(view, layout=view.layout or "nd")
    dn, nd = (1 in (view.shape[axis], view.strides[axis]) for axis in (-2, -1))
    if not (dn and nd):
        return replace(view, layout="dn" if dn else "nd" if nd else view.layout or "nd")
    by_columns = view.layout == "dn"
    if partner is not None:
        inner = partner.blayout if partner.slayout == "none_box" else partner.slayout
        by_columns = inner == "col_major"
    strides = list(view.strides)
    strides[-2 if by_columns else -1] = 1
    return replace(view, strides=tuple(strides), layout="dn" if by_columns else "nd")


RULES: dict[type[Operation], Callable[[Views, Any], None]] = {
    buffers.AllocTileOp: Views.alloc_tile,
    buffers.SetValidShapeOp: Views.set_valid_shape,
    buffers.ReshapeOp: Views.reshape,
    buffers.SubsetOp: Views.subset,
    buffers.BindTileOp: Views.bind_tile,
    buffers.AddPointerOp: Views.add_pointer,
    buffers.MakeTensorViewOp: Views.make_tensor_view,
    buffers.PartitionViewOp: Views.partition_view,
    memref.ReinterpretCastOp: Views.reinterpret_cast,
}
