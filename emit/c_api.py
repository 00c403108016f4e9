"""Prints kernels in the C API, where a buffer is a raw pointer."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import ClassVar

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.ascendc.c_api.forms import HEADER
from tileopt.dialects.ascendc.c_api.system import AscGetPhyBufAddrOp
from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.tile import CoreQueryOp, ReinterpretOp, SubCoreIdOp
from tileopt.dialects.types import buffer_of
from tileopt.emit.code import PRIMARY, Code, binary, call, integer
from tileopt.emit.function import FunctionPrinter, cast_pointer, pointer_type
from tileopt.pto_isa.dtypes import I4, U8
from tileopt.pto_isa.machine import Unit


class CApiPrinter(FunctionPrinter):
    INCLUDES = (HEADER,)
    TRAP = "trap();"
    BLOCK_COUNT = "asc_get_block_num()"
    SECTIONS: ClassVar[Mapping[Unit, str]] = {
        Unit.CUBE: "if ASC_IS_AIC {",
        Unit.VECTOR: "if ASC_IS_AIV {",
    }

    def tensor_parameter(self, value: SSAValue, hint: str) -> tuple[str, str]:
        return pointer_type(value), hint

    def element(self, buffer: SSAValue, offset: Code) -> Code:
        if offset.text == "0" or buffer_of(buffer).dtype is not I4:
            return super().element(buffer, offset)
        # A pointer cannot step by half a byte.
        start = cast_pointer(buffer, self.code[buffer], U8)
        return cast_pointer(buffer, self.offset(start, binary(offset, "/", integer(2))))

    def offset(self, tensor: Code, elements: Code) -> Code:
        return binary(tensor, "+", elements)

    def line(self, statement: str) -> None:
        super().line(re.sub(r"static_cast<event_t>\((\d)\)", r"EVENT_ID\1", statement))

    def target_op(self, op: Operation) -> None:
        code = [self.code[operand] for operand in op.operands]
        match op:
            case SubCoreIdOp():
                self.define(op.result, call("asc_get_sub_block_id"))
            case CoreQueryOp():
                self.define(op.result, call(f"asc_get_block_{'num' if op.COUNTS else 'idx'}"))
            case AscGetPhyBufAddrOp():
                # As in the vendor's own code. The intrinsic's operand may be only 16 bits wide.
                address = call("asc_get_phy_buf_addr", integer(0))
                if offset := op.offset.value.data:
                    address = binary(address, "+", integer(offset))
                name = self.fresh(op.result, "buffer")
                self.line(f"{pointer_type(op.result)} {name} = {cast_pointer(op.result, address)};")
            case ReinterpretOp():
                self.code[op.result] = cast_pointer(op.result, code[0])
            case memref.LoadOp() if len(op.indices) == 1:
                self.define(op.res, Code(f"{code[0].at(PRIMARY)}[{code[1]}]"), in_place=False)
            case memref.StoreOp() if len(op.indices) == 1:
                self.line(f"{code[1].at(PRIMARY)}[{code[2]}] = {code[0]};")
            case memref.AllocOp():
                raise CompileError(op, "this buffer has no pointer yet; run --lower-to-c-api")
            case _:
                super().target_op(op)
