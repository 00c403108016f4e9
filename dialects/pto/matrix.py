"""PTO's matrix products."""

from __future__ import annotations

from xdsl.dialects.builtin import UnitAttr

from tileopt.dialects.pto.memory import layout_of
from tileopt.dialects.pto.moves import CUBE_TYPES
from tileopt.dialects.pto.spec import Form, Instruction, InstructionOp, Operand
from tileopt.dialects.tile.spec import require
from tileopt.pto_isa.dtypes import F32, I32
from tileopt.pto_isa.machine import MMAD_SELF_ORDERED, Pipe

MAX_EXTENT = 4095

_PLACES = {
    "lhs": ("left", "zz"),
    "rhs": ("right", "zn"),
    "dst": ("acc", "nz"),
    "acc": ("acc", "nz"),
    "bias": ("bias", "nd"),
}


def _check(op: InstructionOp) -> None:
    lhs, rhs = op.tile("lhs"), op.tile("rhs")
    require(lhs.dtype in CUBE_TYPES, f"{op.name} cannot multiply {lhs.dtype}")
    result = F32 if lhs.dtype.is_float else I32
    for name in op.named:
        tile, (loc, layout) = op.tile(name), _PLACES[name]
        dtype = lhs.dtype if name in ("lhs", "rhs") else result
        require(
            (tile.loc, layout_of(tile), tile.dtype) == (loc, layout, dtype),
            f"{name} of {op.name} must be a tile of {dtype} in {loc}, laid out as {layout}, "
            f"found {layout_of(tile)} {tile}",
        )
        require(loc != "bias" or tile.rows == 1, f"a bias is one row, found {tile}")
        require(loc != "acc" or tile.fractal == 1024, "the fractals in acc have 1024 bytes")
    for extent in (*lhs.valid, rhs.v_col):
        require(
            extent is None or 1 <= extent <= MAX_EXTENT,
            f"{op.name} takes extents from 1 to {MAX_EXTENT}, found {extent}",
        )


def _is_self_ordered(op: InstructionOp) -> bool:
    m, n = op.tile("lhs").v_row or 0, op.tile("rhs").v_col or 0
    return (m // 16) * (n // 16) >= MMAD_SELF_ORDERED


def _product(name: str, summary: str, *ins: str) -> Instruction:
    cpp = f"{name.upper().replace('.', '_')}($dst, {', '.join(f'${x}' for x in ins)})"
    aligned = f"$rhs.SetKAligned(true); {cpp}; $rhs.SetKAligned(false)"
    form = Form(
        [*map(Operand, ins)],
        lambda op: aligned if "kAligned" in op.properties else cpp,
        pipe=Pipe.M,
        check=_check,
        self_ordered=_is_self_ordered,
    )
    return Instruction(name, summary, [form], {"kAligned": UnitAttr})


INSTRUCTIONS = (
    _product(
        "tmatmul",
        "`lhs @ rhs`, with m and k from the valid shape of `lhs` and n from that of `rhs`. The "
        "three tiles must be laid out for those extents: compact, or valid into their last "
        "fractals. With `kAligned`, an f32 `lhs` is laid out for k rounded up to 16. The rest of "
        "the result's last fractals is undefined.",
        "lhs",
        "rhs",
    ),
    _product(
        "tmatmul.acc", "`acc + lhs @ rhs`. `acc` and `dst` must be one tile.", "acc", "lhs", "rhs"
    ),
    _product("tmatmul.bias", "`lhs @ rhs`, plus the row `bias` on each row.", "lhs", "rhs", "bias"),
)
