"""C++ expressions with their precedence, the helper functions that they call, and line wrapping."""

from __future__ import annotations

import operator
import re
from dataclasses import dataclass

WIDTH = 100
INDENT = "    "
_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)<[^<>()]*>")

_LEVELS = ("?", "||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, group in enumerate(_LEVELS) for symbol in group.split()}
UNARY, PRIMARY = len(_LEVELS), len(_LEVELS) + 1
_CONFUSING = {_PRECEDENCE[symbol] for symbol in ("||", "|", "^", "&", "<<")}
"""Operators whose operands get parentheses whether they need them or not."""
_GROWING = {"+": operator.add, "-": operator.sub, "*": operator.mul}


@dataclass(frozen=True)
class Code:
    text: str
    precedence: int = PRIMARY
    is_int: bool = False
    """Whether its type is that of small literals, in which arithmetic overflows at 32 bits."""

    def at(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"

    def __str__(self) -> str:
        return self.text


def binary(left: Code, symbol: str, right: Code) -> Code:
    if left.is_int and right.is_int and symbol in _GROWING:
        if all(re.fullmatch(r"-?\d+", x.text) for x in (left, right)):
            return integer(_GROWING[symbol](int(left.text), int(right.text)))
        left = call("int64_t", left)
    level = _PRECEDENCE[symbol]
    low, high = (UNARY, UNARY) if level in _CONFUSING else (level, level + 1)
    return Code(f"{left.at(low)} {symbol} {right.at(high)}", level, left.is_int and right.is_int)


def unary(symbol: str, operand: Code) -> Code:
    return Code(f"{symbol}{operand.at(PRIMARY)}", UNARY)


def choice(condition: Code, yes: Code, no: Code) -> Code:
    return Code(f"{condition.at(1)} ? {yes.at(1)} : {no.at(1)}", 0, yes.is_int and no.is_int)


def call(function: str, *arguments: Code) -> Code:
    return Code(f"{function}({', '.join(map(str, arguments))})")


def integer(value: int) -> Code:
    if value == -(2**63):
        return Code("INT64_MIN")
    text = f"{value}{'u' if value >= 2**63 else ''}"
    return Code(text, UNARY if value < 0 else PRIMARY, abs(value) < 2**31)


def _helper(signature: str, *body: str, template: str = "") -> str:
    head = f"template <{template}>\n" * bool(template) + f"__aicore__ inline {signature}"
    if len(body) == 1 and len(head.splitlines()[-1]) + len(body[0]) < WIDTH - 5:
        return f"{head} {{ {body[0]} }}"
    return "\n".join([head, "{", *(INDENT + line for line in body), "}"])


HELPERS = {
    "bit_cast": _helper(
        "To bit_cast(From value)",
        "union Bits { __aicore__ Bits() {} From from; To to; } bits;",
        "bits.from = value;",
        "return bits.to;",
        template="typename To, typename From",
    ),
    "min": _helper("int64_t min(int64_t a, int64_t b)", "return a < b ? a : b;"),
    "max": _helper("int64_t max(int64_t a, int64_t b)", "return a > b ? a : b;"),
    "floor_div": _helper(
        "int64_t floor_div(int64_t a, int64_t b)",
        "return a / b - (a % b != 0 && (a < 0) != (b < 0));",
    ),
    "ceil_div": _helper(
        "int64_t ceil_div(int64_t a, int64_t b)",
        "return a / b + (a % b != 0 && (a < 0) == (b < 0));",
    ),
    "maximum": _helper(
        "float maximum(float a, float b)",
        "return a > b || a != a || (a == b && tile::bit_cast<int32_t>(b) < 0) ? a : b;",
    ),
    "minimum": _helper(
        "float minimum(float a, float b)",
        "return a < b || a != a || (a == b && tile::bit_cast<int32_t>(a) < 0) ? a : b;",
    ),
    "maxnum": _helper("float maxnum(float a, float b)", "return a > b || b != b ? a : b;"),
    "minnum": _helper("float minnum(float a, float b)", "return a < b || b != b ? a : b;"),
    "from_u64": _helper(
        "float from_u64(uint64_t x)",
        "return x >> 63 ? 2.0f * float(int64_t((x >> 1) | (x & 1))) : float(int64_t(x));",
    ),
    "to_u64": _helper(
        "uint64_t to_u64(float x)",
        "return x < 9.223372e18f ? uint64_t(int64_t(x)) : uint64_t(int64_t(0.5f * x)) << 1;",
    ),
    "from_bf16": _helper(
        "float from_bf16(bfloat16_t x)",
        "return tile::bit_cast<float>(uint32_t(tile::bit_cast<uint16_t>(x)) << 16);",
    ),
    "to_bf16": _helper(
        "bfloat16_t to_bf16(float x)",
        "const uint32_t bits = tile::bit_cast<uint32_t>(x);",
        "const uint32_t nearest = x != x ? 0x7FC00000u : bits + 0x7FFFu + (bits >> 16 & 1);",
        "return tile::bit_cast<bfloat16_t>(uint16_t(nearest >> 16));",
    ),
}


def helpers_for(text: str) -> list[str]:
    """The definitions of the `tile::` functions that `text` calls, callees first."""
    needed: list[str] = []
    for name, definition in reversed(HELPERS.items()):
        if re.search(rf"\btile::{name}\b", "\n".join([text, *needed])):
            needed.insert(0, definition)
    return needed


def wrapped(depth: int, statement: str) -> list[str]:
    """A statement on lines that fit, broken at its outermost commas."""
    lines: list[str] = []
    margin = INDENT * depth
    while len(margin + statement) > WIDTH and not statement.startswith("//"):
        breaks: list[tuple[int, int]] = []
        level = 0
        plain = _TEMPLATE_ARGUMENTS.sub(lambda match: "_" * len(match[0]), statement)
        for position, character in enumerate(plain[: max(0, WIDTH - len(margin))]):
            level += (character in "([{") - (character in ")]}")
            if character == ",":
                breaks.append((-level, position + 1))
        if not breaks:
            break
        _, cut = max(breaks)
        lines.append(margin + statement[:cut])
        margin, statement = INDENT * (depth + 1), statement[cut:].lstrip()
    return [*lines, margin + statement]
