"""Reads a hexadecimal element of a dense float tensor as its bits, as MLIR does.

That is how infinities and NaNs are printed. xDSL takes the digits for a whole number.
"""

from __future__ import annotations

from xdsl.dialects.builtin import AnyFloat, ComplexType, IndexType, IntegerType
from xdsl.parser import AttrParser, Parser
from xdsl.utils.hints import isa


class LiteralParser(Parser):
    class _TensorLiteralElement(Parser._TensorLiteralElement):  # pyright: ignore[reportPrivateUsage]
        def to_type(
            self, parser: AttrParser, type: AnyFloat | IntegerType | IndexType | ComplexType
        ):
            bits, is_hexadecimal = self.value, "0x" in self.span.text.lower()
            if not (is_hexadecimal and isinstance(bits, int) and isa(type, AnyFloat)):
                return super().to_type(parser, type)
            if bits not in range(2**type.bitwidth):
                parser.raise_error(f"{self.span.text} is not a bit pattern of {type}", self.span)
            return next(type.iter_unpack(bits.to_bytes(type.compile_time_size, "little")))
