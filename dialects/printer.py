"""xDSL's printer, with short cuts for what it spends most of its time on."""

from __future__ import annotations

from io import StringIO

from xdsl.ir import Attribute, TypeAttribute
from xdsl.printer import Printer as BasePrinter

from tileopt.dialects.quoting import QuotingPrinter
from tileopt.dialects.types import derives


class Printer(BasePrinter):
    """Spells each type once. It keeps no column, which only xDSL's own diagnostics need."""

    def __init__(self, stream: StringIO, generic: bool, locations: bool):
        super().__init__(stream, print_generic_format=generic, print_debuginfo=locations)
        self._append = stream.write
        self._types: dict[int, tuple[Attribute, str]] = {}
        """By identity, since hashing a type costs as much as printing it."""

    def print_string(self, text: str, *, indent: int | None = None) -> None:
        if "\n" in text:
            super().print_string(text, indent=indent)
        else:
            self._append(text)

    def print_attribute(self, attribute: Attribute) -> None:
        if not derives(type(attribute), TypeAttribute):
            super().print_attribute(attribute)
            return
        if (known := self._types.get(id(attribute))) is None:
            known = self._types[id(attribute)] = attribute, self._spell(attribute)
        self._append(known[1])

    def _spell(self, type: Attribute) -> str:
        if not self.print_generic_format:
            return str(type)
        QuotingPrinter(stream := StringIO()).print_attribute(type)
        return stream.getvalue()
