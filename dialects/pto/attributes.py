"""PTO's enumerations, spelled as PTOAS spells them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar, Self

from xdsl.ir import Attribute, Data, SpacedOpaqueSyntaxAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from tileopt.dialects.diagnostics import listing
from tileopt.dialects.pto.types import LOCATIONS
from tileopt.dialects.types import SpaceLike
from tileopt.pto_isa.machine import Memory, Pipe, Unit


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
KernelKindAttr = words("kernel_kind", map(str, Unit))

PIPE_OF = {
    "TLOAD": Pipe.MTE2,
    "TSTORE_ACC": Pipe.FIX,
    "TSTORE_VEC": Pipe.MTE3,
    "TMOV_M2L": Pipe.MTE1,
    "TMOV_M2S": Pipe.FIX,
    "TMOV_M2B": Pipe.MTE1,
    "TMOV_M2V": Pipe.V,
    "TMOV_V2M": Pipe.FIX,
    "TMATMUL": Pipe.M,
    "TVEC": Pipe.V,
    "TVECWAIT_EVENT": Pipe.V,
}
"""The kinds of instruction that an event can name. PTOAS has two attributes for them."""
SyncOpTypeAttr = words("sync_op_type", PIPE_OF)
PipeEventTypeAttr = words("pipe_event_type", PIPE_OF)


@irdl_attr_definition
class AddressSpaceAttr(WordAttr, SpaceLike):
    """A memref's memory, by the name of a tile's location."""

    name = "pto.address_space"
    WORDS: ClassVar[tuple[str, ...]] = ("gm", *LOCATIONS)

    def memory(self) -> Memory:
        return LOCATIONS.get(self.data, Memory.GM)


_CONFIG: dict[str, tuple[str, dict[int, str | int]]] = {
    "blayout": ("blayout", {0: "row_major", 1: "col_major"}),
    "slayout": ("slayout", {0: "none_box", 1: "row_major", 2: "col_major"}),
    "s_fractal_size": ("fractal", {size: size for size in (32, 512, 1024)}),
    "pad": ("pad", {n: n for n in range(4)}),
    "compact": ("compact", {n: n for n in range(3)}),
}
"""For each key, the field of a `Tile` that it sets, and what its numbers stand for."""


@irdl_attr_definition
class TileConfigAttr(Data[tuple[tuple[str, int], ...]]):
    """A tile's layout in numbers: `<blayout=1 : i32, slayout=1 : i32, s_fractal_size=512>`."""

    name = "pto.tile_buf_config"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[tuple[str, int], ...]:
        def entry() -> tuple[str, int]:
            start, key = parser.pos, parser.parse_identifier()
            parser.parse_punctuation("=")
            number = parser.parse_integer(False)
            if parser.parse_optional_punctuation(":"):
                parser.parse_type()
            if key not in _CONFIG or number not in _CONFIG[key][1]:
                parser.raise_error(f"a tile has no {key} of {number}", start)
            return key, number

        return tuple(parser.parse_comma_separated_list(parser.Delimiter.ANGLE, entry))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{', '.join(f'{key}={number}' for key, number in self.data)}>")

    @property
    def fields(self) -> dict[str, str | int]:
        return {_CONFIG[key][0]: _CONFIG[key][1][number] for key, number in self.data}


ATTRIBUTES = (
    KernelKindAttr,
    SyncOpTypeAttr,
    PipeEventTypeAttr,
    AddressSpaceAttr,
    TileConfigAttr,
    AtomicTypeAttr,
    ReluPreModeAttr,
    StorePhaseAttr,
    PipeAttr,
    EventAttr,
    LayoutAttr,
)
