"""PTO's flags and barriers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Self

from xdsl.irdl import IRDLOperation, irdl_op_definition, prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from tileopt.dialects.effects import Barrier, Ordering, Orders, Set, Wait
from tileopt.dialects.pto.attributes import EventAttr, PipeAttr, WordAttr
from tileopt.dialects.tile.spec import require
from tileopt.pto_isa.machine import EVENT_BY_NAME, Event, Pipe


def pipe_named(attr: WordAttr) -> Pipe | None:
    """None stands for all pipes."""
    return None if attr.data == "PIPE_ALL" else Pipe(attr.data.removeprefix("PIPE_"))


class FlagOp(IRDLOperation, Orders):
    """Base of the two ops on a flag: `[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]`."""

    src_pipe = prop_def(PipeAttr)
    dst_pipe = prop_def(PipeAttr)
    event_id = prop_def(EventAttr)

    def __init__(self, event: Event, number: int):
        src, dst = (PipeAttr(f"PIPE_{pipe}") for pipe in event)
        event_id = EventAttr(f"EVENT_ID{number}")
        super().__init__(properties={"src_pipe": src, "dst_pipe": dst, "event_id": event_id})

    @property
    def _event_name(self) -> str:
        return f"{self.src_pipe.data}_{self.dst_pipe.data}".replace("PIPE_", "")

    @property
    def flag(self) -> tuple[Event, int]:
        return EVENT_BY_NAME[self._event_name], EventAttr.WORDS.index(self.event_id.data)

    def verify_(self) -> None:
        require(self._event_name in EVENT_BY_NAME, f"there is no event {self._event_name}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, WordAttr] = {}
        with parser.in_square_brackets():
            for name, kind in (
                ("src_pipe", PipeAttr),
                ("dst_pipe", PipeAttr),
                ("event_id", EventAttr),
            ):
                if properties:
                    parser.parse_punctuation(",")
                properties[name] = kind.parse_inline(parser)
        return cls.create(properties=properties, attributes=parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        parts = (self.src_pipe, self.dst_pipe, self.event_id)
        printer.print_string(f"[{', '.join(f'<{part.data}>' for part in parts)}]")
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class SetFlagOp(FlagOp):
    """Raises a flag once the earlier work of the first pipe is complete."""

    name = "pto.set_flag"

    def orderings(self) -> Iterable[Ordering]:
        return [Set(*self.flag)]


@irdl_op_definition
class WaitFlagOp(FlagOp):
    """Holds the second pipe until the flag is raised, and lowers it."""

    name = "pto.wait_flag"

    def orderings(self) -> Iterable[Ordering]:
        return [Wait(*self.flag)]


@irdl_op_definition
class BarrierOp(IRDLOperation, Orders):
    """Completes a pipe's earlier work before its later work starts."""

    name = "pto.barrier"

    pipe = prop_def(PipeAttr)

    def __init__(self, pipe: Pipe | None):
        super().__init__(properties={"pipe": PipeAttr(f"PIPE_{pipe or 'ALL'}")})

    def orderings(self) -> Iterable[Ordering]:
        return [Barrier(pipe_named(self.pipe))]

    def verify_(self) -> None:
        require(pipe_named(self.pipe) is not Pipe.S, "the scalar pipe has no barrier")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties = {"pipe": PipeAttr.parse_inline(parser)}
        return cls.create(properties=properties, attributes=parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        printer.print_string(f" <{self.pipe.data}>")
        printer.print_op_attributes(self.attributes)


OPS = (SetFlagOp, WaitFlagOp, BarrierOp)
