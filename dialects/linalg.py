"""Upstream's linalg ops, in the custom forms that its releases print.

xDSL's own dialect lacks some of them and misreads others. Here an op is only its generic form:
parsing builds the body that the custom form leaves out, and the scheduler checks the rest.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    AffineMapAttr,
    AnyFloat,
    ArrayAttr,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    MemRefType,
    ShapedType,
    StringAttr,
    TensorType,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Data, Dialect, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.irdl import irdl_attr_definition, traits_def
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator
from xdsl.utils.hints import isa

from tileopt.dialects.structured import CONTRACTIONS, contraction_maps

_MATH = """exp log ceil floor round sqrt rsqrt tanh erf sin cos tan acos acosh asin asinh atan atanh
    log10 log1p log2 powf"""
_FUNCTIONS: dict[str, tuple[str | None, str | None]] = {
    **{name: (f"math.{name}", None) for name in _MATH.split()},
    "abs": ("math.absf", "math.absi"),
    "negf": ("arith.negf", None),
    "reciprocal": ("arith.divf", None),
    "square": ("arith.mulf", "arith.muli"),
    "add": ("arith.addf", "arith.addi"),
    "sub": ("arith.subf", "arith.subi"),
    "mul": ("arith.mulf", "arith.muli"),
    "div": ("arith.divf", "arith.divsi"),
    "div_unsigned": (None, "arith.divui"),
    "max_signed": ("arith.maximumf", "arith.maxsi"),
    "min_signed": ("arith.minimumf", "arith.minsi"),
    "max_unsigned": ("arith.maximumf", "arith.maxui"),
    "min_unsigned": ("arith.minimumf", "arith.minui"),
    "select": ("arith.select", "arith.select"),
}
"""By elementwise kind: its op on floats, and on integers."""
_NAMED = {
    **{kind: kind for kind in _FUNCTIONS if not kind.endswith("signed")},
    "max": "max_signed",
    "min": "min_signed",
    "div_unsigned": "div_unsigned",
}
"""The kind of each named elementwise op."""
_DEFAULT_KINDS = {"elemwise_unary": "exp", "elemwise_binary": "add"}
"""What these compute if they have no `fun`."""
_PROPERTIES = ("indexing_maps", "iterator_types", "doc", "library_call", "cast", "kind", "fun")
_UNSEGMENTED = ("map", "reduce", "broadcast", "transpose", "softmax")


class _Word(Data[str]):
    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


_WORDS: dict[str, Any] = {
    name: irdl_attr_definition(type(name, (_Word,), {"name": f"linalg.{name}"}))
    for name in ("iterator_type", "type_fn", "elementwise_kind", "unary_fn", "binary_fn")
}


class YieldOp(Operation):
    name = "linalg.yield"
    traits = traits_def(IsTerminator())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        return cls.create(operands=_typed_values(parser), attributes=attributes)


class IndexOp(Operation):
    name = "linalg.index"
    traits = traits_def()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties = {"dim": IntegerAttr(parser.parse_integer(), i64)}
        parser.parse_punctuation(":")
        return cls.create(result_types=[parser.parse_type()], properties=properties)


def _typed_values(parser: Parser) -> Sequence[SSAValue]:
    start = parser.pos
    names = parser.parse_optional_undelimited_comma_separated_list(
        parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
    )
    if not names:
        return ()
    parser.parse_punctuation(":")
    types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    return parser.resolve_operands(names, types, start)


def _group(parser: Parser, keyword: str) -> Sequence[SSAValue]:
    if not parser.parse_optional_keyword(keyword):
        return ()
    with parser.in_parens():
        return _typed_values(parser)


def _options(parser: Parser) -> dict[str, Attribute]:
    """Whatever stands before or after the operands."""
    found: dict[str, Attribute] = {}
    while True:
        if parser.parse_optional_punctuation("<"):
            found["kind"] = _WORDS["elementwise_kind"](parser.parse_identifier())
            parser.parse_punctuation(">")
        elif parser.parse_optional_keyword("dimension"):
            with parser.in_parens():
                found["dimension"] = IntegerAttr(parser.parse_integer(), i64)
        elif key := parser.parse_optional_keyword_in({"kind", "indexing_maps"}):
            parser.parse_punctuation("=")
            found[key] = parser.parse_attribute()
        elif key := parser.parse_optional_keyword_in({"dimensions", "permutation"}):
            parser.parse_punctuation("=")
            axes = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
            found[key] = DenseArrayBase.from_list(i64, axes)
        else:
            return found


def _element(type: Attribute) -> Attribute:
    return type.get_element_type() if isa(type, TensorType | MemRefType) else type


class _Body:
    """The region that a custom form leaves out."""

    def __init__(self, parser: Parser, operands: Sequence[SSAValue]):
        self.parser = parser
        self.block = Block(arg_types=[_element(value.type) for value in operands])
        *self.ins, self.out = self.block.args

    def op(self, name: str, operands: Sequence[SSAValue], **properties: Attribute) -> SSAValue:
        if (kind := self.parser.ctx.get_optional_op(name)) is None:
            self.parser.raise_error(f"{name} is not supported")
        op = kind.create(operands=operands, result_types=[self.out.type], properties=properties)
        self.block.add_op(op)
        return op.results[0]

    def function(self, kind: str, operands: Sequence[SSAValue]) -> SSAValue:
        type = self.out.type
        if (name := _FUNCTIONS.get(kind, (None, None))[not isa(type, AnyFloat)]) is None:
            self.parser.raise_error(f"the elementwise kind {kind} is not supported on {type}")
        if kind == "add" and type == i1:
            name = arith.OrIOp.name
        if kind == "reciprocal" and isa(type, AnyFloat):
            operands = [self.op(arith.ConstantOp.name, (), value=FloatAttr(1.0, type)), *operands]
        return self.op(name, [*operands] * (2 if kind == "square" else 1))

    def cast(self, value: SSAValue, unsigned: bool) -> SSAValue:
        source, target, sign = value.type, self.out.type, "ui" if unsigned else "si"
        if source == target:
            return value
        if not isa(source, AnyFloat | IntegerType) or not isa(target, AnyFloat | IntegerType):
            self.parser.raise_error(f"there is no cast from {source} to {target}")
        widens = source.bitwidth < target.bitwidth
        names = {
            (True, True): "extf" if widens else "truncf",
            (True, False): f"fpto{sign}",
            (False, True): f"{sign}tofp",
            (False, False): f"ext{sign}" if widens else "trunci",
        }
        return self.op(f"arith.{names[isa(source, AnyFloat), isa(target, AnyFloat)]}", [value])

    def of_named(self, name: str, options: dict[str, Attribute]) -> Region:
        words = {key: word.data for key, word in options.items() if isinstance(word, _Word)}
        if kind := _NAMED.get(name) or words.get("kind"):
            return self.yielding(self.function(kind, self.ins))
        ins = [self.cast(value, words.get("cast") == "cast_unsigned") for value in self.ins]
        if name in CONTRACTIONS:
            return self.yielding(self.function("add", [self.out, self.function("mul", ins)]))
        if kind := words.get("fun") or _DEFAULT_KINDS.get(name):
            return self.yielding(self.function(kind, ins))
        return self.yielding(*ins)

    def yielding(self, *values: SSAValue) -> Region:
        self.block.add_op(YieldOp.create(operands=values))
        return Region(self.block)


def _payload(parser: Parser) -> tuple[str, dict[str, Attribute]] | None:
    """The one op of a short `map` or `reduce`."""
    if not parser.parse_optional_punctuation("{"):
        return None
    found = parser.parse_identifier(), parser.parse_optional_attr_dict()
    parser.parse_punctuation("}")
    return found


def _argument(parser: Parser) -> Parser.Argument:
    """An argument of a long `map` or `reduce`, which has a location in upstream's debug output."""
    found = parser.parse_argument()
    parser.parse_optional_location()
    return found


def _affine(name: str) -> ArrayAttr[AffineMapAttr]:
    maps = contraction_maps(name)
    loops = 1 + max(loop for axes in maps for loop in axes)
    results = (tuple(map(AffineExpr.dimension, axes)) for axes in maps)
    return ArrayAttr(AffineMapAttr(AffineMap(loops, 0, axes)) for axes in results)


class StructuredOp(Operation):
    """Any of the ops that are written with `ins` and `outs`. It prints in generic form."""

    traits = traits_def()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = cls.name.removeprefix("linalg.")
        payload = _payload(parser) if name in ("map", "reduce") else None
        attributes = parser.parse_optional_attr_dict()
        options = _options(parser)
        attributes |= parser.parse_optional_attr_dict()
        ins, outs = _group(parser, "ins"), _group(parser, "outs")
        if not outs:
            parser.raise_error(f"{cls.name} needs outs(...)")
        options |= _options(parser)
        if name != "generic" or (
            parser.parse_optional_keyword("attrs") and parser.parse_punctuation("=")
        ):
            attributes |= parser.parse_optional_attr_dict()
        options |= {key: attributes.pop(key) for key in _PROPERTIES if key in attributes}

        if name == "generic":
            regions = [parser.parse_region()]
        elif name == "softmax":
            regions = []
        elif payload is not None:
            body = _Body(parser, [*ins, *outs])
            operands = [body.out, *body.ins] if name == "reduce" else body.ins
            regions = [body.yielding(body.op(payload[0], operands, **payload[1]))]
        elif name in ("map", "reduce"):
            listed = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, lambda: _argument(parser)
            )
            regions = [parser.parse_region(listed)]
        else:
            regions = [_Body(parser, [*ins, *outs]).of_named(name, options)]

        results = [out.type for out in outs if isa(out.type, TensorType)]
        if parser.parse_optional_punctuation("->"):
            results = parser.parse_optional_comma_separated_list(
                parser.Delimiter.PAREN, parser.parse_type
            ) or parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        options |= _options(parser)

        if isa(kinds := options.get("iterator_types"), ArrayAttr[StringAttr]):
            options["iterator_types"] = ArrayAttr(_WORDS["iterator_type"](k.data) for k in kinds)
        if name in ("matmul", "batch_matmul", "batch_reduce_matmul"):
            options.setdefault("indexing_maps", _affine(name))
        if name == "elementwise" and isinstance(shaped := outs[0].type, ShapedType):
            same = AffineMapAttr(AffineMap.identity(shaped.get_num_dims()))
            options.setdefault("indexing_maps", ArrayAttr([same] * (len(ins) + 1)))
        if name not in _UNSEGMENTED:
            options["operandSegmentSizes"] = DenseArrayBase.from_list(i32, [len(ins), len(outs)])
        return cls.create(
            operands=[*ins, *outs],
            result_types=results,
            properties=options,
            attributes=attributes,
            regions=regions,
        )


_OTHERS = ("generic", "elementwise", "elemwise_unary", "elemwise_binary", "fill", "copy")
_STRUCTURED: list[Any] = [
    type(name, (StructuredOp,), {"name": f"linalg.{name}"})
    for name in (*_OTHERS, *_UNSEGMENTED, *_NAMED, *CONTRACTIONS)
]


def generic(
    operands: Sequence[SSAValue], maps: Sequence[Sequence[int | None]], body: Block
) -> Operation:
    """A `linalg.generic` into its last operand, a memref. An axis follows a loop, or stays at 0."""
    loops = len({loop for axes in maps for loop in axes} - {None})
    kinds = ("parallel" if loop in maps[-1] else "reduction" for loop in range(loops))
    results = (
        tuple(AffineExpr.constant(0) if n is None else AffineExpr.dimension(n) for n in axes)
        for axes in maps
    )
    words: list[Attribute] = [_WORDS["iterator_type"](kind) for kind in kinds]
    properties: dict[str, Attribute] = {
        "indexing_maps": ArrayAttr(AffineMapAttr(AffineMap(loops, 0, axes)) for axes in results),
        "iterator_types": ArrayAttr(words),
        "operandSegmentSizes": DenseArrayBase.from_list(i32, [len(operands) - 1, 1]),
    }
    return _STRUCTURED[0].create(operands=operands, properties=properties, regions=[Region(body)])


LINALG = Dialect("linalg", [YieldOp, IndexOp, *_STRUCTURED], list(_WORDS.values()))
