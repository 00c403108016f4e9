"""Turns the author's names into C++ identifiers that cannot change the program."""

from __future__ import annotations

import re
from collections.abc import Generator
from contextlib import contextmanager

_KEYWORDS = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept
const const_cast consteval constexpr constinit continue co_await co_return co_yield decltype default
delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline
int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected
public register reinterpret_cast requires return short signed sizeof static static_assert
static_cast struct switch template this thread_local throw true try typedef typeid typename typeof
union unsigned using virtual void volatile while xor xor_eq
"""
_TAKEN = """
AscendC aclrtStream block_idx block_num half std tile trap
GetBit GetLoopBoundB8 GetLoopBoundB16 GetLoopBoundB32 LocalMem SetBitOn ascendc_assert likely
unlikely
alloca assert assert_perror errno i386 issubnormal linux math_errhandling offsetof sched_priority
stderr stdin stdout strdupa strndupa unix L_ctermid L_cuserid L_tmpnam P_tmpdir
"""
"""The headers' own names, and those of their macros that no pattern below finds."""
_MATH = """
acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 exp10 expm1
fabs fdim floor fma fmax fmin fmod frexp gamma hypot ilogb isinf isnan j0 j1 jn ldexp lgamma log
log10 log1p log2 logb lrint lround modf nan nearbyint nextafter pow remainder rint round scalbn sin
sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn
"""
_C_LINKAGE = """
abort abs access atexit atof atoi bsearch calloc clock close div dup exit fclose fflush fopen fork
fprintf fputs fread free fwrite getenv index kill labs link main malloc memchr memcmp memcpy memmove
memset mmap open pipe poll printf putchar puts qsort raise rand random read realloc recv remove
rename scanf select send signal sleep snprintf sprintf srand stat strcat strcmp strcpy strlen swab
sync system time wait write
dsb get_block_idx get_block_num pipe_barrier pto set_flag wait_flag
"""
_RESERVED = frozenset(f"{_KEYWORDS} {_TAKEN}".split())
_GLOBALS = frozenset(_C_LINKAGE.split()) | {f + s for f in _MATH.split() for s in ("", "f", "l")}
"""A kernel has C linkage, so it cannot share a name with the C library or with an intrinsic."""

_MAY_BE_VENDORS = re.compile(
    r"[0-9].*|asc_.*|.*_t|[A-Z][A-Z0-9_]+"
    r"|M_([12]_)?(E|LN|LOG|PI|SQRT).*|(PRI|SCN)[a-zX][A-Z0-9]+|pthread_.*|va_(arg|copy|end|start)"
    r"|hto[bl]e\d+|[bl]e\d+toh"
)


def _cleaned(hint: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", hint).strip("_") or "v"


def kernel_hint(name: str) -> str:
    return name + "_kernel" * (_cleaned(name) in _GLOBALS)


def unqualified_words(code: str) -> frozenset[str]:
    """The names in `code` that a variable or a function of the same name could hide."""
    return frozenset(re.findall(r"(?<![\w.])(?<!::)[A-Za-z]\w*", without_comments(code)))


def without_comments(code: str) -> str:
    return re.sub("//.*", "", code)


class Names:
    def __init__(self, taken: frozenset[str] = frozenset()):
        self._taken = set(_RESERVED | taken)
        self._counts: dict[str, int] = {}
        self._given: list[tuple[str, str]] = []

    def avoid(self, words: frozenset[str]) -> None:
        self._taken |= words

    @contextmanager
    def scope(self) -> Generator[None]:
        """Names given within are free again afterwards."""
        outer = len(self._given)
        yield
        for base, name in self._given[outer:]:
            self._taken.remove(name)
            self._counts[base] = max(1, self._counts.get(base, 1) - 1)
        del self._given[outer:]

    def fresh(self, hint: str) -> str:
        base = _cleaned(hint)
        if _MAY_BE_VENDORS.fullmatch(base):
            base = f"v_{base}_v" if base.endswith("_t") else f"v_{base}"
        name = base
        while name in self._taken:
            self._counts[base] = self._counts.get(base, 1) + 1
            name = f"{base}_{self._counts[base]}"
        self._taken.add(name)
        self._given.append((base, name))
        return name


class NoNames(Names):
    """Calls everything `_`, so that the words left in the code are the printer's own."""

    def fresh(self, hint: str) -> str:
        return "_"


def comment_text(text: str) -> str:
    """Text that stays within one `//` comment."""
    return re.sub(r"[^ -~]|\\|\?\?", "?", text)
