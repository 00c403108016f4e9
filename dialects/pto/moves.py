"""PTO's instructions that move tiles within the chip."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from tileopt.dialects.diagnostics import listing
from tileopt.dialects.effects import Mode
from tileopt.dialects.pto.attributes import ReluPreModeAttr
from tileopt.dialects.pto.memory import has_relu, layout_of
from tileopt.dialects.pto.spec import DST, Form, Instruction, InstructionOp, Operand
from tileopt.dialects.pto.types import Tile, TileType
from tileopt.dialects.pto.views import ViewTileOp
from tileopt.dialects.tile.spec import require
from tileopt.pto_isa.dtypes import BF16, F16, F32, FLOATS, I8, I16, I32, I64, U8, U64
from tileopt.pto_isa.fractals import square
from tileopt.pto_isa.machine import Pipe

Path = tuple[str, str]
Check = Callable[[InstructionOp, Tile, Tile], None]

CUBE_TYPES = (*FLOATS, I8)
_QUANTIZED = {F32: (I8,), I32: (I8, U8, F16, I16)}
_ROUTED = (("acc", "vec"), ("vec", "mat"))
_PIPES = {"vec": Pipe.V, "left": Pipe.MTE1, "right": Pipe.MTE1, "bias": Pipe.MTE1}


def path_of(op: InstructionOp) -> Path:
    return op.tile("src").loc, op.tile("dst").loc


def is_routed(op: InstructionOp) -> bool:
    """Whether it is a move between the two kinds of core, which `--normalize-pto` sends via GM."""
    as_written = not any(isinstance(value.owner, ViewTileOp) for value in op.operands)
    tiles = all(isinstance(value.type, TileType) for value in op.operands)
    return op.name == "pto.tmov" and as_written and tiles and path_of(op) in _ROUTED


def _same_type(op: InstructionOp, src: Tile, dst: Tile) -> None:
    require(src.dtype is dst.dtype, f"{op.name} needs one element type, found {src} and {dst}")


def _copy_in_vec(op: InstructionOp, src: Tile, dst: Tile) -> None:
    require(
        src.dtype.bits == dst.dtype.bits,
        f"{op.name} needs elements of one size, found {src} and {dst}",
    )


def _window_in_vec(op: InstructionOp, src: Tile, dst: Tile) -> None:
    _same_type(op, src, dst)
    require(src.dtype.bits <= 32, f"{op.name} moves at most 32 bits, found {src.dtype}")
    require(
        layout_of(src) == layout_of(dst) in ("nd", "nz"),
        f"{op.name} in vec needs two nd tiles or two nz tiles",
    )
    part = _part(op)
    require(
        part.dtype.bits > 8 or part.valid == (1, 1) or (part.v_col or 1) % 2 == 0,
        f"{op.name} needs a static, even number of 8-bit columns",
    )


def _to_operand(op: InstructionOp, src: Tile, dst: Tile) -> None:
    _same_type(op, src, dst)
    types = CUBE_TYPES if "row" in op.named else None
    require(
        src.dtype in types if types else src.dtype.bits <= 32,
        f"{op.name} cannot move {src.dtype} to {dst.loc}",
    )
    wanted = "zz" if dst.loc == "left" else "zn"
    require(layout_of(dst) == wanted, f"a tile in {dst.loc} is {wanted}, found {layout_of(dst)}")
    require(
        layout_of(src) in ("nz", "zn") and src.rows > 1,
        f"{op.name} to {dst.loc} needs an nz or zn tile of more than one row",
    )
    if src.slayout != dst.slayout:
        side = square(src.dtype)
        for tile in (src,) if is_compact(op) else (src, dst):
            require(
                tile.rows % side == tile.cols % side == 0,
                f"{op.name} transposes {side}x{side} squares here, found {tile}",
            )


def is_compact(op: InstructionOp) -> bool:
    """Whether a move lays an operand out for its valid extents, and not for its capacity."""
    src, dst = op.tile("src"), op.tile("dst")
    flips_bytes = src.slayout != dst.slayout and src.dtype.bits == 8
    return dst.compact == 1 or (flips_bytes and (dst.loc == "right" or "row" not in op.named))


def _one_row(src: Tile, dst: Tile, unit: int) -> None:
    require(
        src.rows == 1 and src.bytes % unit == 0,
        f"a tile for {dst.loc} is one row of a multiple of {unit} bytes, found {src}",
    )


def _to_bias(op: InstructionOp, src: Tile, dst: Tile) -> None:
    require(
        (src.dtype, dst.dtype) in ((F32, F32), (F16, F32), (I32, I32)),
        f"{op.name} makes an f32 bias of f32 or f16, and an i32 one of i32",
    )
    _one_row(src, dst, 64)


def _to_scaling(op: InstructionOp, src: Tile, dst: Tile) -> None:
    _same_type(op, src, dst)
    require(src.dtype in (I64, U64), f"scaling holds 64-bit words, found {src}")
    _one_row(src, dst, 128)


def _from_acc(op: InstructionOp, src: Tile, dst: Tile) -> None:
    require(
        layout_of(src) == layout_of(dst) == "nz" and dst.fractal == 512,
        f"{op.name} from acc needs nz tiles, and fractals of 512 bytes in mat",
    )
    types = (_QUANTIZED if "fp" in op.named else {F32: (F16, BF16)}).get(src.dtype, ())
    require(dst.dtype in types, f"{op.name} cannot convert {src} to {dst.dtype}")
    if "fp" in op.named:
        require(op.tile("fp").loc == "scaling", f"fp must be in scaling, found {op.tile('fp')}")


_FROM_ACC: dict[Path, Check] = {("acc", "mat"): _from_acc}
_OPERANDS: dict[Path, Check] = {("mat", "left"): _to_operand, ("mat", "right"): _to_operand}
_MOVES = {
    ("vec", "vec"): _copy_in_vec,
    **_OPERANDS,
    ("mat", "bias"): _to_bias,
    ("mat", "scaling"): _to_scaling,
    **_FROM_ACC,
}
_INSERTS = {("vec", "vec"): _window_in_vec, **_FROM_ACC}


def _part(op: InstructionOp) -> Tile:
    """The tile that is a window of the other."""
    return op.tile("src" if op.instruction.name.startswith("tinsert") else "dst")


def _instruction(name: str, summary: str, paths: Mapping[Path, Check]) -> Instruction:
    windowed, scaled = not name.startswith("tmov"), name.endswith("fp")
    ins = [Operand("src"), *[Operand("fp")] * scaled]
    ins += [Operand("row", "integer"), Operand("col", "integer")] * windowed

    def check(op: InstructionOp) -> None:
        if is_routed(op):
            return
        src, dst, part = op.tile("src"), op.tile("dst"), _part(op)
        require(
            path_of(op) in paths,
            f"{op.name} moves {listing(f'{a} to {b}' for a, b in paths)}, "
            f"found {src.loc} to {dst.loc}",
        )
        require(src.loc == "acc" or not has_relu(op), "only a move from acc can apply relu")
        whole = dst if part is src else src
        if windowed:
            fits = part.rows <= whole.rows and part.cols <= whole.cols
            require(fits, f"{op.name} needs {part} to fit within {whole}")
        else:
            same = (src.rows, src.cols) == (dst.rows, dst.cols)
            require(same, f"{op.name} needs tiles of one capacity, found {src} and {dst}")
        paths[path_of(op)](op, src, dst)

    def text(op: InstructionOp) -> str:
        tiles = ["dst", *(operand.name for operand in ins if operand.kind == "tile")]
        types = "".join(f"decltype(${tile}), " for tile in tiles)
        template = f"<{types}ReluPreMode::NormalRelu>" if has_relu(op) else ""
        arguments = [f"${tile}" for tile in tiles] + ["uint16_t($row), uint16_t($col)"] * windowed
        return f"{name.upper().replace('.', '_')}{template}({', '.join(arguments)})"

    form = Form(
        ins,
        text,
        [Operand("dst", mode=Mode.UPDATE) if name.startswith("tinsert") else DST],
        pipe=lambda op: _PIPES.get(op.tile("dst").loc, Pipe.FIX),
        check=check,
        uses_scalar_pipe=lambda op: windowed and _part(op).loc == "vec" and is_element(op),
    )
    return Instruction(name, summary, [form], {"reluPreMode": ReluPreModeAttr})


def is_element(op: InstructionOp) -> bool:
    """Whether a window's type makes it one element, which the scalar unit moves."""
    return _part(op).valid == (1, 1)


_SCALED = "from `acc` to `mat`, which quantizes each column by its word of `fp`."

INSTRUCTIONS = (
    _instruction(
        "tmov",
        "Copies a tile to one of the same capacity. In `vec` it moves what is valid in both, in "
        "whole blocks. From `mat` to `left`, `right`, `bias` or `scaling` it moves the capacity, "
        "or the valid fractals of a compact tile. From `acc` to `mat` it rounds to f16 or bf16.",
        _MOVES,
    ),
    _instruction(
        "textract",
        "Copies the window of `src` at (`row`, `col`) to `dst`: its valid region in `vec` or from "
        "`acc` to `mat`, and what `tmov` would from `mat` to `left` or `right`.",
        {**_INSERTS, **_OPERANDS},
    ),
    _instruction(
        "tinsert",
        "Copies `src` into `dst` at (`row`, `col`): its valid region in `vec`, and the valid "
        "columns of all its rows from `acc` to `mat`.",
        _INSERTS,
    ),
    _instruction("textract_fp", f"`textract` {_SCALED}", _FROM_ACC),
    _instruction("tinsert_fp", f"`tinsert` {_SCALED}", _FROM_ACC),
)
