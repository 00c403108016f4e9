"""Builds PTO's instructions on views of flat buffers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from xdsl.dialects import func
from xdsl.ir import Attribute, SSAValue

from tileopt.dialects.call import Setting
from tileopt.dialects.pto.dialect import INSTRUCTIONS
from tileopt.dialects.pto.types import Order, Tile
from tileopt.dialects.pto.views import ViewGlobalOp, ViewTileOp
from tileopt.dialects.tile import ComputeOp
from tileopt.dialects.types import buffer_of, scalar_type
from tileopt.passes.algorithms.expr import Expr, Index, all_of, highest, less
from tileopt.passes.ascendc.lowering import Lowering, ScalarValue
from tileopt.passes.ascendc.view import View
from tileopt.pto_isa.dtypes import DType
from tileopt.pto_isa.machine import MAX_REPEAT, Memory, round_up

Primitive = Callable[..., object]
"""Takes the lowering, the views of a call with its output first, and its settings by name."""
_MAX_PITCH = 255
"""The blocks between rows that a repeat can step."""


class PtoLowering(Lowering):
    """The shared lowerings ask for calls by name, and `primitives` holds PTO's form of each."""

    TAKES_ROWS = True

    def __init__(self, kernel: func.FuncOp, primitives: Mapping[str, Primitive]):
        super().__init__(kernel)
        self.primitives = primitives

    def call(self, name: str, *tensors: View, **settings: Setting | Expr) -> None:
        if name not in self.primitives:
            raise self.refuse(f"{self.op.name} is not supported on PTO")
        self.primitives[name](self, *tensors, **settings)

    def emit(
        self,
        name: str,
        ins: Sequence[View | SSAValue],
        *outs: View | SSAValue,
        **options: Attribute | str,
    ) -> None:
        """Insert an instruction. An option may be given as one of its words."""
        kind = INSTRUCTIONS[name]
        kinds: Mapping[str, Any] = kind.instruction.options
        values = {v: self.operand_for(v) for v in dict.fromkeys((*ins, *outs))}
        attributes = {k: kinds[k](v) if isinstance(v, str) else v for k, v in options.items()}
        self.insert(kind.of([values[v] for v in ins], [values[v] for v in outs], **attributes))

    def operand_for(self, view: View | SSAValue) -> SSAValue:
        if not isinstance(view, View):
            return view
        return self.tensor(view) if buffer_of(view.buffer).memory is Memory.GM else self.tile(view)

    def tile(self, view: View, unit: int = 1) -> SSAValue:
        """An aligned row or matrix in UB as the valid region of a tile as wide as its pitch.

        The tile has a multiple of `unit` rows.
        """
        view = view.with_rank(2)
        rows = round_up(max(1, int(highest(view.shape[0]))), unit)
        return self._tile(view, rows, pitch_of(view), "row_major")

    def row(self, run: View, matrix: View) -> SSAValue:
        """An aligned run in UB, as a tile as wide as that of `matrix`, which the CPU needs."""
        return self._tile(run.with_rank(2), 1, pitch_of(matrix), "row_major")

    def column(self, run: View) -> SSAValue:
        """An aligned run in UB, as a tile of one column."""
        return self._tile(run.permuted([0, None]), pitch_of(run), 1, "col_major")

    def _tile(self, view: View, rows: int, cols: int, order: Order) -> SSAValue:
        v_row, v_col = (n if isinstance(n, int) else None for n in view.shape)
        tile = Tile("vec", view.dtype, rows, cols, v_row, v_col, order)
        valid = [self.value(n) for n in view.shape if not isinstance(n, int)]
        return self.result(ViewTileOp(view.buffer, self.value(view.offset), valid, tile))

    def tensor(self, view: View) -> SSAValue:
        shape, strides = ([self.value(n) for n in part] for part in (view.shape, view.strides))
        return self.result(ViewGlobalOp(view.buffer, self.value(view.offset), shape, strides))

    def number(self, scalar: ScalarValue, dtype: DType) -> SSAValue:
        """A scalar operand of an instruction on `dtype`."""
        if isinstance(scalar, SSAValue):
            return self.signless(scalar, dtype)
        return self.constant(scalar, scalar_type(dtype))

    def matrices(self, *views: View, alike: bool = False) -> Iterator[list[View]]:
        """Parts of aligned views of one shape, none empty, that a vector instruction can take.

        The device steps from row to row by repeats, so a part keeps within their fields. With
        `alike`, its tiles have one type.
        """
        shape = views[0].shape
        views = tuple(replace(view, shape=shape) for view in views)
        whole = all(map(steps_by_repeats, views))
        whole = whole and not (alike and len({view.strides[-2] for view in views}) > 1)
        for _ in self.when(less(0, shape[-1])):
            for point in self.loops(shape[: -2 if whole else -1]):
                parts = [view.at(point) for view in views]
                if not whole:
                    yield parts
                    continue
                for row, rows in self.spans(shape[-2], MAX_REPEAT, "row"):
                    yield [part.narrow(0, row, rows) for part in parts]

    def when_filled(self, shape: Sequence[Index]) -> Iterator[None]:
        """PTO does not define an instruction on an empty tile."""
        return self.when(all_of(*(less(0, extent) for extent in shape)))


def has_pitch(view: View) -> bool:
    """Whether the rows of an aligned view can be those of one tile."""
    if len(view.shape) < 2 or not isinstance(pitch := view.strides[-2], int):
        return False
    return pitch >= highest(view.cols) and pitch > 0


def steps_by_repeats(view: View) -> bool:
    return has_pitch(view) and pitch_of(view) <= _MAX_PITCH * view.dtype.block


def pitch_of(view: View) -> int:
    if len(view.shape) > 1 and highest(view.shape[-2]) > 1:
        return int(highest(view.strides[-2]))
    return round_up(max(1, int(highest(view.cols))), view.dtype.block)


def run(view: View, count: Index) -> View:
    """`count` elements from the first of `view` on."""
    return replace(view, shape=(count,), strides=(1,))


Lower = Callable[[PtoLowering, ComputeOp], Any]
