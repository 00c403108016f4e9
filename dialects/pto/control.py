"""PTOAS's ops for blocks, sections, events and reserved memory. `--normalize-pto` replaces them."""

from __future__ import annotations

from typing import ClassVar, Self

from xdsl.dialects.builtin import BoolAttr, IntegerAttr, StringAttr, i32, i64
from xdsl.ir import Attribute
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoTerminator

from tileopt.dialects.parsing import parse_value
from tileopt.dialects.pto.attributes import (
    AddressSpaceAttr,
    EventAttr,
    PipeAttr,
    PipeEventTypeAttr,
    SyncOpTypeAttr,
)
from tileopt.dialects.pto.buffers import SourceOp
from tileopt.dialects.pto.types import EventArrayType
from tileopt.dialects.tile.spec import require
from tileopt.dialects.types import INDEX
from tileopt.pto_isa.machine import Memory, Unit


class BlockQueryOp(SourceOp):
    """Base of the ops that say which run of the kernel this is."""

    result = result_def(i64)
    assembly_format = "attr-dict"


@irdl_op_definition
class BlockIndexOp(BlockQueryOp):
    """`tile.core_id`."""

    name = "pto.get_block_idx"


@irdl_op_definition
class BlockCountOp(BlockQueryOp):
    """`tile.core_count`."""

    name = "pto.get_block_num"


@irdl_op_definition
class SubblockIndexOp(BlockQueryOp):
    """`tile.sub_core_id`."""

    name = "pto.get_subblock_idx"


@irdl_op_definition
class SubblockCountOp(BlockQueryOp):
    """How many cores of this kind a block has."""

    name = "pto.get_subblock_num"


class SectionOp(SourceOp):
    """Base of the ops whose body only one kind of core runs."""

    UNIT: ClassVar[Unit]
    body = region_def()
    traits = traits_def(NoTerminator())
    assembly_format = "$body attr-dict"

    def verify_(self) -> None:
        plain = len(self.body.blocks) <= 1 and not any(block.args for block in self.body.blocks)
        require(plain, "a section is one block with no arguments")


@irdl_op_definition
class CubeSectionOp(SectionOp):
    """What the cube core runs."""

    name = "pto.section.cube"
    UNIT: ClassVar[Unit] = Unit.CUBE


@irdl_op_definition
class VectorSectionOp(SectionOp):
    """What the vector cores run."""

    name = "pto.section.vector"
    UNIT: ClassVar[Unit] = Unit.VECTOR


class EventOp(SourceOp):
    """Base of the ops on a flag between the pipes of two kinds of instruction."""

    src_op = prop_def(SyncOpTypeAttr)
    dst_op = prop_def(SyncOpTypeAttr)
    event_id = prop_def(EventAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, Attribute] = {}
        with parser.in_square_brackets():
            for name in ("src_op", "dst_op"):
                start, attr = parser.pos, parser.parse_optional_attribute()
                if attr is None:
                    attr = SyncOpTypeAttr.parse_inline(parser)
                if not isinstance(attr, (SyncOpTypeAttr, PipeEventTypeAttr)):
                    parser.raise_error(f"expected a #{SyncOpTypeAttr.name}, found {attr}", start)
                properties[name] = SyncOpTypeAttr(attr.data)
                parser.parse_punctuation(",")
            properties["event_id"] = EventAttr.parse_inline(parser)
        return cls.create(properties=properties, attributes=parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        printer.print_string(f"[{self.src_op}, {self.dst_op}, <{self.event_id.data}>]")
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class RecordEventOp(EventOp):
    """`pto.set_flag`."""

    name = "pto.record_event"


@irdl_op_definition
class WaitEventOp(EventOp):
    """`pto.wait_flag`."""

    name = "pto.wait_event"


class ComputedFlagOp(SourceOp):
    """Base of the ops on a flag whose id is a value."""

    src_pipe = prop_def(PipeAttr)
    dst_pipe = prop_def(PipeAttr)
    event_id = operand_def(INDEX)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, Attribute] = {}
        with parser.in_square_brackets():
            for name in ("src_pipe", "dst_pipe"):
                properties[name] = PipeAttr.parse_inline(parser)
                parser.parse_punctuation(",")
            number = parse_value(parser)
        attributes = parser.parse_optional_attr_dict()
        return cls.create(operands=[number], properties=properties, attributes=attributes)

    def print(self, printer: Printer) -> None:
        with printer.in_square_brackets():
            printer.print_string(f"<{self.src_pipe.data}>, <{self.dst_pipe.data}>, ")
            printer.print_ssa_value(self.event_id)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class SetComputedFlagOp(ComputedFlagOp):
    """`pto.set_flag`."""

    name = "pto.set_flag_dyn"


@irdl_op_definition
class WaitComputedFlagOp(ComputedFlagOp):
    """`pto.wait_flag`."""

    name = "pto.wait_flag_dyn"


@irdl_op_definition
class DeclareEventArrayOp(SourceOp):
    """An array of flag ids."""

    name = "pto.declare_eventid_array"

    result = result_def(EventArrayType)
    assembly_format = "attr-dict `->` type($result)"


@irdl_op_definition
class GetEventOp(SourceOp):
    """Reads a flag id from an array."""

    name = "pto.eventid_array_get"

    array = operand_def(EventArrayType)
    index = operand_def(INDEX)
    result = result_def(INDEX)
    assembly_format = "$array `` `[` $index `]` attr-dict `:` type($array)"


@irdl_op_definition
class SetEventOp(SourceOp):
    """Writes a flag id to an array."""

    name = "pto.eventid_array_set"

    array = operand_def(EventArrayType)
    index = operand_def(INDEX)
    value = operand_def(INDEX)
    assembly_format = "$array `` `[` $index `]` `,` $value attr-dict `:` type($array)"


@irdl_op_definition
class ReserveBufferOp(SourceOp):
    """Keeps placement out of `size` bytes for the whole kernel, and gives their address."""

    name = "pto.reserve_buffer"

    label = prop_def(StringAttr, prop_name="name")
    size = prop_def(IntegerAttr)
    space = prop_def(AddressSpaceAttr, prop_name="location")
    auto = prop_def(BoolAttr)
    base = opt_prop_def(IntegerAttr)
    result = result_def(i32)

    def verify_(self) -> None:
        require(self.space.memory() is not Memory.GM, f"{self.name} reserves memory on chip")
        require(self.size.value.data > 0, f"size must be positive, found {self.size.value.data}")
        require(bool(self.auto.value.data) or self.base is not None, "auto = false needs a base")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def entry() -> tuple[str, Attribute]:
            key = parser.parse_identifier()
            parser.parse_punctuation("=")
            is_space = key == "location"
            value = AddressSpaceAttr.parse_inline(parser) if is_space else parser.parse_attribute()
            return key, value

        properties = dict(parser.parse_comma_separated_list(parser.Delimiter.BRACES, entry))
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation("->")
        result_types = [parser.parse_type()]
        return cls.create(result_types=result_types, properties=properties, attributes=attributes)

    def print(self, printer: Printer) -> None:
        entries = (
            f"{key} = {attr}".removesuffix(" : i64") for key, attr in self.properties.items()
        )
        printer.print_string(f" {{{', '.join(entries)}}}")
        printer.print_op_attributes(self.attributes)
        printer.print_string(" -> i32")


OPS = (
    BlockIndexOp,
    BlockCountOp,
    SubblockIndexOp,
    SubblockCountOp,
    CubeSectionOp,
    VectorSectionOp,
    RecordEventOp,
    WaitEventOp,
    SetComputedFlagOp,
    WaitComputedFlagOp,
    DeclareEventArrayOp,
    GetEventOp,
    SetEventOp,
    ReserveBufferOp,
)
