"""`tile.copy`."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Self

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from tileopt.dialects.call import parse_types_of
from tileopt.dialects.diagnostics import listing
from tileopt.dialects.effects import Access, HasEffects, Mode, UpperBound
from tileopt.dialects.parsing import parse_value
from tileopt.dialects.shortcuts import SEGMENTS, initialize, integers, with_quick_operands
from tileopt.dialects.tile.elementwise import require_cast
from tileopt.dialects.tile.shaping import Shape, swap_last
from tileopt.dialects.tile.spec import compatible, require
from tileopt.dialects.types import INDEX, buffer_of, constant_of, is_scalar_for
from tileopt.pto_isa.dtypes import BF16, F16, F32, I4, I8, I16, I32, U8, U32, DType
from tileopt.pto_isa.fractals import Fractal
from tileopt.pto_isa.machine import Memory, ceil_div

SWITCHES = ("transpose", "relu", "atomic_add", "packed")
ATOMIC_TYPES = (F16, BF16, F32, I8, I16, I32)
PACKED_TYPES = (I8, U8, F16, BF16, I32, U32, F32)
PACKED_LAYOUTS = {Memory.L0A: Fractal.ZZ, Memory.L0B: Fractal.ZN}


def fractal_shape(memory: Memory, dtype: DType) -> tuple[int, int]:
    """The rows and columns of a matrix in L0A or L0B that one fractal holds."""
    return (16, dtype.block) if memory is Memory.L0A else (dtype.block, 16)


@with_quick_operands
@irdl_op_definition
class CopyOp(IRDLOperation, HasEffects):
    """Moves a window between two buffers.

    The window has the shape of the side without offsets, aligned on the last axes. It is clipped
    to a GM tensor: a load fills the rest with `pad`, and a store drops it. The copy converts to
    the destination's element type as `tile.cast` does by default. `transpose` swaps the last two
    axes, `relu` clamps at zero, and `atomic_add` adds to GM in place of overwriting it.

    A `packed` copy loads L0A or L0B from a GM tensor that already holds their fractals. Its last
    two axes are one fractal and take no offsets, and the two before them count fractals.
    """

    name = "tile.copy"

    src = operand_def()
    dst = operand_def()
    src_offsets = var_operand_def(INDEX)
    dst_offsets = var_operand_def(INDEX)
    pad = opt_operand_def()
    transpose = opt_prop_def(UnitAttr)
    relu = opt_prop_def(UnitAttr)
    atomic_add = opt_prop_def(UnitAttr)
    packed = opt_prop_def(UnitAttr)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self,
        src: SSAValue,
        dst: SSAValue,
        src_offsets: Sequence[SSAValue] = (),
        dst_offsets: Sequence[SSAValue] = (),
        pad: SSAValue | None = None,
        switches: Collection[str] = (),
    ):
        pads = [] if pad is None else [pad]
        sizes = integers((1, 1, len(src_offsets), len(dst_offsets), len(pads)), wide=False)
        properties = {name: UnitAttr() for name in SWITCHES if name in switches}
        operands = [src, dst, *src_offsets, *dst_offsets, *pads]
        initialize(self, operands, {**properties, SEGMENTS: sizes})

    @property
    def switches(self) -> set[str]:
        return {name for name in SWITCHES if name in self.properties}

    @property
    def shaped_by_source(self) -> bool:
        """Whether the window has the source's shape. Without offsets, the tile's shape rules."""
        if self.src_offsets or self.dst_offsets:
            return not self.src_offsets
        return buffer_of(self.dst).memory is Memory.GM

    def accesses(self, bound: UpperBound) -> Iterator[Access]:
        yield Access(self.src, Mode.READ)
        if self.atomic_add is not None:
            yield Access(self.dst, Mode.UPDATE)
        else:
            yield Access(self.dst, Mode.WRITE, overwrites=not self.shaped_by_source)

    def verify_(self) -> None:
        src, dst = buffer_of(self.src), buffer_of(self.dst)
        require(I4 not in (src.dtype, dst.dtype), "tile.copy does not move i4")
        require(
            not (self.src_offsets and self.dst_offsets),
            "only one side of tile.copy may have offsets; take a memref.subview of the other",
        )
        if self.packed is not None:
            self._verify_packed()
            return
        self._verify_window()
        if self.pad is not None:
            require(src.memory is Memory.GM, f"pad is for loads from gm, not from {src.memory}")
            require(
                is_scalar_for(self.pad.type, src.dtype),
                f"pad must have the source's type {src.dtype}, found {self.pad.type}",
            )
        if self.atomic_add is not None:
            require(dst.memory is Memory.GM, f"atomic_add stores to gm, not to {dst.memory}")
            require(
                dst.dtype in ATOMIC_TYPES,
                f"atomic_add takes {listing(ATOMIC_TYPES)}, found {dst.dtype}",
            )
        require_cast(src.dtype, dst.dtype)

    def _verify_packed(self) -> None:
        src, dst = buffer_of(self.src), buffer_of(self.dst)
        require(
            src.memory is Memory.GM and dst.memory in PACKED_LAYOUTS,
            f"a packed copy goes from gm to {listing(PACKED_LAYOUTS)}, not from {src.memory} to "
            f"{dst.memory}",
        )
        extras = sorted(self.switches - {"packed"}) + ["pad"] * (self.pad is not None)
        require(not extras, f"a packed copy moves fractals as they are, found {', '.join(extras)}")
        require(src.dtype is dst.dtype, f"a packed copy cannot convert {src.dtype} to {dst.dtype}")
        require(
            src.dtype in PACKED_TYPES,
            f"a packed copy takes {listing(PACKED_TYPES)}, found {src.dtype}",
        )
        require(
            not self.dst_offsets,
            "a packed copy takes no offsets into its tile; take a memref.subview of it",
        )
        require(dst.rank >= 2, f"a packed copy fills a matrix, found {dst}")
        require(
            src.rank >= 4 and compatible(src.shape[-2:], (16, src.dtype.block)),
            f"a packed tensor of {src.dtype} has two axes of fractals and then "
            f"16x{src.dtype.block}, found {src}",
        )
        rank = src.rank - 2
        require(
            len(self.src_offsets) in (0, rank),
            f"a packed {src} needs {rank} offsets, one for each axis but the last two, found "
            f"{len(self.src_offsets)}",
        )
        require(
            all(extent == 1 for extent in dst.shape[:-rank]),
            f"a window of {dst} has more axes than the matrices of {src}",
        )
        units = zip(dst.shape[-2:], fractal_shape(dst.memory, dst.dtype), strict=True)
        grid = [None if extent is None else ceil_div(extent, unit) for extent, unit in units]
        window = (*(1,) * rank, *dst.shape[:-2], *grid)[-rank:]
        require(
            bool(self.src_offsets) or compatible(window, src.shape[:-2]),
            f"without offsets, {src} must hold exactly the fractals of {dst}",
        )

    def _verify_window(self) -> None:
        sides = [(self.src, self.src_offsets), (self.dst, self.dst_offsets)]
        (whole, _), (other, offsets) = sides if self.shaped_by_source else sides[::-1]
        tile, tensor = buffer_of(whole), buffer_of(other)
        window: Shape = tile.shape
        if self.transpose is not None:
            require(tile.rank >= 2, f"transpose needs two axes, found {tile}")
            window = swap_last(window)
        require(
            len(offsets) in (0, tensor.rank),
            f"{tensor} needs {tensor.rank} offsets, one for each axis, found {len(offsets)}",
        )
        surplus = max(0, len(window) - tensor.rank)
        require(
            all(extent == 1 for extent in window[:surplus]),
            f"a window of {tile} has more axes than {tensor}",
        )
        window = (1,) * (tensor.rank - len(window)) + window[surplus:]
        for axis, (size, extent) in enumerate(zip(window, tensor.shape, strict=True)):
            if size is None or extent is None:
                continue
            if not offsets:
                require(size == extent, f"without offsets, {tile} and {tensor} must be one shape")
            elif tensor.memory is not Memory.GM:
                start = constant_of(offsets[axis]) or 0
                require(
                    0 <= start <= extent - size,
                    f"the window covers {start} to {start + size - 1} on axis {axis} of {tensor}; "
                    "only a gm tensor clips a window",
                )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        src, src_offsets = _parse_side(parser)
        parser.parse_keyword("to")
        dst, dst_offsets = _parse_side(parser)
        pad: SSAValue | None = None
        switches: set[str] = set()
        while word := next(filter(parser.parse_optional_keyword, ("pad", *SWITCHES)), None):
            if word in switches:
                parser.raise_error(f"'{word}' is given twice")
            switches.add(word)
            if word == "pad":
                pad = parse_value(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":", f", pad, {listing(SWITCHES)}")
        parse_types_of(parser, [src, dst])
        op = cls(src, dst, src_offsets, dst_offsets, pad, switches)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        for lead, side, offsets in (
            (" ", self.src, self.src_offsets),
            (" to ", self.dst, self.dst_offsets),
        ):
            printer.print_string(lead)
            printer.print_ssa_value(side)
            if offsets:
                with printer.in_square_brackets():
                    printer.print_list(offsets, printer.print_ssa_value)
        if self.pad is not None:
            printer.print_string(" pad ")
            printer.print_ssa_value(self.pad)
        printer.print_string("".join(f" {name}" for name in SWITCHES if name in self.properties))
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_list([self.src.type, self.dst.type], printer.print_attribute)


def _parse_side(parser: Parser) -> tuple[SSAValue, Sequence[SSAValue]]:
    buffer = parse_value(parser)
    offsets = parser.parse_optional_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parse_value(parser)
    )
    return buffer, offsets or ()
