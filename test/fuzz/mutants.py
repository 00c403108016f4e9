"""The project's own files, and seeded ways to damage them."""

import re
from collections import defaultdict
from functools import cache
from random import Random

from support import ROOT
from tileopt import program
from tileopt.dialects.diagnostics import TileError
from tileopt.dialects.kernel import TARGETS
from tileopt.dialects.text import to_text

_VALUE = r"%[\w$.-]+"
_FUNCTION = re.compile(r'(?ms)^  "?func\.func[^\n]*\{\n.*?^  \}[^\n]*\n')
_STRUCTURE = re.compile(r'\{$|^\s*([}^]|"?(scf\.(yield|condition)|func\.return))')
_MAX_EXCERPT = 8000
"""A longer one is mostly a large kernel's emptied loops and branches, which are slow to parse."""


@cache
def pieces():
    """Each part of each file without its comments, and for an example each target too."""
    found = []
    for folder in ("test", "examples", "docs"):
        for path in sorted((ROOT / folder).rglob("*")):
            if path.suffix not in (".mlir", ".pto") or "Output" in path.parts:
                continue
            for part in re.split(r"(?m)^// -----$", path.read_text(errors="replace")):
                text = re.sub(r"(?m)^\s*(//.*)?\n", "", part)
                targets = (None, *TARGETS) if folder == "examples" else (None,)
                found += [(text, target) for target in targets if text]
    return found


@cache
def _printed(text, target):
    """A piece in custom and in generic form, with one op a line. None if it is refused."""
    try:
        module = program.load(program.Source("piece.mlir", text))
        if target is not None:
            program.lower(module, target)
    except TileError:
        return None
    return to_text(module), to_text(module, generic=True)


def _excerpt(text, rng):
    """One function of printed IR, cut down to a few ops and what they need."""
    if functions := _FUNCTION.findall(text):
        (kept,) = rng.choices(functions, map(len, functions))
        text = _FUNCTION.sub(lambda match: match[0] * (match[0] == kept), text)
    lines = text.splitlines(keepends=True)
    ops = [n for n, line in enumerate(lines) if not re.search(r"constant|alloc\b|\{$|^\s*}", line)]
    chosen = rng.sample(ops, min(len(ops), rng.choice((1, 2, 2, 4))))
    needed, kept = set(), []
    for n, line in reversed(list(enumerate(lines))):
        defined = re.findall(_VALUE, line.partition(" = ")[0]) if line.lstrip()[:1] == "%" else ()
        if n in chosen or _STRUCTURE.search(line) or needed.intersection(defined):
            needed.update(re.findall(_VALUE, line))
            kept.append(line)
    return "".join(reversed(kept))


@cache
def _weights():
    """Long pieces hold many ops but are slow as a whole, so they are mostly used in excerpts."""
    sizes = [len(text) for text, _ in pieces()]
    return sizes, [1 / max(size, 500) for size in sizes]


def original(rng):
    for_excerpt, as_written = _weights()
    if rng.random() < 0.15:
        return rng.choices(pieces(), as_written)[0][0]
    while True:
        forms = _printed(*rng.choices(pieces(), for_excerpt)[0])
        if forms and len(text := _excerpt(forms[rng.random() < 0.3], rng)) <= _MAX_EXCERPT:
            return text


_NUMBERS = [
    *(0, 0, 1, 1, 2, 3, 7, 15, 17, 33, -1, -8, 10**30, "0x7fc00000", "1.0e999", "9" * 5000),
    *(2**bits + step for bits in (8, 12, 16, 24, 31, 32, 62, 63, 64) for step in (-1, 0)),
    *(-(2**31), -(2**63)),
]
_EXTENTS = [0, 1, 1, 2, 3, 8, 15, 16, 17, 33, 256, 4096, 65536, 2**24, 2**32, 2**62, 2**64, "?"]
_ELEMENTS = "f16 f32 bf16 i8 i16 i32 ui8 ui16 ui32 i4 i1 i64 index f64 si32 i0 i99999999999".split()  # noqa: SIM905
_TYPES = [
    *("index", "i1", "i32", "f32", "none", "() -> ()", "tuple<>", "tensor<4xf32>", "vector<4xi32>"),
    *("memref<f32>", "memref<*xf16>", "memref<?x0xf16>", "memref<8xf32, 1>", "complex<f32>"),
]
_ATTRIBUTES = [
    *("unit", "true", '""', '"\\ff"', "[]", "[1, [2]]", "{}", "-1", "1.5", "i32", "@f", "1 : i1"),
    *("array<i32>", "array<i64: 1, -1>", "array<f32: 1.0>", "affine_map<(d0) -> (d0 mod 0)>"),
    *("dense<1> : tensor<99999x99999x99999xi8>", "dense<1> : vector<4xi32>", "loc(unknown)"),
]
_BYTES = [*(bytes([n]) for n in b'\0\t\n\r "\\%#!^@<>(){}[]:,=?x-.0\x80\xff'), "中".encode()]

_DIALECT = r"(?:tile|ascendc|pto|arith|memref|scf|func)\."
_KINDS = {
    "value": rf"{_VALUE}(?![\w$.-]|:| =)",
    "number": r"(?:(?<![\w%.#$-])|(?<=[\d?]x))(?:-?\d+(?:\.\d+(?:e[+-]?\d+)?)?|\?)",
    "element": r"(?:\b|(?<=x))(?:b?f\d\d|u?i\d+)\b",
    "type": r"(?:memref|![\w.]+)<(?:[^<>\n]|<[^<>\n]*>)*>|![\w.]+|(?<= )(?:f\d\d|i\d+|index)\b",
    "op": rf"(?<![#!\w{{]){_DIALECT}[\w.]+(?![\w.}}]| =)",
    "attribute": rf'(?<=\w = )(?!"?{_DIALECT}|memref)'
    r'(?:"[^"\n]*"|[#\w.]+<[^<>\n]*>|\[[^\]\n]*\]|[\w.+-]+(?: : \w+)?)',
    "entry": r'(?<=[{ ])[\w.]+ = (?:"[^"\n]*"|[#\w.]+<[^<>\n]*>|[^,>})\n]+)(?:, )?',
    "word": r'(?:(?<=[<="])|(?<=[,=] ))[A-Za-z]\w*(?=[>",])',
    "axis": r"(?:\d+|\?)x",
    "item": rf", (?:{_VALUE}|\w+)",
    "token": r"[%#!@^]?[\w.$]+|\S",
    "line": r"(?m)^.*\n",
    "statement": r"(?m)^ +[^\s}].*[^{\n]\n",
}
_ODD = {"element": _ELEMENTS, "type": _TYPES, "attribute": _ATTRIBUTES}


def _setting(kind, match):
    """What a spelling has in common with those that are likely to parse in its place."""
    text, start, end = match.string, *match.span()
    if kind == "op":
        rest = text[end:].partition("\n")[0].partition(" : ")[0]
        return match[0][:3], re.sub(rf"{_VALUE}|\d+", "", rest)
    if kind == "type":
        return match[0].partition("<")[0]
    if kind == "value":
        definition = re.search(rf"{re.escape(match[0])}(: | = .*(?:: |-> | to ))([\w!.]+)", text)
        return definition[2] if definition else "index"
    return kind in ("word", "attribute") and re.search(r"\w*\W*$", text[start - 20 : start])[0]


@cache
def _seen(kind):
    """The corpus's spellings of a kind, by their setting. All of them are under None."""
    found = defaultdict(set)
    for text, _ in pieces():
        for match in re.finditer(_KINDS[kind], text):
            found[_setting(kind, match)].add(match[0])
            found[None].add(match[0])
    return {setting: sorted(words) for setting, words in found.items()}


def _other(kind, match, rng):
    """Something else of the same kind: an odd one, one that fits the place, or any."""
    roll = rng.random()
    if kind == "number" and roll < 0.9:
        in_shape = match.string[match.end() :].startswith("x")
        return str(rng.choice(_EXTENTS if in_shape and roll < 0.85 else _NUMBERS))
    if kind in _ODD and roll < (0.9 if kind == "element" else 0.25):
        return rng.choice(_ODD[kind])
    setting = _setting(kind, match)
    if kind == "value":
        earlier = list(re.finditer(_VALUE, match.string[: match.start()].rpartition("\n")[0]))
        alike = [each for each in earlier if roll > 0.9 or _setting(kind, each) == setting]
        return rng.choice(alike or [match])[0]
    return rng.choice(_seen(kind).get(setting if roll < 0.95 else None) or _seen(kind)[None])


def _edit(kind, how):
    def apply(text, rng):
        if not (matches := list(re.finditer(_KINDS[kind], text))):
            return text
        match = rng.choice(matches)
        old, before, after = match[0], text[: match.start()], text[match.end() :]
        if how in ("delete", "double", "repeat"):
            return before + old * {"delete": 0, "double": 2, "repeat": 200}[how] + after
        new = _other(kind, match, rng)
        if how == "everywhere":
            return re.sub(_KINDS[kind], lambda each: new if each[0] == old else each[0], text)
        return before + new + old * (how == "insert") + after

    return apply


def _within_type(kind, how):
    """Changes a type wherever it is written, so that the file still parses."""

    def apply(text, rng):
        types = [found for found in re.findall(_KINDS["type"], text) if "<" in found]
        old = rng.choice(types or [""])
        return text.replace(old, _edit(kind, how)(old, rng))

    return apply


def _operand(text, rng):
    """Drops or repeats the last operand of an op in generic form, together with its type."""
    pattern = rf"({_VALUE})(\)[^\n]* : \((?:[^\n]*, )??)({_KINDS['type']})(?=\) ->)"
    if not (matches := list(re.finditer(pattern, text))):
        return text
    match = rng.choice(matches)
    value, middle, kind = match.groups()
    before, after = text[: match.start()], text[match.end() :]
    if rng.random() < 0.5:
        return f"{before}{value}, {value}{middle}{kind}, {kind}{after}"
    return before.removesuffix(", ") + middle.removesuffix(", ") + after


def _stage(text, rng):
    """Makes a kernel claim to be further along, or less far, or on another chip."""
    if rng.random() < 0.25:
        soc = rng.choice(("Ascend950PR_9599", "Ascend310P3", "Ascend310B1", "Ascend910"))
        bare = re.sub(r'tile\.soc = "\w+"', "a.b", text)
        return bare.replace("tile.kernel", f'tile.kernel, tile.soc = "{soc}"')
    marks = ["tile.legal", "tile.synchronized", *(f'tile.target = "{t}"' for t in TARGETS)]
    if (mark := rng.choice(marks)) in text:
        return text.replace(f", {mark}", "")
    bare = re.sub(r', tile\.target = "[\w-]+"', "", text)
    return bare.replace("tile.kernel", f"tile.kernel, {mark}")


_EDITS = {
    _stage: 8,
    _edit("number", "replace"): 14,
    _edit("number", "everywhere"): 20,
    _edit("element", "everywhere"): 10,
    _edit("type", "everywhere"): 6,
    _edit("word", "everywhere"): 6,
    _edit("value", "replace"): 8,
    _edit("op", "replace"): 6,
    _edit("attribute", "replace"): 8,
    _edit("entry", "delete"): 4,
    _edit("entry", "insert"): 2,
    _edit("axis", "everywhere"): 2,
    _within_type("number", "replace"): 8,
    _within_type("element", "replace"): 3,
    _within_type("word", "replace"): 3,
    _within_type("axis", "delete"): 2,
    _within_type("axis", "double"): 2,
    _operand: 6,
    **{_edit("statement", how): 2 for how in ("delete", "double", "insert")},
    **{
        _edit(kind, how): 0.7
        for kind in ("token", "item", "line")
        for how in ("delete", "double", "replace", "insert")
    },
    _edit("token", "repeat"): 0.5,
    _edit("axis", "repeat"): 0.2,
}


def _damage(data, rng):
    at = rng.randrange(len(data) + 1)
    head, tail = data[:at], data[at:]
    return rng.choice((head, head + tail[1:], head + rng.choice(_BYTES) + tail[rng.randrange(2) :]))


def mutant(seed, number):
    """The bytes of a file, which the seed and the number decide."""
    rng = Random(f"{seed} {number}")
    text = start = original(rng)
    if rng.random() < 0.06:
        return _damage(text.encode(), rng)
    edits = rng.choice((1, 1, 1, 1, 1, 1, 2, 3))
    while edits > 0 or text == start:
        (edit,) = rng.choices(list(_EDITS), _EDITS.values())
        text, before = edit(text, rng) or text, text
        edits -= text != before
    return text.encode()
