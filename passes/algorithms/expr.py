"""Symbolic integers that know their range and their divisors.

An `Index` is a plain `int` wherever it can be, so a lowering is written once and folds to
literals for static shapes. Division and remainder round down, as Python's do.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from math import gcd, inf
from typing import Literal, TypeAlias

Operator = Literal["leaf", "mul", "div", "mod", "min", "max", "assume"]


@dataclass(slots=True)
class Atom:
    """A term that is not linear. What is known of it takes no part in its identity."""

    operator: Operator
    operands: tuple[Index, ...] = ()
    key: Hashable = None
    """What a leaf stands for."""
    low: float = field(default=-inf, compare=False)
    high: float = field(default=inf, compare=False)
    multiple: int = field(default=1, compare=False)
    below: Index | None = field(default=None, compare=False)
    """A value that this is less than, as a loop's variable is less than its bound."""
    hint: str | None = field(default=None, compare=False)
    _hash: int = field(init=False, compare=False)

    def __post_init__(self) -> None:
        self._hash = hash((self.operator, self.operands, self.key))

    def __hash__(self) -> int:
        return self._hash


class Expr:
    """A constant plus a weighted sum of at least one atom."""

    __slots__ = ("_hash", "constant", "terms")

    def __init__(self, terms: Mapping[Atom, int], constant: int = 0):
        self.terms = terms
        self.constant = constant
        self._hash: int | None = None

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash((frozenset(self.terms.items()), self.constant))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and (self.constant, self.terms) == (
            other.constant,
            other.terms,
        )

    def __bool__(self) -> bool:
        raise TypeError("a symbolic value has no truth; compare it with less or equal")

    def __add__(self, other: Index) -> Index:
        if isinstance(other, int):
            return Expr(self.terms, self.constant + other)
        terms = dict(self.terms)
        for atom, weight in other.terms.items():
            terms[atom] = terms.get(atom, 0) + weight
        return _sum(terms, self.constant + other.constant)

    def __mul__(self, other: Index) -> Index:
        if isinstance(other, int):
            return _sum({a: w * other for a, w in self.terms.items()}, self.constant * other)
        corners = [
            0 if 0 in (a, b) else a * b
            for a in (lowest(self), highest(self))
            for b in (lowest(other), highest(other))
        ]
        return _atom(
            "mul", (self, other), min(corners), max(corners), divisor(self) * divisor(other)
        )

    def __floordiv__(self, unit: int) -> Index:
        if all(weight % unit == 0 for weight in self.terms.values()):
            return Expr({a: w // unit for a, w in self.terms.items()}, self.constant // unit)
        low, high = (x if abs(x) == inf else x // unit for x in (lowest(self), highest(self)))
        multiple = divisor(self) // unit if divides(unit, self) else 1
        return _atom("div", (self, unit), low, high, multiple)

    def __mod__(self, unit: int) -> Index:
        if divides(unit, self - self.constant):
            return self.constant % unit
        step = gcd(unit, divisor(self))
        return _atom("mod", (self, unit), 0, unit - step, step)

    def __neg__(self) -> Index:
        return self * -1

    def __sub__(self, other: Index) -> Index:
        return self + other * -1

    def __rsub__(self, other: int) -> Index:
        return -self + other

    __radd__ = __add__
    __rmul__ = __mul__


Index: TypeAlias = int | Expr


def _sum(terms: Mapping[Atom, int], constant: int) -> Index:
    kept = {atom: weight for atom, weight in terms.items() if weight}
    return Expr(kept, constant) if kept else constant


def _on_multiples(low: float, high: float, multiple: int) -> tuple[float, float]:
    """Bounds moved inwards to multiples, so that a bound has the divisors of what it bounds."""
    if multiple <= 1:
        return low, high
    first = low if low == -inf else low + -low % multiple
    last = high if high == inf else high - high % multiple
    return (first, last) if first <= last else (low, high)


def _atom(
    operator: Operator, operands: tuple[Index, ...], low: float, high: float, multiple: int
) -> Index:
    low, high = _on_multiples(low, high, multiple)
    if low == high:
        return int(low)
    return Expr({Atom(operator, operands, None, low, high, max(multiple, 1)): 1})


def leaf(
    key: Hashable,
    low: float = -inf,
    high: float = inf,
    multiple: int = 1,
    below: Index | None = None,
) -> Expr:
    low, high = _on_multiples(low, high, multiple)
    return Expr({Atom("leaf", (), key, low, high, max(multiple, 1), below): 1})


def _plain_lowest(x: Index, sign: int = 1) -> float:
    if isinstance(x, int):
        return x * sign
    total: float = x.constant * sign
    for atom, weight in x.terms.items():
        total += weight * sign * (atom.low if weight * sign > 0 else atom.high)
    return total


def _lowest(x: Expr, sign: int) -> float:
    best = _plain_lowest(x, sign)
    for atom, weight in x.terms.items():
        if weight * sign < 0 and atom.below is not None:
            best = max(best, _plain_lowest(x + (atom.below - 1 - Expr({atom: 1})) * weight, sign))
    return best


def lowest(x: Index) -> float:
    """A lower bound, which may be minus infinity."""
    return x if isinstance(x, int) else _lowest(x, 1)


def highest(x: Index) -> float:
    """An upper bound, which may be infinity."""
    return x if isinstance(x, int) else -_lowest(x, -1)


def divisor(x: Index) -> int:
    """A number that divides every value of `x`. For zero it is 0."""
    if isinstance(x, int):
        return abs(x)
    return gcd(x.constant, *(weight * atom.multiple for atom, weight in x.terms.items()))


def divides(unit: int, x: Index) -> bool:
    return divisor(x) % unit == 0


def _extreme(operator: Literal["min", "max"], a: Index, b: Index) -> Index:
    pick = min if operator == "min" else max
    low, high = pick(lowest(a), lowest(b)), pick(highest(a), highest(b))
    return _atom(operator, (a, b), low, high, gcd(divisor(a), divisor(b)))


def minimum(a: Index, b: Index) -> Index:
    if lowest(gap := b - a) >= 0:
        return a
    return b if highest(gap) <= 0 else _extreme("min", a, b)


def maximum(a: Index, b: Index) -> Index:
    if lowest(gap := a - b) >= 0:
        return a
    return b if highest(gap) <= 0 else _extreme("max", a, b)


def clamp(x: Index, low: Index, high: Index) -> Index:
    return minimum(maximum(x, low), high)


def ceil_div(x: Index, unit: int) -> Index:
    return x // unit if divides(unit, x) else (x + (unit - 1)) // unit


def round_up(x: Index, unit: int) -> Index:
    return x if divides(unit, x) else ceil_div(x, unit) * unit


def assume(x: Index, low: float = -inf, high: float = inf, multiple: int = 1) -> Index:
    """`x`, which the caller knows to be within these bounds and a multiple of `multiple`."""
    if isinstance(x, int) or (low <= lowest(x) and highest(x) <= high and divides(multiple, x)):
        return x
    multiple = divisor(x) * multiple // gcd(divisor(x), multiple)
    # Bounds that contradict each other mark code that never runs. It must still be well formed.
    if low <= highest(x) and lowest(x) <= high:
        low, high = max(low, lowest(x)), min(high, highest(x))
    return _atom("assume", (x,), low, high, multiple)


def named(x: Index, hint: str) -> Index:
    """`x`, with a name for the value that computes it if it has none."""
    if isinstance(x, Expr) and not x.constant and list(x.terms.values()) == [1]:
        atom = next(iter(x.terms))
        atom.hint = atom.hint or hint
    return x


@dataclass(frozen=True)
class Comparison:
    predicate: Literal["eq", "slt", "sle"]
    left: Index
    right: Index


Condition: TypeAlias = bool | tuple[Comparison, ...]
"""A truth known now, or comparisons that must all hold at run time."""


def _unassumed(x: Index) -> Index:
    if isinstance(x, int) or all(atom.operator != "assume" for atom in x.terms):
        return x
    terms = (
        (_unassumed(atom.operands[0]) if atom.operator == "assume" else Expr({atom: 1})) * weight
        for atom, weight in x.terms.items()
    )
    return sum(terms, x.constant)


def _gap(a: Index, b: Index) -> Index:
    """`b - a`, in which a value cancels against itself, whatever is assumed of it."""
    return plain if isinstance(plain := _unassumed(gap := b - a), int) else gap


def less(a: Index, b: Index) -> Condition:
    if lowest(gap := _gap(a, b)) > 0:
        return True
    return highest(gap) > 0 and (Comparison("slt", a, b),)


def at_most(a: Index, b: Index) -> Condition:
    known = less(a, b + 1)
    return known if isinstance(known, bool) else (Comparison("sle", a, b),)


def equal(a: Index, b: Index) -> Condition:
    if isinstance(difference := _gap(b, a), int):
        return difference == 0
    return lowest(difference) <= 0 <= highest(difference) and (Comparison("eq", a, b),)


def all_of(*conditions: Condition) -> Condition:
    if any(condition is False for condition in conditions):
        return False
    comparisons = (
        c for condition in conditions if not isinstance(condition, bool) for c in condition
    )
    return tuple(dict.fromkeys(comparisons)) or True
