"""PTO's flags between cores, as PTOAS spells them."""

from __future__ import annotations

from typing import ClassVar, Self

from xdsl.dialects.builtin import IntegerAttr, i32
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, opt_operand_def, opt_prop_def, prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from tileopt.dialects.crossing import Crosses, Crossing
from tileopt.dialects.parsing import parse_optional_value
from tileopt.dialects.pto.attributes import PipeAttr
from tileopt.dialects.pto.sync import pipe_named
from tileopt.dialects.tile.spec import require
from tileopt.dialects.types import INDEX, constant_of
from tileopt.pto_isa.crossing import IDS, Reach
from tileopt.pto_isa.machine import Pipe

_MODE = "ffts_mode"


class CrossFlagOp(IRDLOperation, Crosses):
    """Base of the two ops on such a flag: `<PIPE_FIX>, 0`, or an index value for the id."""

    SETS: ClassVar[bool]
    pipe = prop_def(PipeAttr)
    event_id = opt_prop_def(IntegerAttr)
    computed_id = opt_operand_def(INDEX)

    @classmethod
    def _of(cls, pipe: Attribute, number: int | SSAValue, attributes: dict[str, Attribute]) -> Self:
        properties: dict[str, Attribute] = {"pipe": pipe}
        if isinstance(number, SSAValue):
            return cls.create(operands=[number], properties=properties, attributes=attributes)
        properties["event_id"] = IntegerAttr(number, i32)
        return cls.create(properties=properties, attributes=attributes)

    @classmethod
    def of(cls, flag: Crossing) -> Self:
        pipe = PipeAttr(f"PIPE_{flag.pipe if cls.SETS else Pipe.S}")
        is_default = flag.mode == Reach.BLOCK or not cls.SETS
        return cls._of(pipe, flag.id, {} if is_default else {_MODE: IntegerAttr(flag.mode, i32)})

    def crossing(self) -> Crossing:
        number = self.computed_id if self.event_id is None else self.event_id.value.data
        assert number is not None
        if isinstance(number, SSAValue) and (known := constant_of(number)) is not None:
            number = int(known)
        mode = self.attributes.get(_MODE, IntegerAttr(Reach.BLOCK.value, i32))
        assert isa(mode, IntegerAttr)
        pipe = pipe_named(self.pipe) if self.SETS else None
        return Crossing(self.SETS, number, mode.value.data, pipe)

    def verify_(self) -> None:
        require((self.event_id is None) != (self.computed_id is None), "a flag has one id")
        mode = self.attributes.get(_MODE)
        is_mode = mode is None or (isa(mode, IntegerAttr) and mode.value.data in tuple(Reach))
        require(is_mode, f"{_MODE} must be from 0 to {max(Reach)}, found {mode}")
        flag = self.crossing()
        in_range = isinstance(flag.id, SSAValue) or 0 <= flag.id < IDS
        require(in_range, f"the id must be from 0 to {IDS - 1}, found {flag.id}")
        is_single = not self.SETS or flag.pipe not in (None, Pipe.S)
        require(is_single, f"{self.pipe.data} cannot set a flag between cores")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        pipe = PipeAttr.parse_inline(parser)
        parser.parse_punctuation(",")
        value = parse_optional_value(parser)
        number = parser.parse_integer(allow_boolean=False) if value is None else value
        return cls._of(pipe, number, parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        printer.print_string(f" <{self.pipe.data}>, ")
        if self.event_id is not None:
            printer.print_int(self.event_id.value.data)
        printer.print_list(self.operands, printer.print_ssa_value)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class SyncSetOp(CrossFlagOp):
    """Sets a flag for other cores once the pipe's earlier work is complete. `ffts_mode` is 2
    unless it is given."""

    name = "pto.sync.set"
    SETS: ClassVar[bool] = True


@irdl_op_definition
class SyncWaitOp(CrossFlagOp):
    """Holds this core, whichever pipe is named, until other cores have set the flag."""

    name = "pto.sync.wait"
    SETS: ClassVar[bool] = False


OPS = (SyncSetOp, SyncWaitOp)
