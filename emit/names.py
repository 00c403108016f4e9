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
AscendC aclrtStream assert block_idx block_num errno half linux std stderr stdin stdout tile trap
unix
"""
_C_LIBRARY = """
abort abs acos asin atan atan2 cbrt ceil clock close cos cosh div erf erfc exit exp exp2 expm1 fabs
floor fma fmax fmin fmod free gamma hypot index log log10 log1p log2 main malloc memcpy memset open
pipe pow printf rand random read remainder remove rint round select signal sin sinh sqrt sync tan
tanh time trunc wait write
"""
_RESERVED = frozenset(f"{_KEYWORDS} {_TAKEN}".split())
C_LIBRARY = frozenset(_C_LIBRARY.split())
"""A kernel has C linkage, so it cannot share a name with these."""

_MAY_BE_VENDORS = re.compile(r"[0-9].*|asc_.*|.*_t|[A-Z][A-Z0-9_]+")


class Names:
    def __init__(self, taken: frozenset[str] = frozenset()):
        self._taken = set(_RESERVED | taken)
        self._counts: dict[str, int] = {}
        self._given: list[tuple[str, str]] = []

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
        base = re.sub(r"[^A-Za-z0-9]+", "_", hint).strip("_") or "v"
        if _MAY_BE_VENDORS.fullmatch(base):
            base = f"v_{base}_v" if base.endswith("_t") else f"v_{base}"
        name = base
        while name in self._taken:
            self._counts[base] = self._counts.get(base, 1) + 1
            name = f"{base}_{self._counts[base]}"
        self._taken.add(name)
        self._given.append((base, name))
        return name


def comment_text(text: str) -> str:
    """Text that stays within one `//` comment."""
    return re.sub(r"[^ -~]|\\|\?\?", "?", text)
