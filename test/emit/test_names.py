"""No name or string of the author's can change the emitted program, or the simulated one."""

import itertools
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr

import tileopt
from support.examples import SIZES, source_of
from support.recorder import assert_same_calls
from tileopt import program
from tileopt.dialects.kernel import TARGETS, kernels, walk
from tileopt.dialects.text import to_text
from tileopt.dialects.tile import RequireOp
from tileopt.emit.file import translate
from tileopt.emit.names import Names

EXAMPLES = Path(__file__).parents[2] / "examples"
UNUSABLE = ["class", "int", "while", "and", "linux", "errno", "assert", "NULL", "M_PIf", "offsetof"]
_TRICKY = """
half tile std AscendC pto comm Tile
TileType Shape RoundMode CompactMode GM_ADDR uint8_t PIPE_V asc_add trap exp main _main sqrtf
a.b a-b a$b a_b a__b _a_b __x _ - $ x x_addr x_rows x_len x_value stream pipe t i v rank windows
k k_launch k_2 kernel core inner g1 v0 r1
"""
WORDS = UNUSABLE + _TRICKY.split()
TEXTS = ["", "a\nb();", "a\rb();", "*/ b(); /*", "a\\", "a??/", '"', "'''", "tile::min", "核", "\0"]
TOKEN = re.compile(r"[A-Za-z_]\w*|\d[\w.]*|::|\S")
OWN = "zq"
"""What the names of the plain file start with, which no other word does."""


def lowered(target):
    """Kernels for vector and cube cores, with loops, checks, casts and, for PTO, ranks."""
    names = ["softmax", "matmul", *["ring"] * (target == "pto")]
    modules = [program.load(program.Source.read(EXAMPLES / f"{name}.mlir")) for name in names]
    for module in modules:
        program.lower(module, target)
    for kernel in (kernel for module in modules[1:] for kernel in kernels(module)):
        kernel.detach()
        modules[0].body.block.add_op(kernel)
    return modules[0]


def renamed(module, words, texts):
    """The C++ and the facts, once every name and string in `module` is the next of those given."""
    for op in walk(module):
        op.location = FileLineColLoc(StringAttr(next(texts)), IntAttr(1), IntAttr(1))
        arguments = (a for region in op.regions for block in region.blocks for a in block.args)
        for value in (*op.results, *arguments):
            # xDSL drops a final number, and a value with no name is written in place.
            value.name_hint = re.sub(r"_(\d+)$", r".\1", next(words))
        if isinstance(op, RequireOp):
            op.message = StringAttr(next(texts))
    for kernel in kernels(module):
        kernel.sym_name = StringAttr(next(texts))
    return translate(module)


def tokens(cpp):
    """As a compiler reads them: it joins lines before it drops comments."""
    spliced = re.sub(r"(\\|\?\?/)[ \t]*\n", "", cpp)
    return TOKEN.findall(re.sub(r"//[^\n\r]*|/\*(?s:.*?)\*/", " ", spliced))


def meaning(cpp, declares):
    """The tokens, with each use of a name replaced by the position of what it refers to."""
    found, scopes, heading = [], [{}], {}
    for position, token in enumerate(words := tokens(cpp)):
        if token == "{":
            scopes.append(heading)
            heading = {}
        elif token == "}":
            scopes.pop()
        is_member = words[position - 1] in ("::", ".")
        visible = (scope[token] for scope in (heading, *reversed(scopes)) if token in scope)
        seen = None if is_member else next(visible, None)
        if declares(position, token, seen):
            # Parameters and counters belong to the braces that follow them.
            is_parameter = len(scopes) == 1 and words[position + 1] != "("
            is_counter = words[position - 3 : position - 1] == ["for", "("]
            scope = heading if is_parameter or is_counter else scopes[-1]
            assert token not in scope and token not in UNUSABLE and "__" not in token
            seen = scope[token] = position
        found.append(token if seen is None else seen)
    return found


class Plain:
    def __init__(self, target):
        self.module = lowered(target)
        names = (f"{OWN}{n}{OWN}" for n in itertools.count())
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Names, "fresh", lambda *_: next(names))
            cpp, _ = renamed(self.module, itertools.repeat("x"), itertools.repeat("x"))
        self.meaning = meaning(cpp, lambda _, token, seen: token.startswith(OWN) and seen is None)
        self.words = sorted({t for t in self.meaning if isinstance(t, str) and t.isidentifier()})

    def check(self, words, texts):
        cpp, facts = renamed(self.module, itertools.cycle(words), itertools.cycle(texts))
        assert cpp.isascii() and "\0" not in cpp
        assert len(tokens(cpp)) == len(self.meaning)
        assert meaning(cpp, lambda at, *_: self.meaning[at] == at) == self.meaning
        assert json.loads(json.dumps(facts)) == facts
        assert re.fullmatch(r"[-\w .=+$/]*", facts["build"] or "", re.ASCII)
        for kernel, described in zip(kernels(self.module), facts["kernels"], strict=True):
            assert described["name"] == kernel.sym_name.data
            listed = ", ".join(f"{a['c_type']} {a['name']}" for a in described["arguments"])
            assert " ".join(tokens(f"{described['launch_symbol']}({listed})")) in " ".join(
                tokens(cpp)
            )


@pytest.fixture(scope="module", params=TARGETS)
def plain(request):
    return Plain(request.param)


NAMES = st.sampled_from(WORDS) | st.from_regex(r"[aA_$.-][aAt12_$.-]{0,3}", fullmatch=True)


@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_any_names_give_the_same_program(plain, data):
    names = NAMES | st.sampled_from(plain.words)
    texts = names | st.sampled_from(TEXTS) | st.text(max_size=4)
    plain.check(*(data.draw(st.lists(s, min_size=1, max_size=20)) for s in (names, texts)))


def test_the_words_of_the_output_as_names(plain):
    for words in (plain.words, plain.words[::-1], WORDS):
        plain.check(words, TEXTS)
    plain.check(["k", "stream"], ["k", "k_launch", "k"])
    plain.check(["x"], ["Tile", "pto", "RoundMode"])


def test_a_name_that_hides_another_is_caught(plain, monkeypatch):
    monkeypatch.setattr(Names, "fresh", lambda self, hint: "same")
    with pytest.raises(AssertionError):
        plain.check(["x"], ["x"])


@pytest.mark.parametrize("name", ["main", "_main", "exp.", "sqrtf", "puts", "set_flag"])
def test_a_kernel_keeps_clear_of_the_c_library(name):
    kernel = tileopt.compile(f'func.func @"{name}"() attributes {{tile.kernel}} {{\nreturn }}')
    assert kernel.launch["kernels"][0]["symbol"] == f"{name.strip('_.')}_kernel"


def test_no_macro_of_the_standard_headers_is_a_name():
    headers = ["cassert", "cerrno", "cinttypes", "climits", "cmath", "cstdarg", "cstdio", "cstdlib"]
    text = "".join(f"#include <{header}>\n" for header in headers)
    command = ["g++", "-std=c++17", "-dM", "-E", "-xc++", "-"]
    listed = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    macros = set(re.findall(r"(?m)^#define (\w+)", listed))
    assert "errno" in macros and not macros & {Names().fresh(macro) for macro in macros}


def with_names(text, words):
    given = dict(zip(dict.fromkeys(re.findall(r"%\w+", text)), words, strict=False))
    return re.sub(r"%\w+", lambda m: f"%{given[m[0]]}" if m[0] in given else m[0], text)


@pytest.mark.parametrize("target", TARGETS)
def test_a_compiler_reads_the_same_calls(target, tmp_path):
    """The simulator runs the renamed kernels too, for the calls to compare with."""
    words = iter(WORDS * 9)
    runs = [(with_names(source_of(e), words), e(*sizes[1])[0]) for e, sizes in SIZES.items()]
    assert_same_calls(runs, target, tmp_path)


@pytest.mark.parametrize("text", TEXTS)
def test_strings_survive_printing_and_are_not_run(text):
    source = program.Source(text, with_names((EXAMPLES / "add.mlir").read_text(), WORDS[::-1]))
    module = program.load(source)
    kernels(module)[0].sym_name = StringAttr(text)
    for generic in (False, True):
        kernel = tileopt.compile(to_text(module, generic, locations=True), target=None, cores=1)
        x, y = np.ones((2, 3), np.float16), np.zeros((2, 3), np.float16)
        kernel(x, x, y)
        assert kernel.name == text and (y == 2).all()
