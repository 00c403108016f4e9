"""PTO's instructions that move tiles between GM and the chip."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import TypeVar

from xdsl.ir import SSAValue

from tileopt.dialects.diagnostics import listing
from tileopt.dialects.effects import Mode
from tileopt.dialects.pto.attributes import (
    AtomicTypeAttr,
    LayoutAttr,
    ReluPreModeAttr,
    StorePhaseAttr,
    word_of,
)
from tileopt.dialects.pto.spec import Form, Instruction, InstructionOp, Operand
from tileopt.dialects.pto.types import Extents, Tile
from tileopt.dialects.pto.views import MAX_AXES, ViewGlobalOp
from tileopt.dialects.tile.spec import compatible, require
from tileopt.dialects.types import buffer_of
from tileopt.pto_isa.dtypes import F16, F32, FLOATS, I8, I16, I32, U8, WHOLE_BYTES
from tileopt.pto_isa.machine import Pipe

MAX_BURSTS = 4095
MAX_LINES = 16384
"""The most rows, or columns, that a load can rearrange into fractals."""
MAX_PITCH = 65535
"""The longest stride in GM, in elements, of a load that rearranges into fractals."""
MAX_ACC = (8192, 4095)
"""The largest accumulator that can be stored by rows."""

_Extent = TypeVar("_Extent", int, int | None)
_LAYOUTS = {
    ("row_major", "none_box"): "nd",
    ("col_major", "none_box"): "dn",
    ("col_major", "row_major"): "nz",
    ("row_major", "col_major"): "zn",
    ("row_major", "row_major"): "zz",
    ("col_major", "col_major"): "nn",
}
_SAME = (("nd", "nd"), ("dn", "dn"), ("nz", "nz"))
_LOADS = {"vec": _SAME, "mat": (*_SAME, ("nd", "nz"), ("dn", "zn"))}
_COLUMN_AXES = {"nd": (4,), "dn": (0, 1, 2, 4), "nz": (0, 1, 4)}
_ATOMIC = (*FLOATS, I8, I16, I32)
_QUANTIZED = {F32: (I8, U8), I32: (I8, U8, F16)}


def layout_of(tile: Tile) -> str:
    return _LAYOUTS[tile.blayout, tile.slayout]


def order_of(tensor: SSAValue) -> str:
    return tensor.owner.order if isinstance(tensor.owner, ViewGlobalOp) else "nd"


def five_axes(values: Sequence[_Extent]) -> tuple[_Extent | int, ...]:
    return *[1] * (MAX_AXES - len(values)), *values


def matrix_shape(shape: Extents, order: str) -> Extents:
    """The rows and columns that a global tensor's axes come to."""

    def product(columns: bool) -> int | None:
        axes = enumerate(five_axes(shape))
        sizes = [size for axis, size in axes if (axis in _COLUMN_AXES[order]) is columns]
        return None if None in sizes else prod(size or 0 for size in sizes)

    return product(False), product(True)


def stored_order(op: InstructionOp) -> str:
    """A store from `vec` or `mat` goes by the tile's layout, whatever the tensor's is called."""
    tile = op.tile("src")
    return order_of(op.named["dst"]) if tile.loc == "acc" else layout_of(tile)


def has_relu(op: InstructionOp) -> bool:
    return word_of(op.properties.get("reluPreMode"), "no_relu") != "no_relu"


def is_atomic(op: InstructionOp) -> bool:
    return word_of(op.properties.get("atomicType"), "atomic_none") != "atomic_none"


def phase_of(op: InstructionOp) -> str:
    return word_of(op.properties.get("stPhase"), "unspecified")


def _covers(op: InstructionOp, tile: Tile, tensor: SSAValue, order: str) -> None:
    buffer = buffer_of(tensor)
    require(0 not in (*buffer.shape, *tile.valid), f"{op.name} needs positive extents")
    if order == "nz":
        widths = (buffer.dtype.block, 16) if tile.loc == "acc" else (buffer.dtype.block,)
        require(
            buffer.shape[-2:] in [(16, width) for width in widths],
            f"the last two axes of an nz tensor must be 16x{widths[0]}, found {tensor.type}",
        )
    require(
        compatible(matrix_shape(buffer.shape, order), tile.valid),
        f"{op.name} needs a tensor of the tile's valid shape, found {tensor.type}",
    )


def _same_size(op: InstructionOp, tile: Tile, tensor: SSAValue) -> None:
    dtype = buffer_of(tensor).dtype
    require(
        dtype.bits == tile.dtype.bits,
        f"{op.name} needs elements of one size, found {dtype} and {tile.dtype}",
    )
    require(
        dtype.bits < 64 or tile.slayout == "none_box", "a tile of 64-bit elements has no fractals"
    )


def _check_load(op: InstructionOp) -> None:
    tile, tensor = op.tile("dst"), op.named["src"]
    require(tile.loc in _LOADS, f"{op.name} fills a tile in vec or mat, found {tile}")
    path = order_of(tensor), layout_of(tile)
    require(
        path in _LOADS[tile.loc],
        f"{op.name} cannot load {path[0]} into {path[1]} in {tile.loc}",
    )
    _same_size(op, tile, tensor)
    _covers(op, tile, tensor, path[0])
    lines = tile.cols if path[0] == "dn" else tile.rows
    if path == ("nd", "nd") and tile.loc == "vec":
        require(lines <= MAX_BURSTS, f"{op.name} takes at most {MAX_BURSTS} rows, found {tile}")
    if rearranges(op):
        require(
            set(five_axes(buffer_of(tensor).shape)[:3]) == {1},
            f"{op.name} into {tile} takes one matrix, found {tensor.type}",
        )
        require(tile.fractal == 512, "the fractals of a tile in mat have 512 bytes")
        require(lines <= MAX_LINES, f"{op.name} takes at most {MAX_LINES} lines, found {tile}")


def rearranges(op: InstructionOp) -> bool:
    """Whether a load is the one that cuts lines into blocks, and zero-fills the last of each."""
    tile, order = op.tile("dst"), order_of(op.named["src"])
    single = {"nd": tile.rows, "dn": tile.cols}.get(order) == 1
    return tile.loc == "mat" and (order != layout_of(tile) or single)


def _check_store(op: InstructionOp) -> None:
    tile, tensor = op.tile("src"), op.named["dst"]
    order, dtype = order_of(tensor), buffer_of(tensor).dtype
    require(tile.loc in ("vec", "mat", "acc"), f"{op.name} stores vec, mat or acc, found {tile}")
    if tile.loc == "acc":
        require(tile.dtype in _QUANTIZED, f"an accumulator holds f32 or i32, found {tile}")
        require(order != "dn", f"{op.name} stores an accumulator as nd or nz")
        types = (*FLOATS, I32) if len(op.ins) == 1 else _QUANTIZED[tile.dtype]
        require(dtype in types, f"{op.name} stores {tile} as {listing(types)}, found {dtype}")
        require(
            tile.cols <= MAX_ACC[1] and (order == "nz" or tile.rows <= MAX_ACC[0]),
            f"{op.name} takes an accumulator of at most {MAX_ACC[0]}x{MAX_ACC[1]}, found {tile}",
        )
    else:
        require(
            len(op.ins) == 1 and not has_relu(op),
            "only a store from acc can quantize or apply relu",
        )
        layout = layout_of(tile)
        require(
            layout in _COLUMN_AXES and (layout == order or 1 in (tile.rows, tile.cols)),
            f"{op.name} cannot store {layout} as {order}",
        )
        _same_size(op, tile, tensor)
    require(
        not is_atomic(op) or dtype in _ATOMIC,
        f"an atomic add takes {listing(_ATOMIC)}, found {dtype}",
    )
    _covers(op, tile, tensor, stored_order(op))


def _store_text(op: InstructionOp) -> str:
    phase = [] if phase_of(op) == "unspecified" else [f"STPhase::{phase_of(op).title()}"]
    modes = ["AtomicType::AtomicAdd" if is_atomic(op) else "AtomicType::AtomicNone"]
    modes += ["ReluPreMode::NormalRelu"] * has_relu(op)
    types = ["decltype($src)", "decltype($dst)"]
    parameters = [*phase, *types, *modes] if has_relu(op) or is_atomic(op) else phase
    template = f"<{', '.join(parameters)}>" if parameters else ""
    return f"TSTORE{template}($dst, $src{', uint64_t($scale)' if len(op.ins) > 1 else ''})"


def _store(*ins: Operand) -> Form:
    return Form(
        ins,
        _store_text,
        [Operand("dst", "global", Mode.WRITE)],
        types=WHOLE_BYTES,
        pipe=lambda op: Pipe.FIX if op.tile("src").loc == "acc" else Pipe.MTE3,
        check=_check_store,
    )


def _check_prefetch(op: InstructionOp) -> None:
    require(op.tile("dst").loc == "vec", f"{op.name} needs a tile in vec, found {op.tile('dst')}")
    _same_size(op, op.tile("dst"), op.named["src"])


_GLOBAL = [Operand("src", "global")]

INSTRUCTIONS = (
    Instruction(
        "tload",
        "Fills the valid region of a `vec` or `mat` tile from a tensor of that shape and layout. "
        "The rest of each line's last block gets the tile's pad value, and is undefined without "
        "one. Into `mat`, nd may also become nz and dn zn, and that rest is zero.",
        [Form(_GLOBAL, "TLOAD($dst, $src)", types=WHOLE_BYTES, pipe=Pipe.MTE2, check=_check_load)],
        {"layout": LayoutAttr},
    ),
    Instruction(
        "tstore",
        "Stores, or atomically adds, a tile's valid region to a tensor of that shape and layout. "
        "From `acc` it may apply ReLU, and round f32 to f16 or bf16 or quantize by `scale`.",
        [_store(Operand("src")), _store(Operand("src"), Operand("scale", "integer"))],
        {
            "atomicType": AtomicTypeAttr,
            "reluPreMode": ReluPreModeAttr,
            "stPhase": StorePhaseAttr,
            "layout": LayoutAttr,
        },
    ),
    Instruction(
        "tprefetch",
        "Reads a tensor, to bring it into the cache, through a `vec` tile that is left undefined.",
        [
            Form(
                _GLOBAL,
                "TPREFETCH($dst, $src)",
                types=WHOLE_BYTES,
                pipe=Pipe.MTE2,
                check=_check_prefetch,
            )
        ],
    ),
)
