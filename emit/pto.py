"""Prints kernels as PTO C++, in the spelling that both its device and its CPU back end take."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from xdsl.dialects import func, memref
from xdsl.ir import Block, Operation, SSAValue

from tileopt.dialects.diagnostics import CompileError, ValueMap
from tileopt.dialects.host import HasCpp
from tileopt.dialects.kernel import SPLIT, address_of, unit_of, walk
from tileopt.dialects.mixed import joins_blocks
from tileopt.dialects.pto.crossing import CrossFlagOp
from tileopt.dialects.pto.spec import InstructionOp
from tileopt.dialects.pto.sync import BarrierOp, FlagOp
from tileopt.dialects.pto.types import Tile, tile_of
from tileopt.dialects.pto.views import MAX_AXES, ViewGlobalOp, ViewTileOp
from tileopt.dialects.tile import CoreQueryOp, NextSlotOp, ReinterpretOp
from tileopt.dialects.types import buffer_of, constant_of, dtype_of
from tileopt.emit import pto_comm
from tileopt.emit.code import Code, binary, call, integer
from tileopt.emit.function import FunctionPrinter
from tileopt.pto_isa.machine import Memory, Unit

MIX_SUFFIX = "_mix_aiv"
_PADS = ("Null", "Zero", "Max", "Min")
_COMPACT = ("Null", "Normal", "RowPlusOne")


def _camel(word: str) -> str:
    return word.title().replace("_", "")


def tile_type(tile: Tile) -> str:
    parts = [f"TileType::{_camel(tile.loc)}", tile.dtype.cpp, tile.rows, tile.cols]
    parts += [f"BLayout::{_camel(tile.blayout)}", *(-1 if n is None else n for n in tile.valid)]
    if tile.slayout != "none_box" or tile.pad or tile.compact or tile.fractal != 512:
        parts += [f"SLayout::{_camel(tile.slayout)}", tile.fractal]
    if tile.pad or tile.compact:
        parts += [f"PadValue::{_PADS[tile.pad]}", f"CompactMode::{_COMPACT[tile.compact]}"]
    return f"Tile<{', '.join(map(str, parts))}>"


def is_built_for_both(kernel: func.FuncOp) -> bool:
    """Cube cores that meet need a mixed build too, in which the vector cores do nothing."""
    meets = unit_of(kernel) is Unit.CUBE and any(map(joins_blocks, walk(kernel)))
    return meets or SPLIT in kernel.attributes


class PtoPrinter(FunctionPrinter):
    """A flat buffer on chip is its address, and one in GM is a pointer."""

    INCLUDES = ("cstdint", "pto/pto-inst.hpp")
    INCLUDE = "#include <{}>"
    TRAP = "__builtin_trap();"
    BLOCK_COUNT = "int64_t(get_block_num())"
    SECTIONS: ClassVar[Mapping[Unit, str]] = {
        Unit.CUBE: "#if defined(__DAV_CUBE__)",
        Unit.VECTOR: "#if defined(__DAV_VEC__)",
    }
    TAKES_CALLS = False

    def __init__(self, kernel: func.FuncOp, name: str):
        self._crosses = any(isinstance(op, CrossFlagOp) for op in walk(kernel))
        # Vector cores can meet only in a kernel whose name and metadata tell the runtime so.
        self._needs_metadata = self._crosses and not is_built_for_both(kernel)
        super().__init__(kernel, name + MIX_SUFFIX * self._needs_metadata)
        self.qualifier = "__global__ AICORE"
        self.aliases: dict[Tile, str] = {}
        self.addresses = ValueMap[int | Code]("is not a placed buffer on chip")

    def tensor_parameter(self, value: SSAValue, hint: str) -> tuple[str, str]:
        return f"__gm__ {buffer_of(value).dtype.cpp}*", hint

    def context_parameters(self) -> Mapping[str, str]:
        uses_ranks = any(isinstance(op, pto_comm.USES_RANKS) for op in walk(self.kernel))
        flags = {"ffts": "__gm__ uint64_t*"} if self._crosses else {}
        return {**(pto_comm.RANK_PARAMETERS if uses_ranks else {}), **flags}

    def print(self) -> str:
        if self._needs_metadata:
            self.line(f"PTO_SYNCALL_AIV_KERNEL_META({self.name});")
        return super().print()

    def body(self) -> None:
        if self._crosses:
            self.line(f"set_ffts_base_addr((uint64_t){self.context['ffts']});")
        if is_built_for_both(self.kernel) and SPLIT not in self.kernel.attributes:
            self.section(Unit.CUBE, self.kernel.body.block)
        else:
            super().body()

    def section(self, unit: Unit, block: Block) -> None:
        """The file is compiled once for each kind of core."""
        self.line(self.SECTIONS[unit])
        self.line("{")
        with self.indented():
            self.statements_of(block)
        self.line("}")
        self.line("#endif")

    def prologue(self) -> None:
        self.line("using namespace pto;")
        for tile in (tile_of(op.result) for op in walk(self.kernel) if isinstance(op, ViewTileOp)):
            if tile not in self.aliases:
                hint = f"{_camel(tile.loc)}{tile.rows}x{tile.cols}{tile.dtype}"
                self.aliases[tile] = self.names.fresh(hint)
                self.line(f"using {self.aliases[tile]} = {tile_type(tile)};")
        self.line("")

    def offset(self, tensor: Code, elements: Code) -> Code:
        return binary(tensor, "+", elements)

    def slot(self, op: NextSlotOp, turn: Code) -> None:
        address = _plus(self.addresses[op.slots], binary(turn, "*", integer(op.stride)))
        name = self.names.fresh(f"{op.result.name_hint or 'tile'}_address")
        self.line(f"const int64_t {name} = {address};")
        _bind(self, op.result, Code(name))

    def target_op(self, op: Operation) -> None:
        for kind in type(op).__mro__:
            if kind in PRINTERS:
                PRINTERS[kind](self, op)
                return
        super().target_op(op)

    def statements(self, template: str, texts: dict[str, str]) -> None:
        """Print a template in which `$x` is `texts[x]` and `@x` is a fresh name."""
        names = {w: self.names.fresh(w) for w in dict.fromkeys(re.findall(r"@(\w+)", template))}
        for statement in template.split("; "):
            self.line(
                re.sub(r"([$@])(\w+)", lambda m: (texts if m[1] == "$" else names)[m[2]], statement)
                + ";"
            )


def _plus(address: int | Code, shift: int | Code) -> Code:
    if isinstance(address, int) and isinstance(shift, int):
        return integer(address + shift)
    terms = [integer(x) if isinstance(x, int) else x for x in (address, shift) if x != 0]
    return terms[0] if len(terms) == 1 else binary(terms[0], "+", terms[1])


def _flat(p: PtoPrinter, op: memref.AllocOp | ReinterpretOp) -> None:
    address = address_of(op) if isinstance(op, memref.AllocOp) else p.addresses[op.source]
    if address is None:
        raise CompileError(op, "this buffer has no address yet; run --lower-to-pto")
    _bind(p, op.results[0], address)


def _bind(p: PtoPrinter, value: SSAValue, address: int | Code) -> None:
    p.addresses[value] = address
    buffer, users = buffer_of(value), (use.operation for use in value.uses)
    takes_row = memref.LoadOp, memref.StoreOp, HasCpp
    if buffer.memory is Memory.UB and any(isinstance(user, takes_row) for user in users):
        row = tile_type(Tile("vec", buffer.dtype, 1, buffer.elements, 1, buffer.elements))
        p.line(f"{row} {p.fresh(value, 'elements')};")
        p.line(f"TASSIGN({p.code[value]}, {address});")


def _view_tile(p: PtoPrinter, op: ViewTileOp) -> None:
    tile = tile_of(op.result)
    if (shift := op.byte_offset()) is None:
        shift = binary(p.code[op.offset], "*", integer(tile.dtype.size))
    start = _plus(p.addresses[op.source], shift)
    name, extents = p.fresh(op.result, op.source.name_hint or "t"), [p.code[n] for n in op.valid]
    if extents and all(re.fullmatch(r"int64_t\(.*\)", extent.text) for extent in extents):
        # C++ reads `Tile t(int64_t(n));` as the declaration of a function.
        extents[0] = Code(f"({extents[0]})")
    p.line(f"{p.aliases[tile]} {call(name, *extents) if extents else name};")
    p.line(f"TASSIGN({name}, {start});")


def _view_global(p: PtoPrinter, op: ViewGlobalOp) -> None:
    def parts(values: Sequence[SSAValue]) -> tuple[str, str]:
        known = [*[1] * (MAX_AXES - len(values)), *map(constant_of, values)]
        open_ = (str(p.code[value]) for value in values if constant_of(value) is None)
        return ", ".join("-1" if n is None else str(n) for n in known), ", ".join(open_)

    (shape, extents), (strides, steps) = parts(op.shape), parts(op.strides)
    layout = "" if op.order == "nd" else f", Layout::{op.order.upper()}"
    arguments = [str(p.element(op.source, p.code[op.offset]))]
    arguments += [f"{{{extents}}}", f"{{{steps}}}"] if extents or steps else []
    kind = (
        f"GlobalTensor<{buffer_of(op.result).dtype.cpp}, Shape<{shape}>, Stride<{strides}>{layout}>"
    )
    p.line(f"{kind} {p.fresh(op.result, 'window')}({', '.join(arguments)});")


def _instruction(p: PtoPrinter, op: InstructionOp) -> None:
    texts, dtype = {"T": op.dtype.cpp}, op.dtype
    for operand, value in zip(op.form.operands, op.operands, strict=True):
        retype = operand.kind == "scalar" and dtype_of(value.type) is not dtype
        texts[operand.name] = str(call(dtype.cpp, p.code[value]) if retype else p.code[value])
    p.statements(cpp if isinstance(cpp := op.form.cpp, str) else cpp(op), texts)


def _element(p: PtoPrinter, op: memref.LoadOp | memref.StoreOp) -> None:
    if len(op.indices) != 1:
        raise CompileError(op, f"{op.name} needs a flat buffer; run --lower-to-pto")
    buffer, index = p.code[op.memref], p.code[op.indices[0]]
    in_gm = buffer_of(op.memref).memory is Memory.GM
    if isinstance(op, memref.StoreOp):
        if in_gm:
            raise CompileError(op, "a scalar store to gm stays in the scalar cache; use pto.tstore")
        p.line(f"{buffer}.SetValue({index}, {p.code[op.value]});")
    elif in_gm:
        p.define(op.res, Code(f"({buffer})[{index}]"), in_place=False)
    else:
        p.define(op.res, Code(f"{buffer}.GetValue({index})"), in_place=False)


def _flag(p: PtoPrinter, op: FlagOp) -> None:
    arguments = ", ".join(attr.data for attr in (op.src_pipe, op.dst_pipe, op.event_id))
    p.line(f"{op.name.removeprefix('pto.')}({arguments});")


def _barrier(p: PtoPrinter, op: BarrierOp) -> None:
    p.line(f"pipe_barrier({op.pipe.data});")


def _core_query(p: PtoPrinter, op: CoreQueryOp) -> None:
    # The CPU back end gives these as unsigned.
    name = "block_num" if op.COUNTS else "subblockid" if op.WITHIN_BLOCK else "block_idx"
    p.define(op.result, Code(f"int64_t(get_{name}())"))


def _cross_flag(p: PtoPrinter, op: CrossFlagOp) -> None:
    flag = op.crossing()
    number = p.code[flag.id] if isinstance(flag.id, SSAValue) else flag.id
    if flag.sets:
        p.line(f"ffts_cross_core_sync({op.pipe.data}, getFFTSMsg({flag.mode}, {number}));")
    else:
        p.line(f"wait_flag_dev({number});")


PRINTERS: dict[type, Callable[[PtoPrinter, Any], None]] = {
    memref.AllocOp: _flat,
    ReinterpretOp: _flat,
    memref.LoadOp: _element,
    memref.StoreOp: _element,
    CoreQueryOp: _core_query,
    ViewTileOp: _view_tile,
    ViewGlobalOp: _view_global,
    InstructionOp: _instruction,
    FlagOp: _flag,
    BarrierOp: _barrier,
    CrossFlagOp: _cross_flag,
    **pto_comm.PRINTERS,
}
