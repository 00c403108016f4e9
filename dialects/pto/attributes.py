"""PTO's enumerations, spelled as PTOAS spells them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar, Self

from xdsl.ir import Attribute, Data, SpacedOpaqueSyntaxAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from tileopt.dialects.diagnostics import listing
from tileopt.pto_isa.machine import Pipe


class WordAttr(Data[str]):
    """One of `WORDS`: `#pto.pipe<PIPE_V>`, or for the opaque kind `#pto<round_mode ROUND>`."""

    WORDS: ClassVar[tuple[str, ...]]

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        bracketed = parser.parse_optional_punctuation("<") is not None
        start, word = parser.pos, parser.parse_identifier()
        if word not in cls.WORDS:
            parser.raise_error(f"{cls.name} is {listing(cls.WORDS)}, found '{word}'", start)
        if bracketed:
            parser.parse_punctuation(">")
        return word

    def print_parameter(self, printer: Printer) -> None:
        opaque = isinstance(self, SpacedOpaqueSyntaxAttribute)
        printer.print_string(self.data if opaque else f"<{self.data}>")

    @classmethod
    def parse_inline(cls, parser: AttrParser) -> Self:
        """Within an op's own syntax, where the prefix may be left out: `<PIPE_V>`."""
        start = parser.pos
        if (attr := parser.parse_optional_attribute()) is None:
            return cls(cls.parse_parameter(parser))
        if not isinstance(attr, cls):
            parser.raise_error(f"expected a #{cls.name}, found {attr}", start)
        return attr


def words(name: str, values: Iterable[str], *, opaque: bool = False) -> type[WordAttr]:
    """The attribute class `pto.<name>`."""
    bases = (WordAttr, SpacedOpaqueSyntaxAttribute) if opaque else (WordAttr,)
    members = {"name": f"pto.{name}", "WORDS": tuple(values)}
    return irdl_attr_definition(type(name.title().replace("_", "") + "Attr", bases, members))


def word_of(attr: Attribute | None, default: str) -> str:
    return attr.data if isinstance(attr, WordAttr) else default


PipeAttr = words("pipe", (f"PIPE_{pipe}" for pipe in (*Pipe, "ALL")))
EventAttr = words("event", (f"EVENT_ID{number}" for number in range(8)))
LayoutAttr = words("layout", ("nd", "dn", "nz"))
AtomicTypeAttr = words("atomic_type", ("atomic_none", "atomic_add"), opaque=True)
ReluPreModeAttr = words("relu_pre_mode", ("no_relu", "normal_relu"), opaque=True)
StorePhaseAttr = words("st_phase", ("unspecified", "partial", "final"), opaque=True)

ATTRIBUTES = (
    AtomicTypeAttr,
    ReluPreModeAttr,
    StorePhaseAttr,
    PipeAttr,
    EventAttr,
    LayoutAttr,
)
